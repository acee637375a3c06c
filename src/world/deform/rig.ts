/** Three numbers a vertex each. */
export interface VertexVectors {
  positions: Float32Array;
  normals?: Float32Array;
}

/** A mesh at rest, and what moves its vertices. Any number of meshes may share it. */
export interface Rig extends VertexVectors {
  /** Each triangle's three vertices. */
  corners: Uint32Array;
  /** Four bones and their weights for each vertex. */
  skin?: { joints: Uint16Array; weights: Float32Array };
  /** What each morph target adds. */
  targets: readonly VertexVectors[];
}

export interface Pose {
  /** For each bone, the three rows of its matrix from the mesh at rest to the posed one. */
  bones: Float32Array;
  /** One for each morph target. */
  influences: Float32Array;
}

export const BONE = 12;
