import type { BufferAttribute, InterleavedBufferAttribute } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { Part } from './read-geometry.js';
import { uvChannelOf } from '../../materials/kinds.js';
import { isSkinned, morphTargetsOf } from './pose-reader.js';
import type { Signature } from '../../../util/dirty-check.js';

type Attribute = BufferAttribute | InterleavedBufferAttribute | null | undefined;

const ids = new WeakMap<object, number>();
let lastId = 0;

export function versionOf(attribute: Attribute): number {
  return (
    (attribute as BufferAttribute | undefined)?.version ?? (attribute as InterleavedBufferAttribute)?.data.version ?? 0
  );
}

function signAttribute(sink: Pick<Signature, 'add'>, attribute: Attribute): void {
  sink.add(attribute ?? undefined);
  sink.add(versionOf(attribute));
}

/** Adds all that decides the parts' triangles at rest. */
export function signParts<Sink extends Pick<Signature, 'add'>>(sink: Sink, parts: readonly Part[]): Sink {
  for (const { mesh, material, start, triangleCount, positions } of parts) {
    const { attributes, index, morphAttributes, morphTargetsRelative } = mesh.geometry;
    const channel = uvChannelOf(material);
    sink.add(start);
    sink.add(triangleCount);
    sink.add(positions);
    signAttribute(sink, index);
    signAttribute(sink, attributes.position);
    signAttribute(sink, material.flatShading ? null : attributes.normal);
    signAttribute(sink, channel ? attributes[`uv${channel}`] : attributes.uv);
    signAttribute(sink, material.vertexColors ? attributes.color : null);
    if (isSkinned(mesh)) {
      sink.add(mesh.skeleton.bones.length);
      signAttribute(sink, attributes.skinIndex);
      signAttribute(sink, attributes.skinWeight);
    }
    morphTargetsOf(mesh).forEach((target, i) => {
      sink.add(morphTargetsRelative);
      signAttribute(sink, target);
      signAttribute(sink, morphAttributes.normal?.[i]);
    });
  }
  return sink;
}

/** Equal for parts whose triangles at rest are. */
export function keyOf(parts: readonly Part[]): string {
  const values: unknown[] = [];
  const add = (value: unknown): never =>
    values.push(typeof value === 'object' ? `#${getOrCreate(ids, value!, () => ++lastId)}` : value) as never;
  signParts({ add }, parts);
  return values.join();
}
