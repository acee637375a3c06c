// The host's background, as a ray from the camera finds it through glass.
import package::bvh::traverse::Ray;
import package::render::screen::view::{project, view};
import package::shading::math::safeRadiance;
import package::world::sky::sky::{environmentSampler, equirectangularUv};
import package::world::world::{BACKGROUND_AROUND, BACKGROUND_COLOR, world};

var backgroundMap: texture_2d<f32>;

// The scene must have a background other than the sky.
fn backgroundRadiance(ray: Ray) -> vec3f {
  if (world.backgroundKind == BACKGROUND_COLOR) {
    return world.background.rgb;
  }
  var uv = equirectangularUv(ray.direction);
  if (world.backgroundKind != BACKGROUND_AROUND) {
    // A picture on the screen has no depth, and is taken to lie as far behind the glass as the camera is before it.
    let reached = ray.origin + distance(ray.origin, view.cameraPosition) * ray.direction;
    let margin = 0.5 / vec2f(textureDimensions(backgroundMap));
    let inView = project(view.pixel_from_world, reached).xy / vec2f(view.size);
    uv = clamp(view.picturePart.xy + view.picturePart.zw * inView, margin, 1.0 - margin);
  }
  return world.background.rgb * safeRadiance(textureSampleLevel(backgroundMap, environmentSampler, uv, 0.0).rgb);
}
