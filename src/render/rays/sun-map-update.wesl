import package::bvh::traverse::Ray;
import package::render::rays::sun_map::{SUN_MAP_SIZE, SUN_OPEN, SUN_TILE_SIZE, SUN_TINTED, SunMap, sunMap};
import package::shading::math::{FAR, basisAround};
import package::render::volume::grid::{CASCADE_SIZE, probeGrid};
import package::world::changes::changes;
import package::world::lights::lights::lights;
import package::world::trace::{FIND_NEAREST, isHit, traceWorld};
import package::world::world::MASK_SHADOWS;

struct SunMapScene { // @host
  // A sphere around the scene.
  bounds: vec4f,
  isRebased: u32,
}

// The map is as wide as this cascade of the probes, which holds most hits.
const COVERED_CASCADE = 2;
const NO_TILE = 16u;

var<uniform> sunMapScene: SunMapScene;
var<storage, read_write> plannedSunMap: SunMap;
var sunDepthsOut: texture_storage_2d<r32float, write>;

fn tilesUnder(map: SunMap, sphere: vec4f) -> u32 {
  let tileSize = map.texelSize * f32(SUN_TILE_SIZE);
  let center = ((sphere.xyz - map.center) * basisAround(map.direction)).xy / tileSize + 2.0;
  var tiles = 0u;
  for (var tile = 0u; tile < NO_TILE; tile++) {
    let gap = abs(vec2f(vec2u(tile & 3u, tile >> 2u)) + 0.5 - center);
    tiles |= u32(all(gap < vec2f(0.51 + sphere.w / tileSize))) << tile;
  }
  return tiles;
}

@compute @workgroup_size(1)
fn planSunMap() {
  var map = plannedSunMap;
  let cascade = probeGrid.cascades[COVERED_CASCADE];
  let bounds = sunMapScene.bounds;
  let width = min(1.2 * cascade.spacing * f32(CASCADE_SIZE.x), 2.0 * bounds.w);
  let around = probeGrid.anchor + (vec3f(cascade.firstCell) + 0.5 * vec3f(CASCADE_SIZE - 1)) * cascade.spacing;
  let center = select(around, bounds.xyz, width == 2.0 * bounds.w);
  let oldWidth = map.texelSize * f32(SUN_MAP_SIZE);
  let isOutOfPlace = abs(width - oldWidth) > 0.25 * width || distance(center, map.center) > 0.2 * width;
  // While the sun moves a tile would be stale before it was used, so none is traced.
  let isTurning = any(map.direction != lights[0].direction);
  if (isOutOfPlace || isTurning || sunMapScene.isRebased != 0u) {
    map = SunMap(center, width / f32(SUN_MAP_SIZE), lights[0].direction, 0u, NO_TILE, 0.0);
  }
  var changing = 0u;
  for (var i = 0u; i < changes.count; i++) {
    changing |= tilesUnder(map, changes.regions[i].sphere);
  }
  map.nextTile = select(min(countTrailingZeros(~(map.freshTiles | changing)), NO_TILE), NO_TILE, isTurning || width == 0.0);
  map.freshTiles = (map.freshTiles & ~changing) | ((1u << map.nextTile) & 0xffffu);
  map.height = distance(map.center, bounds.xyz) + bounds.w;
  plannedSunMap = map;
}

@compute @workgroup_size(8, 8)
fn traceSunTile(@builtin(global_invocation_id) id: vec3u) {
  if (sunMap.nextTile == NO_TILE) {
    return;
  }
  let texel = id.xy + SUN_TILE_SIZE * vec2u(sunMap.nextTile & 3u, sunMap.nextTile >> 2u);
  let across = (vec2f(texel) - 0.5 * f32(SUN_MAP_SIZE - 1u)) * sunMap.texelSize;
  let origin = sunMap.center + basisAround(sunMap.direction) * vec3f(across, -sunMap.height);
  let traced = traceWorld(Ray(origin, FAR, sunMap.direction, MASK_SHADOWS), FIND_NEAREST);
  let depth = select(SUN_OPEN, (traced.hit.distance - sunMap.height) / sunMap.texelSize, isHit(traced.hit));
  textureStore(sunDepthsOut, texel, vec4f(select(SUN_TINTED, depth, all(traced.transmittance == vec3f(1.0)))));
}
