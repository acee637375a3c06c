// Finds the lights that can reach a point. Those with a range are in a list of boxes, each with the box to go on from
// if the point is outside it. That is a BVH, walked with no stack, or a run of lights for each cell of a hashed grid.
import package::world::world::world;

override HAS_LIGHT_INDEX = false;

const LIGHT_INDEX_ROW = 1024u; // @host
const NO_LIGHT = 0xffffffffu; // @host

struct LightIndex { // @host
  // The lights before this one reach everywhere, and are not in the index.
  firstIndexed: u32,
  // 0 for a BVH, whose one run is always walked.
  cellsPerUnit: f32,
  runMask: u32,
}

var<uniform> lightIndex: LightIndex;
// A texel for each run: its first box's texel, and its end. Two for each box: the least corner and where to go on from,
// then the greatest corner and its light or NO_LIGHT.
var lightBoxes: texture_2d<u32>;

fn lightTexel(index: u32) -> vec4u {
  return textureLoad(lightBoxes, vec2u(index % LIGHT_INDEX_ROW, index / LIGHT_INDEX_ROW), 0);
}

struct LightWalk {
  position: vec3f,
  light: u32,
  boxes: vec2u,
}

// Starts to go through the lights from `first` on.
fn walkLights(position: vec3f, first: u32) -> LightWalk {
  var boxes = vec2u(0u);
  if (HAS_LIGHT_INDEX) {
    // Teschner et al. 2003, "Optimized Spatial Hashing for Collision Detection of Deformable Objects".
    let terms = bitcast<vec3u>(vec3i(floor(position * lightIndex.cellsPerUnit))) * vec3u(73856093u, 19349663u, 83492791u);
    boxes = lightTexel(((terms.x ^ terms.y ^ terms.z) >> 4u) & lightIndex.runMask).xy;
  }
  return LightWalk(position, first, boxes);
}

// Each light that may reach the point once, then NO_LIGHT.
fn nextLight(walk: ptr<function, LightWalk>) -> u32 {
  if ((*walk).light < select(world.lightCount, lightIndex.firstIndexed, HAS_LIGHT_INDEX)) {
    (*walk).light++;
    return (*walk).light - 1u;
  }
  var light = NO_LIGHT;
  while (HAS_LIGHT_INDEX && light == NO_LIGHT && (*walk).boxes.x < (*walk).boxes.y) {
    let least = lightTexel((*walk).boxes.x);
    let greatest = lightTexel((*walk).boxes.x + 1u);
    let isInside = all(((*walk).position >= bitcast<vec3f>(least.xyz)) & ((*walk).position <= bitcast<vec3f>(greatest.xyz)));
    (*walk).boxes.x = select(least.w, (*walk).boxes.x + 2u, isInside);
    light = select(NO_LIGHT, greatest.w, isInside);
  }
  return light;
}
