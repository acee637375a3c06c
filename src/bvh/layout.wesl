// How BVHs, instances and triangles lie in memory. docs/tracing.md has the tables.

// Records of RECORD_VECTORS each: the header, nodes, entries into instances, and instances' details.
var<storage, read> bvhNodes: array<vec4u>;
// One run of triangles, three vectors each, that goes on in the second binding when the first is full.
var<storage, read> bvhTriangles0: array<vec4u>;
var<storage, read> bvhTriangles1: array<vec4u>;

const RECORD_VECTORS = 5u; // @host

// A pointer is an address under these flags. With none it leads to a node of a BLAS.
const POINTER_LEAF = 0x80000000u; // @host
const POINTER_TOP = 0x40000000u; // @host
// Set along with POINTER_TOP.
const POINTER_ENTRY = 0x20000000u; // @host
// No BVH holds this: it marks a ray that is marching over a shape.
const POINTER_SHAPE = 0xa0000000u;
// A leaf counts its triangles, less one, in units of this.
const POINTER_COUNT = 0x4000000u; // @host
const POINTER_ADDRESS = 0x3ffffffu; // @host
// The header's address, which no BVH points to.
const POINTER_NONE = 0u; // @host

// The stack has an entry for each level, so these bounds rule out overflow. Deeper BVHs cost memory for every ray;
// shallower ones force the builder into median splits.
const MESH_LEVELS = 17u; // @host
const TOP_LEVELS = 15u; // @host

// A triangle's second word of data is its index in the source. If it is a piece, that word also holds, in units of this,
// how many triangles later a record of the piece's cell lies.
const CELL_OFFSET_UNIT = 0x20000000u; // @host

// Three rows of a triangle, each with one coordinate of all three vertices and one word of data.
struct TriangleRows {
  first: vec4u,
  second: vec4u,
  third: vec4u,
}

// Reads the rows in the order of `axes`, which permutes the coordinates at no cost.
fn triangleRows(address: u32, axes: vec3u) -> TriangleRows {
  let row = address * 3u;
  let firstLength = arrayLength(&bvhTriangles0);
  if (row < firstLength) {
    let at = row + axes;
    return TriangleRows(bvhTriangles0[at.x], bvhTriangles0[at.y], bvhTriangles0[at.z]);
  }
  let at = row - firstLength + axes;
  return TriangleRows(bvhTriangles1[at.x], bvhTriangles1[at.y], bvhTriangles1[at.z]);
}

// The first three vectors of a record, read as the rows of a matrix and a last column.
struct RecordTransform {
  // `v * rows` applies the matrix; `rows * v` applies its transpose.
  rows: mat3x3f,
  column: vec3f,
}

fn recordTransform(address: u32) -> RecordTransform {
  let x = bitcast<vec4f>(bvhNodes[address * RECORD_VECTORS]);
  let y = bitcast<vec4f>(bvhNodes[address * RECORD_VECTORS + 1u]);
  let z = bitcast<vec4f>(bvhNodes[address * RECORD_VECTORS + 2u]);
  return RecordTransform(mat3x3f(x.xyz, y.xyz, z.xyz), vec3f(x.w, y.w, z.w));
}

// The last vector of a record.
fn recordWords(address: u32) -> vec4u {
  return bvhNodes[address * RECORD_VECTORS + (RECORD_VECTORS - 1u)];
}

// The boxes of a node's children, on a grid of the node's own.
struct NodeBoxes {
  origin: vec3f,
  cell: f32,
  // Along each axis, as half floats that count cells: four centres, then four half sizes.
  x: vec4u,
  y: vec4u,
  z: vec4u,
}

fn nodeBoxes(address: u32) -> NodeBoxes {
  let at = address * RECORD_VECTORS;
  let grid = bitcast<vec4f>(bvhNodes[at]);
  return NodeBoxes(grid.xyz, grid.w, bvhNodes[at + 1u], bvhNodes[at + 2u], bvhNodes[at + 3u]);
}
