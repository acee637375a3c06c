import { expect, test } from 'vitest';
import { shaderFunction } from '../../test/support/evaluate.js';
import { largestDifference } from '../../test/support/images.js';

const IMPORTS = `
  import package::shading::brdf::{
    ggxAlbedoTerms, ggxAlpha, ggxDistribution, ggxVisibility, lobeAlbedos, reflectedShare, reflectionDensity
  };
  import package::shading::sampling::{sampleCosine, sampleVisibleNormal};
  import package::shading::surface::Surface;`;

/** A row is roughness, the eye's cosine, metalness and the base colour. */
const SETUP = `
  let up = vec3f(0.0, 0.0, 1.0);
  let s = Surface(up, up, up, vec3f(input[0].w), input[0].z, input[0].x, 0.04, 1.0, vec3f(0.0), 0u, 1.0);
  let toEye = vec3f(sqrt(1.0 - input[0].y * input[0].y), 0.0, input[0].y);
  let alpha = ggxAlpha(s.roughness);
  const SAMPLES = 16384;`;

const views = (cosines, ...material) =>
  [0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1].flatMap((roughness) => cosines.map((cos) => [roughness, cos, ...material]));

/** The integrals of the diffuse and the specular lobe, then what `lobeAlbedos` says of each. */
const albedos = await shaderFunction(
  IMPORTS,
  `${SETUP}
  var sum = vec2f(0.0);
  for (var i = 0; i < SAMPLES; i++) {
    let scattered = sampleCosine(up, random2());
    let mirrored = reflect(-toEye, sampleVisibleNormal(up, toEye, alpha, random2()));
    sum.x += reflectedShare(s, toEye, scattered).diffuse.x * 3.14159265 / scattered.z;
    sum.y += reflectedShare(s, toEye, mirrored).specular.x / reflectionDensity(up, toEye, mirrored, alpha);
  }
  let stated = lobeAlbedos(s, toEye);
  return vec4f(sum / SAMPLES, stated.diffuse.x, stated.specular.x);`,
);

test('the fitted albedo terms are within 0.04 of the integral of GGX', async () => {
  const terms = await shaderFunction(
    IMPORTS,
    `${SETUP}
    var sum = vec2f(0.0);
    for (var i = 0; i < SAMPLES; i++) {
      let half = sampleVisibleNormal(up, toEye, alpha, random2());
      let toLight = reflect(-toEye, half);
      let cosine = saturate(toLight.z);
      let share = ggxDistribution(up, half, alpha) * ggxVisibility(toEye.z, cosine, alpha) * cosine;
      let grazing = pow(1.0 - min(dot(toEye, half), 0.999999), 5.0);
      sum += vec2f(1.0 - grazing, grazing) * share / reflectionDensity(up, toEye, toLight, alpha);
    }
    return vec4f(sum / SAMPLES, ggxAlbedoTerms(s.roughness, toEye.z));`,
  );
  const rows = views([0.18, 0.3, 0.5, 0.75, 1]);
  for (const [i, result] of (await terms(rows)).entries())
    expect.soft(largestDifference(result.slice(0, 2), result.slice(2)), rows[i].join()).toBeLessThan(0.04);
});

test.each([
  ['metal', 1],
  ['plastic', 0],
])('white %s in a white furnace neither loses nor gains light', async (_, metalness) => {
  const rows = views([0.5, 0.75, 1], metalness, 1);
  for (const [i, [diffuse, specular, ...stated]] of (await albedos(rows)).entries()) {
    expect.soft(Math.abs(diffuse + specular - 1), rows[i].join()).toBeLessThan(0.05);
    expect.soft(stated[0] + stated[1]).toBeCloseTo(1, 4);
  }
});

test.each([0, 0.5, 1])('the stated albedos are the integrals of their lobes, at metalness %d', async (metalness) => {
  // three compensates lights and surroundings by two models, as we do, and they part for the roughest grey metal.
  const rows = views([0.5, 0.75, 1], metalness, 0.6).filter(([roughness]) => metalness < 1 || roughness <= 0.7);
  for (const [i, result] of (await albedos(rows)).entries())
    expect.soft(largestDifference(result.slice(0, 2), result.slice(2)), rows[i].join()).toBeLessThan(0.05);
});

test('the BRDF is finite and not negative at and below the horizon', async () => {
  const share = await shaderFunction(
    IMPORTS,
    `${SETUP}
    let lobes = reflectedShare(s, toEye, input[1].xyz);
    return vec4f(lobes.diffuse.x, lobes.specular.x, 0.0, 0.0);`,
  );
  const toLights = [
    [-1, 0, 0],
    [1, 0, 0],
    [0, 0, -1],
    [0, 0, 1],
  ];
  const rows = views([-1, -0.1, 0, 1], 0.5, 1).flatMap((row) => toLights.map((toLight) => [...row, ...toLight]));
  expect((await share(rows)).flat().filter((value) => !(value >= 0 && value < Infinity))).toEqual([]);
});
