import { expect, test } from 'vitest';
import { shaderFunction } from '../../../test/support/evaluate.js';
import { SURFACE_CHARACTER, SURFACE_VEGETATION } from '../../shading/surface.gen.js';

// The centre faces the camera at depth 1, where a pixel is 0.01 wide.
const likeness = await shaderFunction(
  `import package::render::screen::guide::{Center, Guide, likeness};
   import package::shading::packing::octahedralFromDirection;`,
  `let center = Center(Guide(1.0, vec3f(0.0, 0.0, 1.0), u32(input[0].x)), vec3f(0.0, 0.0, 100.0), vec3f(0.0, 0.0, -100.0), 0.01);
   let normal = octahedralFromDirection(vec3f(sin(input[0].w), 0.0, cos(input[0].w)));
   let other = vec2u((bitcast<u32>(input[0].z) & ~3u) | u32(input[0].y), pack4x8snorm(vec4f(normal, normal)));
   return vec4f(likeness(center, vec2i(0), other, 1.0));`,
);
const weightOf = async (kind, { otherKind = kind, depth = 1, turn = 0 } = {}) =>
  (await likeness([[kind, otherKind, depth, turn]]))[0][0];

test('characters, vegetation and all else share light only with their own kind', async () => {
  const kinds = [0, SURFACE_VEGETATION, SURFACE_CHARACTER];
  for (const kind of kinds)
    for (const otherKind of kinds)
      expect(await weightOf(kind, { otherKind })).toBeCloseTo(Number(kind === otherKind), 2);
});

test.each([{ turn: 1 }, { depth: 1.02 }])('leaves share light across %o, and walls do not', async (difference) => {
  expect(await weightOf(SURFACE_VEGETATION, difference)).toBeGreaterThan(0.5);
  expect(await weightOf(0, difference)).toBeLessThan(0.01);
});
