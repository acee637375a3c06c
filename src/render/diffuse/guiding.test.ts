import { expect, test } from 'vitest';
import { shaderFunction } from '../../../test/support/evaluate.js';

// A floor under a sky of radiance 1, with a patch 0.15 radians in radius. Some of the cells have a lobe at `input[0].xyz`.
// Each thread fills all the cells alike, so it needs no barrier.
const estimate = await shaderFunction(
  `import package::render::diffuse::guiding::{guideAround, sampleGuided, shareLobe};
   import package::render::diffuse::lobe::{NO_LOBE, packLobe};
   import package::shading::sobol::sobol4;`,
  `let up = vec3f(0.0, 1.0, 0.0);
   for (var cell = 0u; cell < 64u; cell++) {
     shareLobe(cell, select(NO_LOBE, packLobe(normalize(input[0].xyz), 1e3, 1.0), f32(cell) < input[0].w), up, 1.0);
   }
   let guiding = guideAround(up);
   var sums = vec3f(0.0);
   for (var i = 0u; i < 8192u; i++) {
     let drawn = sampleGuided(guiding, sobol4(i, 1u).xy);
     let inPatch = drawn.w * f32(dot(drawn.xyz, vec3f(0.6, 0.8, 0.0)) > cos(0.15));
     sums += vec3f(drawn.w, inPatch, inPatch * inPatch) / 8192.0;
   }
   return vec4f(sums.xy, sums.z - sums.y * sums.y, guiding.share);`,
);
const PATCH_SHARE = 0.8 * Math.sin(0.15) ** 2;

test.each([
  ['at the patch', [0.6, 0.8, 0, 40]],
  ['elsewhere', [-0.6, 0.3, 0.5, 64]],
  ['under the floor', [0, -1, 0.2, 30]],
])('rays guided by lobes %s find the sky and the patch as bright as they are', async (_, lobes) => {
  const [[sky, patch, , share]] = await estimate([lobes]);
  expect(share).toBeGreaterThan(0.4);
  expect(sky).toBeCloseTo(1, 2);
  expect(patch / PATCH_SHARE).toBeCloseTo(1, 1);
});

test('lobes at a bright patch take away most of its noise', async () => {
  const [[, , unguided, share]] = await estimate([[0.6, 0.8, 0, 0]]);
  const [[, , guided]] = await estimate([[0.6, 0.8, 0, 40]]);
  expect(share).toBe(0);
  expect(unguided / (PATCH_SHARE * (1 - PATCH_SHARE))).toBeCloseTo(1, 1);
  expect(guided).toBeLessThan(0.1 * unguided);
});
