// The light at each stage.
import package::render::compose::texel::unpackLight;
import package::render::debug::output::{debugOut, debugView, heatColor};
import package::render::diffuse::links::{cellRaysAt, diffuseLinks};
import package::render::rays::batches::ownBatch;
import package::render::rays::results::{NO_LINK, linkAt, linkedResult};
import package::render::rays::queue::{FATE_BITS, FATE_MISS, FATE_SCREEN_HIT, FATE_WORLD_HIT};
import package::render::reflections::lobe::{MAX_RATE_LEVEL, blurAt, unpackReflection};
import package::render::screen::gbuffer::loadGeometry;
import package::render::screen::guide::gridStride;
import package::render::screen::tiles::TILE;
import package::render::screen::view::{isInside, view};
import package::shading::packing::{unpackDirection, unpackRadiance};
import package::shading::surface::{depthOf, roughnessOf, takesLight};
import package::world::world::world;

// The four before these are the words of the light texel.
const SHOW_DIFFUSE_RAW = 4u;
const SHOW_DIFFUSE_FATE = 5u;
const SHOW_REFLECTION_RAW = 6u;
const SHOW_REFLECTION_FATE = 7u;
const SHOW_REFLECTION_RATE = 8u;
const SHOW_REFLECTION_KERNEL = 9u;
// The blur that shows as red, in pixels.
const HOT_BLUR = 32.0;

var light: texture_2d<u32>;
var reflectionHistory: texture_2d<u32>;
var tileLevels: texture_2d<u32>;

// The link to the first of the rays of the pixel's cell.
fn diffuseLinkAt(pixel: vec2i) -> u32 {
  let rays = cellRaysAt(diffuseLinks, pixel / gridStride());
  return select(NO_LINK, ownBatch.firstSlot + rays.first + 1u, rays.count > 0u);
}

fn rawColor(link: u32) -> vec3f {
  return f32(link != NO_LINK) * unpackRadiance(linkedResult(link).found.x) / world.preExposure;
}

// Blue for a miss, red for a hit in the world, green for one on screen, and black for no ray.
fn fateColor(link: u32) -> vec3f {
  return f32(link != NO_LINK) * vec3f(vec3u(linkedResult(link).found.y & FATE_BITS) == vec3u(FATE_WORLD_HIT, FATE_SCREEN_HIT, FATE_MISS));
}

fn shownSignal(pixel: vec2i, geometry: vec4u) -> vec3f {
  switch (debugView.shown) {
    case SHOW_DIFFUSE_RAW: {
      return rawColor(diffuseLinkAt(pixel));
    }
    case SHOW_DIFFUSE_FATE: {
      return fateColor(diffuseLinkAt(pixel));
    }
    case SHOW_REFLECTION_RAW: {
      return rawColor(linkAt(pixel));
    }
    case SHOW_REFLECTION_FATE: {
      return fateColor(linkAt(pixel));
    }
    case SHOW_REFLECTION_RATE: {
      let level = textureLoad(tileLevels, pixel / TILE, 0).x;
      return f32(level <= MAX_RATE_LEVEL) * heatColor(1.0 - f32(level) / f32(MAX_RATE_LEVEL));
    }
    case SHOW_REFLECTION_KERNEL: {
      let reflection = unpackReflection(textureLoad(reflectionHistory, pixel, 0).xy);
      let blur = blurAt(pixel, depthOf(geometry), unpackDirection(geometry.y), roughnessOf(geometry), reflection.blurWidth);
      return f32(reflection.frames > 0.0) * heatColor(blur.radii.x / HOT_BLUR);
    }
    default: {
      return unpackLight(textureLoad(light, pixel, 0))[debugView.shown].rgb / select(1.0, world.preExposure, debugView.shown < 2u);
    }
  }
}

@compute @workgroup_size(8, 8)
fn showSignal(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  let geometry = loadGeometry(pixel);
  if (isInside(pixel, view.size)) {
    textureStore(debugOut, pixel, vec4f(select(vec3f(0.0), shownSignal(pixel, geometry), takesLight(geometry)), 1.0));
  }
}
