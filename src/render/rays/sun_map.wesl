// A traced depth map of the sun around the camera, which settles most hits' sun shadows with no ray.
// It answers only where it is sure, so walls thinner than its texels do not leak.
import package::shading::math::{basisAround, cornerOffset};

const SUN_MAP_SIZE = 1024u; // @host
// It is traced in 4 x 4 tiles, one a frame.
const SUN_TILE_SIZE = 256u; // @host
// A texel's depth where light passes, whole or through glass.
const SUN_OPEN = 1e30;
const SUN_TINTED = -1e30;
// A texel's hit this near to a point's plane, in texels, is on the point's own surface.
const SAME_PLANE_TEXELS = 0.05;

struct SunMap { // @host size
  center: vec3f,
  texelSize: f32,
  // The way that the light travels.
  direction: vec3f,
  // A bit for each tile that shows the scene as it is.
  freshTiles: u32,
  // The one to trace in this frame, or 16.
  nextTile: u32,
  // How far toward the sun its rays start.
  height: f32,
}

var<uniform> sunMap: SunMap;
var sunDepths: texture_2d<f32>;

// 1 if the sun surely reaches the point, 0 if it surely does not, and -1 if a ray must tell.
fn mappedSunlight(position: vec3f, faceNormal: vec3f) -> f32 {
  if (sunMap.freshTiles == 0u) {
    return -1.0;
  }
  let world_from_map = basisAround(sunMap.direction);
  let local = (position - sunMap.center) * world_from_map / sunMap.texelSize;
  let normal = faceNormal * world_from_map;
  let place = local.xy + 0.5 * f32(SUN_MAP_SIZE - 1u);
  var onPlane = 0u;
  var inFront = 0u;
  for (var corner = 0u; corner < 4u; corner++) {
    let texel = vec2u(vec2i(floor(place)) + cornerOffset(corner));
    let tile = texel / SUN_TILE_SIZE;
    if (any(tile >= vec2u(4u)) || (sunMap.freshTiles & (1u << (tile.x + 4u * tile.y))) == 0u) {
      return -1.0;
    }
    let depth = textureLoad(sunDepths, texel, 0).x;
    let height = dot(vec3f(vec2f(texel) - place, depth - local.z), normal);
    onPlane += u32(abs(height) < SAME_PLANE_TEXELS);
    inFront += u32(height > 2.0 && depth < local.z && depth != SUN_TINTED);
  }
  return select(select(-1.0, 0.0, inFront == 4u), 1.0, onPlane == 4u);
}
