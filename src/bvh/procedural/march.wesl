// Marches a ray over a shape's quadtree, a node at a time and with no stack: down into a column that the ray touches,
// or on to the largest one that starts where this one ends (after Tevs, Ihrke and Seidel 2008, "Maximum Mipmaps").
import package::bvh::intersect::LocalRay;
import package::bvh::procedural::shapes::{
  BLOCK_LEVELS, BLOCK_SIDE, IMPOSTOR_HIT, SHAPE_IMPOSTOR, SHAPE_ROW_TEXELS, TERRAIN_HIT, VOXEL_GRAIN, cornerWeights, diagonalSide,
  halfSide, isHole, nodeAddress, shapeGrid, shapeTexel, voxelNormal
};

// A voxel whose plane passes this near to the start of a ray, in voxels, is the surface that the ray leaves.
const OWN_SURFACE_VOXELS = 1.25;
// A sheet is thicker in voxels than it is. The ray goes this far, in voxels, before it meets another.
const SHEET_VOXELS = 1.5;

struct March {
  // On the grid.
  origin: vec3f,
  direction: vec3f,
  inverseDirection: vec3f,
  // How far the ray has come, and where it leaves the box. It is over when the first is not less than the second.
  distance: f32,
  end: f32,
  // Terrain: 1 above it, -1 below it, and 0 if unknown. Impostor: the distance before which no voxel counts.
  memory: f32,
  // The finest cell that it is in, and the level of the node to test there.
  cell: vec2u,
  level: u32,
  // The block that holds that node, and its root's level.
  row: u32,
  rowLevel: u32,
  shapeRow: u32,
  rootLevel: u32,
  isImpostor: bool,
}

struct ShapeHit {
  // Not positive for a miss.
  distance: f32,
  // Across the terrain, or the voxel's UV.
  coordinates: vec2f,
  address: u32,
  part: u32,
}

// `ray` is in the shape's own space, in which `least` and `greatest` bound it.
fn beginMarch(ray: LocalRay, least: vec3f, greatest: vec3f, shapeRow: u32) -> March {
  let grid = shapeGrid(shapeRow);
  let toLeast = (least - ray.origin) * ray.inverseDirection;
  let toGreatest = (greatest - ray.origin) * ray.inverseDirection;
  let near = min(toLeast, toGreatest);
  let far = max(toLeast, toGreatest);
  let distance = max(max(near.x, near.y), max(near.z, 0.0));
  let origin = (ray.origin - grid.centre) * grid.scale;
  let direction = grid.scale / ray.inverseDirection;
  let half = halfSide(grid.rootLevel);
  let cell = vec2u(clamp(floor(origin.xz + distance * direction.xz), vec2f(-half), vec2f(half - 1.0)) + half);
  return March(
    origin, direction, ray.inverseDirection / grid.scale, distance, min(min(far.x, far.y), far.z), 0.0, cell,
    grid.rootLevel, shapeRow, grid.rootLevel, shapeRow, grid.rootLevel, grid.kind == SHAPE_IMPOSTOR,
  );
}

// A ray in a shape has no use for its triangle test's state, and traversal has no registers to spare for another.
fn packMarch(march: March) -> LocalRay {
  let words = vec3u(
    march.cell.x | (march.cell.y << 16u),
    march.row | (march.level << 16u) | (march.rowLevel << 24u),
    march.shapeRow | (march.rootLevel << 16u) | (u32(march.isImpostor) << 24u),
  );
  return LocalRay(march.origin, march.inverseDirection, words, vec3f(march.distance, march.end, march.memory), march.direction);
}

fn unpackMarch(ray: LocalRay) -> March {
  let low = ray.axes & vec3u(0xffffu);
  let middle = (ray.axes >> vec3u(16u)) & vec3u(0xffu);
  return March(
    ray.origin, ray.shear, ray.inverseDirection, ray.shearOrigin.x, ray.shearOrigin.y, ray.shearOrigin.z,
    vec2u(low.x, ray.axes.x >> 16u), middle.y, low.y, ray.axes.y >> 24u, low.z, middle.z, (ray.axes.z >> 24u) != 0u,
  );
}

// The node that the ray is over.
struct Column {
  address: u32,
  node: vec4u,
  // Within its block.
  index: vec2u,
  // On the grid.
  corner: vec2f,
  side: f32,
  exit: f32,
}

fn heightsOver(march: March, distances: vec2f) -> vec2f {
  return march.origin.y + march.direction.y * distances;
}

// Where the ray passes through a terrain's cell, or 0. The side that it is on is carried from cell to cell,
// so that no rounding lets it slip between two.
fn crossCell(march: ptr<function, March>, column: Column) -> f32 {
  let heights = bitcast<vec4f>(column.node);
  let before = (*march).memory;
  (*march).memory = 0.0;
  if (isHole(heights)) {
    return 0.0;
  }
  let span = vec2f((*march).distance, column.exit);
  let first = ((*march).origin.xz - column.corner + span.x * (*march).direction.xz) / column.side;
  let last = ((*march).origin.xz - column.corner + span.y * (*march).direction.xz) / column.side;
  let sides = vec2f(diagonalSide(first, column.index), diagonalSide(last, column.index));
  let fold = select(0.0, sides.x / (sides.x - sides.y), sides.x * sides.y < 0.0);
  let distances = vec3f(span.x, mix(span.x, span.y, fold), span.y);
  let weights = mat3x4f(
    cornerWeights(first, column.index), cornerWeights(mix(first, last, fold), column.index), cornerWeights(last, column.index),
  );
  let clearances = ((*march).origin.y - heights.x) + (*march).direction.y * distances - (heights - heights.x) * weights;
  let signs = select(vec3f(-1.0), vec3f(1.0), clearances > vec3f(0.0));
  (*march).memory = signs.z;
  if (before * signs.x < 0.0) {
    return distances.x;
  }
  if (signs.x != signs.y) {
    return mix(distances.x, distances.y, clearances.x / (clearances.x - clearances.y));
  }
  return select(0.0, mix(distances.y, distances.z, clearances.y / (clearances.y - clearances.z)), signs.y != signs.z);
}

