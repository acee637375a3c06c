// What can be read at a hit on a terrain or an impostor, in the shape's own space. Such a hit's barycentrics are its UV,
// or give it through the attributes of the triangle that stands for the shape.
import package::bvh::procedural::shapes::{
  BLOCK_LEVELS, BLOCK_SIDE, HAS_SHAPES, IMPOSTOR_HIT, SHAPE_ROW_TEXELS, TERRAIN_HIT, cornerWeights, diagonalSide, halfSide,
  levelStart, shapeGrid, shapeTexel, voxelNormal
};
import package::bvh::traverse::Hit;

fn isShapeHit(hit: Hit) -> bool {
  return HAS_SHAPES && hit.triangle >= TERRAIN_HIT;
}

fn isImpostorHit(hit: Hit) -> bool {
  return hit.triangle >= IMPOSTOR_HIT;
}

fn hitTexel(hit: Hit) -> vec4u {
  return shapeTexel(hit.triangle & ~IMPOSTOR_HIT);
}

struct TerrainCell {
  row: u32,
  // Within its patch.
  column: vec2u,
  corner: vec2f,
  size: vec2f,
  // Where the hit is, from 0 to 1 across the cell.
  place: vec2f,
  terrainArea: f32,
}

fn terrainCell(hit: Hit) -> TerrainCell {
  let address = hit.triangle - TERRAIN_HIT;
  let row = address / SHAPE_ROW_TEXELS;
  let index = address % SHAPE_ROW_TEXELS - levelStart(BLOCK_LEVELS);
  let column = vec2u(index % BLOCK_SIDE, index / BLOCK_SIDE);
  let header = shapeTexel(row * SHAPE_ROW_TEXELS);
  let grid = shapeGrid(header.x);
  let half = halfSide(grid.rootLevel);
  let corner = vec2f(header.yz + (column << vec2u(header.w))) - half;
  let cells = f32(1u << header.w);
  let place = saturate(((2.0 * hit.barycentrics - 1.0) * half - corner) / cells);
  return TerrainCell(row, column, corner / grid.scale.xz, cells / grid.scale.xz, place, 4.0 * half * half / (grid.scale.x * grid.scale.z));
}

// A flat piece of a shape's surface.
struct ShapePlane {
  position: vec3f,
  normal: vec3f,
  // This is the area of as much of the plane as half a unit square of barycentrics spans.
  area: f32,
  // The size of what the ray was tested against.
  extent: f32,
}

// `reached` is where the ray ended.
fn shapePlane(hit: Hit, reached: vec3f) -> ShapePlane { // @shapes
  let texel = hitTexel(hit);
  if (isImpostorHit(hit)) {
    return ShapePlane(reached, normalize(voxelNormal(texel)), bitcast<f32>(texel.y), 0.0);
  }
  let cell = terrainCell(hit);
  let heights = bitcast<vec4f>(texel);
  let isLow = diagonalSide(cell.place, cell.column) > 0.0;
  let isRight = isLow != (((cell.column.x + cell.column.y) & 1u) != 0u);
  let rises = vec2f(select(heights.w - heights.z, heights.y - heights.x, isLow), select(heights.z - heights.x, heights.w - heights.y, isRight));
  let slopes = rises / cell.size;
  let across = cell.corner + cell.place * cell.size;
  let height = heights.x + dot(heights - heights.x, cornerWeights(cell.place, cell.column));
  let extent = max(cell.size.x + abs(rises.x), cell.size.y + abs(rises.y));
  return ShapePlane(vec3f(across.x, height, across.y), normalize(vec3f(-slopes.x, 1.0, -slopes.y)), 0.5 * cell.terrainArea, extent);
}

// Interpolated, and not of unit length.
fn shapeNormal(hit: Hit) -> vec3f { // @shapes
  if (isImpostorHit(hit)) {
    return voxelNormal(hitTexel(hit));
  }
  let cell = terrainCell(hit);
  let weights = cornerWeights(cell.place, cell.column);
  var normal = vec3f(0.0);
  for (var corner = 0u; corner < 4u; corner++) {
    let vertex = cell.column.x + (corner & 1u) + (cell.column.y + (corner >> 1u)) * (BLOCK_SIDE + 1u);
    let words = shapeTexel(cell.row * SHAPE_ROW_TEXELS + levelStart(BLOCK_LEVELS + 1u) + vertex / 4u);
    let level = unpack2x16snorm(words[vertex % 4u]);
    normal += weights[corner] * vec3f(level.x, sqrt(saturate(1.0 - dot(level, level))), level.y);
  }
  return normal;
}
