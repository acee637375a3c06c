import type { Engine, Rig } from '../../../engine/index.js';
import type { Steps } from '../../../util/scheduler.js';
import type { InheritedSettings } from '../object-settings.js';
import { withBakedBvh } from './bakes.js';
import type { GeometryRequest } from './geometry-cache.js';
import { keyOf } from './keys.js';
import { PartReader } from './part-reader.js';
import { isPosed, PoseReader, readRig } from './pose-reader.js';
import { readGeometry, triangleCountOf, type Part, type ReadGeometry } from './read-geometry.js';

function* readPosed(
  engine: Engine,
  readers: PartReader[],
  rigSteps: Steps<Rig>,
  poseReader: PoseReader,
): Steps<ReadGeometry> {
  const poseTriangles = yield* engine.prepareToDeform();
  const [source, rig, { pose }] = [yield* readGeometry(readers), yield* rigSteps, poseReader];
  return { ...source, positions: yield* poseTriangles(rig, pose), deformation: { rig, pose }, poseReader };
}

/** The request for some parts' triangles, as the settings want them. There is none for no parts. */
export function meshRequest(parts: readonly Part[], settings: InheritedSettings): GeometryRequest | undefined {
  if (parts.length === 0) return undefined;
  const [{ mesh }, { simplify, impostor }, key] = [parts[0], settings, keyOf(parts)];
  const read = (engine: Engine): Steps<ReadGeometry> => {
    const readers = parts.map((part) => new PartReader(part));
    if (isPosed(mesh)) return readPosed(engine, readers, readRig(mesh, key, readers), new PoseReader(mesh));
    return impostor
      ? engine.asImpostor(readGeometry(readers))
      : withBakedBvh(mesh.geometry, readGeometry(readers, simplify));
  };
  const variant = isPosed(mesh) ? `of ${mesh.id}` : `to ${impostor ? 'impostor' : simplify}`;
  return { key: `${key} ${variant}`, triangleCount: triangleCountOf(parts), read };
}
