// The probes as small balls over a dim image of the scene.
import package::render::debug::output::{debugOut, debugView};
import package::render::screen::gbuffer::{loadGeometry, loadSurface};
import package::render::screen::view::{isInside, positionAt, toEyeAt, view};
import package::shading::math::{FAR, square};
import package::shading::surface::depthOf;
import package::render::volume::grid::{
  CASCADE_COUNT, PROBE_EMPTY, mapTaps, probeGrid, probeIndexIn, probeIrradiance, probePosition, probes
};
import package::render::volume::lookup::{cascadeAround, cellsFrom};
import package::world::world::world;

const SHOW_STATE = 1u;
// This is measured in probe spacings.
const BALL_RADIUS = 0.1;
const MARCH_STEP = 0.3;
const MAX_MARCH_STEPS = 256;

// Red is off, yellow has a quarter of its rays, green all of them; blue is added to one that has been moved.
fn ballColor(probe: u32, normal: vec3f, direction: vec3f) -> vec3f {
  if (debugView.shown != SHOW_STATE) {
    return probeIrradiance(probe, mapTaps(normal)) / world.preExposure;
  }
  let state = probes[probe].state;
  return vec3f(f32(state < 3u), f32(state > 1u), f32(probes[probe].moves > 0u)) * (0.6 - 0.4 * dot(normal, direction));
}

@compute @workgroup_size(8, 8)
fn showProbes(@builtin(global_invocation_id) id: vec3u) {
  let pixel = vec2i(id.xy);
  if (!isInside(pixel, view.size)) {
    return;
  }
  let geometry = loadGeometry(pixel);
  let surface = loadSurface(pixel, geometry);
  let origin = positionAt(pixel, 0.0);
  let direction = -toEyeAt(pixel);
  let end = select(FAR, distance(origin, positionAt(pixel, depthOf(geometry))), depthOf(geometry) > 0.0);
  var color = vec3f(0.1 * abs(dot(surface.smoothNormal, direction)) * f32(end < FAR));
  var along = 2.0 * probeGrid.cascades[0].spacing;
  for (var i = 0; i < MAX_MARCH_STEPS && along < end; i++) {
    let cascade = cascadeAround(origin + along * direction, 0.0);
    let spacing = probeGrid.cascades[min(cascade, CASCADE_COUNT - 1u)].spacing;
    if (cascade < CASCADE_COUNT) {
      let probe = probeIndexIn(probeGrid.cascades[cascade], vec3i(round(cellsFrom(cascade, origin + along * direction))));
      let toCenter = probePosition(probe) - origin;
      let aside = toCenter - direction * dot(toCenter, direction);
      let inside = square(BALL_RADIUS * spacing) - dot(aside, aside);
      if (inside > 0.0 && probes[probe].state != PROBE_EMPTY && dot(toCenter, direction) < end) {
        color = ballColor(probe, normalize(-aside - sqrt(inside) * direction), direction);
        break;
      }
    }
    along += MARCH_STEP * spacing;
  }
  textureStore(debugOut, pixel, vec4f(color, 1.0));
}
