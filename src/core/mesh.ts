import { ATTRIBUTE_WORDS, packColor, packTriangleNormals, type GeometrySource } from '../engine/index.js';

/** Triangles in their own space. The arrays are copied. */
export interface MeshData {
  /** Three numbers a vertex. */
  positions: ArrayLike<number>;
  /** Three vertices a triangle, anticlockwise from the front. By default, the vertices in their order. */
  indices?: ArrayLike<number>;
  /** Three numbers a vertex. By default, each triangle is flat. */
  normals?: ArrayLike<number>;
  /** Two numbers a vertex. */
  uvs?: ArrayLike<number>;
}

function checkMesh({ positions, indices, normals, uvs }: MeshData): void {
  const vertices = positions?.length / 3;
  if (!Number.isInteger(vertices)) throw new TypeError('A mesh needs three positions for each vertex');
  if (normals && normals.length !== 3 * vertices) throw new TypeError('A mesh needs three normals for each vertex');
  if (uvs && uvs.length !== 2 * vertices) throw new TypeError('A mesh needs two uvs for each vertex');
  if ((indices?.length ?? vertices) % 3 !== 0) throw new TypeError('A mesh needs three vertices for each triangle');
  for (let i = 0; indices && i < indices.length; i++) {
    if (!(Number.isInteger(indices[i]) && indices[i] >= 0 && indices[i] < vertices))
      throw new RangeError(`Index ${i} of a mesh is ${indices[i]}, and it has ${vertices} vertices`);
  }
}

/** Throws if the arrays do not fit together. */
export function sourceOf(mesh: MeshData): GeometrySource {
  checkMesh(mesh);
  const count = (mesh.indices?.length ?? mesh.positions.length / 3) / 3;
  const byCorner = (values: ArrayLike<number> | undefined, width: number): Float32Array => {
    const spread = new Float32Array(3 * count * width);
    for (let i = 0; values && i < spread.length; i++) {
      const corner = Math.floor(i / width);
      spread[i] = values[(mesh.indices?.[corner] ?? corner) * width + (i % width)];
    }
    return spread;
  };
  const [positions, uvs] = [byCorner(mesh.positions, 3), byCorner(mesh.uvs, 2)];
  const normals = mesh.normals && byCorner(mesh.normals, 3);
  const attributes = new Uint32Array(ATTRIBUTE_WORDS * count);
  const floats = new Float32Array(attributes.buffer);
  for (let i = 0; i < count; i++) {
    floats.set(uvs.subarray(6 * i, 6 * i + 6), ATTRIBUTE_WORDS * i);
    packTriangleNormals(attributes, i, normals?.subarray(9 * i, 9 * i + 9));
  }
  const colors = new Uint32Array(count).fill(packColor(1, 1, 1, 1));
  return {
    positions,
    colors,
    attributes,
    parts: new Uint16Array(count),
    partTriangleCounts: [count],
    readPart: () => ({ positions, uvs, colors }),
  };
}