// True if the ray is to stay over the column.
fn testTerrain(march: ptr<function, March>, column: Column, hit: ptr<function, ShapeHit>) -> bool {
  if ((*march).row != (*march).shapeRow && (*march).rowLevel - (*march).level == BLOCK_LEVELS) {
    let distance = crossCell(march, column);
    let place = (*march).origin.xz + distance * (*march).direction.xz;
    *hit = ShapeHit(distance, 0.5 + 0.5 * place / halfSide((*march).rootLevel), TERRAIN_HIT | column.address, 0u);
    return false;
  }
  let bounds = bitcast<vec2f>(column.node.xy);
  let heights = heightsOver(*march, vec2f((*march).distance, column.exit));
  let isAbove = min(heights.x, heights.y) > bounds.y;
  if (isAbove || max(heights.x, heights.y) < bounds.x) {
    (*march).memory = select(select(-1.0, 1.0, isAbove), 0.0, column.node.w != 0u);
    return false;
  }
  if (column.node.z != 0u) {
    (*march).row = column.node.z;
    (*march).rowLevel = (*march).level;
  }
  (*march).level--;
  return true;
}

// True if the ray is to stay over the column.
fn testImpostor(march: ptr<function, March>, column: Column, hit: ptr<function, ShapeHit>) -> bool {
  let half = 0.5 * f32(BLOCK_SIDE);
  let start = max((*march).distance, (*march).memory);
  let layers = vec2u(clamp(heightsOver(*march, vec2f(start, column.exit)) + half, vec2f(0.0), vec2f(2.0 * half - 1.0)));
  let met = column.node.x & (~0u << min(layers.x, layers.y)) & (~0u >> (31u - max(layers.x, layers.y)));
  if (met == 0u || start > column.exit) {
    return false;
  }
  if ((*march).level > 0u) {
    (*march).level--;
    return true;
  }
  let rises = (*march).inverseDirection.y > 0.0;
  let layer = select(firstLeadingBit(met), firstTrailingBit(met), rises);
  let centre = vec3f(column.corner.x, f32(layer) - half, column.corner.y) + 0.5;
  let toFace = (centre.y + select(0.5, -0.5, rises) - (*march).origin.y) * (*march).inverseDirection.y;
  let distance = clamp(toFace, start, column.exit);
  let address = (*march).shapeRow * SHAPE_ROW_TEXELS + column.node.y + countOneBits(column.node.x & ((1u << layer) - 1u));
  let voxel = shapeTexel(address);
  (*march).memory = distance * 1.000001 + SHEET_VOXELS / length((*march).direction);
  if ((voxel.w & VOXEL_GRAIN) != 0u) {
    // A grain has no plane to speak of. A ray that starts in its column, and above the ground, leaves that very mesh.
    let lowestLayer = firstTrailingBit(shapeTexel(nodeAddress((*march).shapeRow, 0u, vec2u(0u))).x);
    let height = (*march).origin.y + half;
    if (all(abs((*march).origin.xz - centre.xz) < vec2f(0.5)) && height > f32(lowestLayer + 1u) && height < f32(layer) + 1.0) {
      return true;
    }
  } else if (all(abs((*march).origin) < vec3f(half + OWN_SURFACE_VOXELS))) {
    let normal = normalize(voxelNormal(voxel) / shapeGrid((*march).shapeRow).scale);
    if (abs(dot(normal, (*march).origin - centre)) < OWN_SURFACE_VOXELS) {
      return true;
    }
  }
  *hit = ShapeHit(distance, unpack2x16float(voxel.x), IMPOSTOR_HIT | address, voxel.w & 0xffffu);
  return true;
}

fn stepMarch(march: ptr<function, March>) -> ShapeHit {
  let level = (*march).level;
  let depth = (*march).rowLevel - level;
  let half = halfSide((*march).rootLevel);
  let first = ((*march).cell >> vec2u(level)) << vec2u(level);
  let last = first + (1u << level) - 1u;
  let advances = (*march).inverseDirection.xz > vec2f(0.0);
  let borders = select(first, last + 1u, advances);
  let exits = (vec2f(borders) - half - (*march).origin.xz) * (*march).inverseDirection.xz;
  let exit = clamp(min(exits.x, exits.y), (*march).distance, (*march).end);
  let index = (first >> vec2u(level)) & vec2u((1u << depth) - 1u);
  let address = nodeAddress((*march).row, depth, index);
  let column = Column(address, shapeTexel(address), index, vec2f(first) - half, f32(1u << level), exit);

  var hit = ShapeHit();
  var stays: bool;
  if ((*march).isImpostor) {
    stays = testImpostor(march, column, &hit);
  } else {
    stays = testTerrain(march, column, &hit);
  }
  if (stays) {
    return hit;
  }
  let alongX = exits.x <= exits.y;
  let within = vec2u(clamp(floor((*march).origin.xz + exit * (*march).direction.xz) + half, vec2f(first), vec2f(last)));
  (*march).cell = select(within, select(first - 1u, last + 1u, advances), vec2<bool>(alongX, !alongX));
  (*march).level = countTrailingZeros(select(borders.y, borders.x, alongX));
  (*march).distance = select(exit, (*march).end, (*march).level >= (*march).rootLevel);
  if ((*march).level >= (*march).rowLevel) {
    (*march).row = (*march).shapeRow;
    (*march).rowLevel = (*march).rootLevel;
  }
  return hit;
}
