// A shadow catcher shows the share of its light that is blocked, of the lights' and the sky's together.
import package::render::rays::direct::{SOURCE_COUNT, sampleSource, shadowOf};
import package::shading::math::{FAR, PI, luminance};
import package::shading::random::random2;
import package::shading::sampling::sampleCosine;
import package::world::lights::lights::LightSample;
import package::world::sky::sky::gatheredSky;

// One estimate of the irradiance that is blocked at a point, and of all that would arrive with nothing in its way.
fn blockedAndWholeLight(position: vec3f, normal: vec3f, faceNormal: vec3f) -> vec2f {
  var sums = vec2f(0.0);
  for (var source = 0u; source <= SOURCE_COUNT; source++) {
    var sample = sampleSource(source, position, normal).light;
    var cosine = saturate(dot(normal, sample.direction));
    if (source == SOURCE_COUNT) {
      let direction = sampleCosine(normal, random2());
      sample = LightSample(direction, FAR, PI * gatheredSky(direction));
      cosine = 1.0;
    }
    let blocked = 1.0 - shadowOf(sample, position, normal, faceNormal, 0u);
    sums += cosine * vec2f(luminance(blocked * sample.irradiance), luminance(sample.irradiance));
  }
  return sums;
}
