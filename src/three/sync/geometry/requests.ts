import type { BufferGeometry } from 'three/webgpu';
import type { Rig } from '../../../engine/index.js';
import type { InheritedSettings } from '../object-settings.js';
import { withBakedBvh } from './bakes.js';
import type { GeometryRequest, Source } from './geometry-cache.js';
import { keyOf } from './keys.js';
import { isPosed, PoseReader } from './pose-reader.js';
import { readGeometry, triangleCountOf, type Part } from './read-geometry.js';

/** Each posed mesh has a BLAS of its own, but those with the same triangles share a rig. */
const rigs = new WeakMap<BufferGeometry, { key: string; rig?: Rig }>();

/** The request for some parts' triangles, as the settings want them. There is none for no parts. */
export function meshRequest(
  parts: readonly Part[],
  { simplify, impostor }: InheritedSettings,
): GeometryRequest | undefined {
  if (parts.length === 0) return undefined;
  const [{ mesh }] = parts;
  const [key, triangleCount] = [keyOf(parts), triangleCountOf(parts)];
  const isOwn = isPosed(mesh);
  const read = (): Source => {
    if (!isOwn && impostor) return { steps: readGeometry(parts, { simplify: 0 }), isImpostor: true };
    if (!isOwn) return { steps: withBakedBvh(mesh.geometry, readGeometry(parts, { simplify })) };
    if (rigs.get(mesh.geometry)?.key !== key) rigs.set(mesh.geometry, { key });
    const pose = new PoseReader(mesh);
    const deformation = { pose: pose.pose, shared: rigs.get(mesh.geometry)! };
    return { steps: readGeometry(parts, { simplify, deformation }), pose };
  };
  return { key: isOwn ? `${key} of ${mesh.id}` : `${key} to ${impostor ? 'impostor' : simplify}`, triangleCount, read };
}
