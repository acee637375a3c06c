import { Words } from '../../gpu/struct.js';
import { ATTRIBUTE_WORDS, NORMALS_WORD } from '../attributes.js';
import { FLAT_TRIANGLE } from '../attributes.gen.js';
import { CORNER_VECTORS, TARGET_VECTORS, VERTEX_VECTORS } from './pose.gen.js';
import type { Rig } from './rig.js';

/** The rig as `pose.wesl` reads it: triangles, then vertices, then each target's vertices. */
export function packRig(rig: Rig, attributes: Uint32Array): Uint32Array<ArrayBuffer> {
  const { corners, skin, targets } = rig;
  const [triangles, vertices] = [corners.length / 3, rig.positions.length / 3];
  const firstTarget = triangles * CORNER_VECTORS + vertices * VERTEX_VECTORS;
  const { f32, u32 } = new Words(16 * (firstTarget + targets.length * vertices * TARGET_VECTORS));
  for (let i = 0; i < triangles; i++) {
    const [at, normals] = [4 * CORNER_VECTORS * i, i * ATTRIBUTE_WORDS + NORMALS_WORD];
    for (let corner = 0; corner < 3; corner++) u32[at + corner] = corners[3 * i + corner];
    u32[at + 3] = attributes[normals] & FLAT_TRIANGLE;
    // The last corner's UV shares a texel with the normals.
    u32[at + 4] = attributes[normals - 2];
    u32[at + 5] = attributes[normals - 1];
  }
  const store = (data: ArrayLike<number> | undefined, size: number, first: number, stride: number): void => {
    for (let i = 0; data && i < vertices; i++) {
      for (let k = 0; k < size; k++) f32[4 * (first + i * stride) + k] = data[size * i + k];
    }
  };
  const firstVertex = triangles * CORNER_VECTORS;
  store(rig.positions, 3, firstVertex, VERTEX_VECTORS);
  store(rig.normals, 3, firstVertex + 1, VERTEX_VECTORS);
  store(skin?.joints, 4, firstVertex + 2, VERTEX_VECTORS);
  store(skin?.weights, 4, firstVertex + 3, VERTEX_VECTORS);
  targets.forEach(({ positions, normals }, i) => {
    store(positions, 3, firstTarget + i * vertices * TARGET_VECTORS, TARGET_VECTORS);
    store(normals, 3, firstTarget + i * vertices * TARGET_VECTORS + 1, TARGET_VECTORS);
  });
  return u32;
}
