// The filter reads the history round each pixel, so it cannot write there. It writes to the layer's light, which is not
// in use until it is composed, and this copies that back. A second history would cost 8 bytes a pixel.
import package::render::screen::tiles::{isListed, listedPixel};
import package::render::screen::view::{isInside, view};

var filteredReflections: texture_2d<u32>;
var reflectionsOut: texture_storage_2d<rg32uint, write>;

@compute @workgroup_size(8, 8)
fn keepReflections(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) within: vec3u) {
  let pixel = listedPixel(group, within);
  if (isListed(group) && isInside(pixel, view.size)) {
    textureStore(reflectionsOut, pixel, textureLoad(filteredReflections, pixel, 0));
  }
}
