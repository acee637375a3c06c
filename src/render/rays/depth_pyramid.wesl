// The nearest depth in each square of 2, 4, 8 ... pixels. Level 0 is half the screen's size.
import package::render::rays::on_screen::opaqueGeometry;
import package::shading::math::{FAR, cornerOffset};
import package::shading::surface::depthOf;

override IS_FIRST_LEVEL = false;

var finerDepths: texture_2d<f32>;
var depthsOut: texture_storage_2d<r32float, write>;

fn pixelDepth(pixel: vec2i) -> f32 {
  let depth = depthOf(textureLoad(opaqueGeometry, min(pixel, vec2i(textureDimensions(opaqueGeometry)) - 1), 0));
  return select(FAR, depth, depth > 0.0);
}

@compute @workgroup_size(8, 8)
fn reduceDepths(@builtin(global_invocation_id) id: vec3u) {
  var nearest = FAR;
  for (var corner = 0u; corner < 4u; corner++) {
    let texel = 2 * vec2i(id.xy) + cornerOffset(corner);
    if (IS_FIRST_LEVEL) {
      nearest = min(nearest, pixelDepth(texel));
    } else {
      nearest = min(nearest, textureLoad(finerDepths, texel, 0).x);
    }
  }
  if (all(id.xy < textureDimensions(depthsOut))) {
    textureStore(depthsOut, id.xy, vec4f(nearest));
  }
}
