// How procedural shapes lie in memory. A shape is a quadtree of columns over a square grid, and stands in the BVHs as
// a mesh of one triangle that spans its box: that triangle's part is SHAPE_PART, and its colour is the shape's row.
//
// A block starts a row: two texels of header, then a node for each column, coarsest level first.
//   A shape's header:  the grid's centre and the kind; cells to the unit and the root's level.
//   A terrain's node:  least and greatest height, the row of the patch that continues it or 0, and whether it has a hole.
//   A patch's header:  its terrain's row, its first cell, and its cells' level. Its finest nodes hold four heights each,
//                      and a packed normal for each vertex follows them.
//   An impostor's node: a bit for each filled voxel, and the first one's offset in the block. Voxels follow the nodes:
//                      packed UV, area for half a unit of UV, colour, and part under a packed normal and VOXEL_GRAIN.

override HAS_SHAPES = false;

const SHAPE_ROW_TEXELS = 2048u; // @host
const SHAPE_HEADER_TEXELS = 2u; // @host
const SHAPE_PART = 0xffffu; // @host
const SHAPE_TERRAIN = 0u; // @host
const SHAPE_IMPOSTOR = 1u; // @host
// A patch and an impostor are both 2 to this power cells a side.
const BLOCK_LEVELS = 5u; // @host
const BLOCK_SIDE = 32u; // @host
// A vertex this high is missing, and so are the cells around it.
const HOLE_HEIGHT = 1e38; // @host

// The voxel stands for whole meshes that are smaller than it, and not for a piece of a surface.
const VOXEL_GRAIN = 0x80000000u; // @host

// These flags stand in a hit's `triangle`, over the address of its cell or voxel.
const TERRAIN_HIT = 0x80000000u;
const IMPOSTOR_HIT = 0xc0000000u;

var shapeTexels: texture_2d<u32>;

fn shapeTexel(address: u32) -> vec4u {
  return textureLoad(shapeTexels, vec2u(address % SHAPE_ROW_TEXELS, address / SHAPE_ROW_TEXELS), 0);
}

// Where, in a block, the nodes that are `depth` levels under its root start.
fn levelStart(depth: u32) -> u32 {
  return SHAPE_HEADER_TEXELS + (0x55555555u & ((1u << (2u * depth)) - 1u));
}

fn nodeAddress(row: u32, depth: u32, column: vec2u) -> u32 {
  return row * SHAPE_ROW_TEXELS + levelStart(depth) + (column.y << depth) + column.x;
}

// A point's position on the grid is (point - centre) * scale, with the middle of the grid at 0.
struct ShapeGrid {
  centre: vec3f,
  kind: u32,
  scale: vec3f,
  rootLevel: u32,
}

fn shapeGrid(row: u32) -> ShapeGrid {
  let first = shapeTexel(row * SHAPE_ROW_TEXELS);
  let second = shapeTexel(row * SHAPE_ROW_TEXELS + 1u);
  return ShapeGrid(bitcast<vec3f>(first.xyz), first.w, bitcast<vec3f>(second.xyz), second.w);
}

fn halfSide(rootLevel: u32) -> f32 {
  return f32(1u << (rootLevel - 1u));
}

// The weights of a cell's corners (00, 10, 01, 11) at `p`, from 0 to 1 across it. Diagonals alternate as on
// a chessboard, so that an edge with every second vertex left out still has the same surface.
fn cornerWeights(p: vec2f, column: vec2u) -> vec4f {
  let isMirrored = ((column.x + column.y) & 1u) != 0u;
  let q = vec2f(select(p.x, 1.0 - p.x, isMirrored), p.y);
  let weights = vec4f(1.0 - max(q.x, q.y), max(q.x - q.y, 0.0), max(q.y - q.x, 0.0), min(q.x, q.y));
  return select(weights, weights.yxwz, isMirrored);
}

// Which side of its cell's diagonal `p` is on, by its sign.
fn diagonalSide(p: vec2f, column: vec2u) -> f32 {
  return select(p.x, 1.0 - p.x, ((column.x + column.y) & 1u) != 0u) - p.y;
}

fn isHole(heights: vec4f) -> bool {
  return any(heights >= vec4f(HOLE_HEIGHT));
}

// Five bits for each of x, y and z.
fn voxelNormal(voxel: vec4u) -> vec3f {
  return vec3f(vec3u(voxel.w >> 16u, voxel.w >> 21u, voxel.w >> 26u) & vec3u(31u)) - 15.0;
}
