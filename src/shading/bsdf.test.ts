import { expect, test } from 'vitest';
import { chiSquareScore, shaderFunction } from '../../test/support/evaluate.js';

const [DIFFUSE, BACK, SPECULAR, COAT, GLASS] = [0, 1, 2, 3, 4];
const BINS_PER_SIDE = 12;

const PLAIN = {
  roughness: 0.5,
  cosEye: 0.7,
  metalness: 0,
  transmission: 0,
  eta: 0,
  anisotropy: 0,
  coat: 0,
  sheen: 0,
  iridescence: 0,
  filmThickness: 0,
  backShare: 0,
  lobe: 0,
};
type Material = Partial<typeof PLAIN>;

const [FURNACE, SAMPLED_BIN, BIN_CHANCE] = [0, 1, 2];
const row = (mode: number, material: Material) => [...Object.values({ ...PLAIN, ...material }), mode];

/** The material is white, and its coat's normal leans. Bins are of equal area, over the whole sphere. */
const run = await shaderFunction(
  `import package::shading::bsdf::{LOBE_COUNT, evaluateLobe, makeBsdf, sampleLobe};
  import package::shading::finish::Finish;
  import package::shading::packing::{directionFromEqualArea, equalAreaFromDirection};
  import package::shading::surface::{Surface, withBackShare};`,
  `let up = vec3f(0.0, 1.0, 0.0);
  let s = Surface(up, up, up, vec3f(1.0), input[0].z, input[0].x, 0.04, 1.0, vec3f(0.0), withBackShare(0u, vec3f(input[2].z)), 1.0);
  let finish = Finish(
    vec3f(1.0, 0.0, 0.5), input[1].y, normalize(vec3f(0.0, 1.0, 0.1)), input[1].z, input[0].x, vec3f(input[1].w), input[0].x,
    vec3f(1.0), input[2].x, 1.3, input[2].y, input[0].w, 1.5,
  );
  var bsdf = makeBsdf(s, finish, vec3f(sqrt(1.0 - input[0].y * input[0].y), input[0].y, 0.0), input[1].x);
  let mode = u32(input[3].x);
  const SIDE = ${BINS_PER_SIDE}u;
  var sum = vec4f(0.0);
  for (var i = 0u; i < array(4096u, 1u, 1024u)[mode]; i++) {
    let lobe = select(u32(input[2].w), i % LOBE_COUNT, mode == ${FURNACE}u);
    let sample = sampleLobe(&bsdf, lobe, vec3f(random2(), random()));
    let bin = vec2f(vec2u(index % SIDE, index / SIDE % SIDE));
    let direction = directionFromEqualArea((bin + (vec2f(vec2u(i % 32u, i / 32u)) + 0.5) / 32.0) / f32(SIDE));
    if (mode == ${FURNACE}u) {
      sum += vec4f(select(vec3f(0.0), sample.weight, any(bsdf.albedos[lobe] > vec3f(0.0))) * f32(LOBE_COUNT) / 4096.0, 0.0);
    } else if (mode == ${SAMPLED_BIN}u) {
      let cell = min(vec2u(equalAreaFromDirection(sample.direction) * f32(SIDE)), vec2u(SIDE - 1u));
      let isKept = (dot(sample.direction, select(up, finish.coatNormal, lobe == ${COAT}u)) < 0.0) == sample.isTransmitted;
      sum.x = select(-1.0, f32(cell.x + SIDE * cell.y), isKept);
    } else {
      sum.x += evaluateLobe(&bsdf, lobe, direction, 0.0, false).density * 4.0 * 3.14159265 / f32(1024u * SIDE * SIDE);
    }
  }
  return sum;`,
);

const MATERIALS: [string, Material][] = [
  ['plastic', {}],
  ['a translucent sheet', { backShare: 0.4, lobe: BACK }],
  ['brushed metal', { metalness: 1, anisotropy: 0.6, lobe: SPECULAR }],
  ['coated plastic', { coat: 1, lobe: COAT }],
  ['cloth', { sheen: 1, lobe: DIFFUSE }],
  ['iridescent metal', { metalness: 1, iridescence: 1, filmThickness: 300, lobe: SPECULAR }],
  ['a sheet of glass', { transmission: 1, lobe: GLASS }],
  ['a soap film', { transmission: 1, iridescence: 1, filmThickness: 300, lobe: GLASS }],
  ['solid glass from outside', { transmission: 1, eta: 1.5, lobe: GLASS }],
  ['solid glass from inside', { transmission: 1, eta: 1 / 1.5, lobe: GLASS }],
  ['half clear glass', { transmission: 0.5, eta: 1.5, anisotropy: 0.5, lobe: GLASS }],
];

test.each(MATERIALS)('%s in a white furnace neither loses nor gains light', async (_, material) => {
  const views = [0, 0.3, 0.6, 1].flatMap((roughness) => [0.3, 0.6, 1].map((cosEye) => ({ roughness, cosEye })));
  const albedos = await run(views.map((view) => row(FURNACE, { ...material, ...view })));
  for (const [i, albedo] of albedos.entries())
    for (const channel of albedo.slice(0, 3))
      expect.soft(Math.abs(channel - 1), JSON.stringify(views[i])).toBeLessThan(0.06);
});

test.each(MATERIALS)('the lobe of %s is sampled with the density that it states', async (_, material) => {
  const rough = { ...material, roughness: 0.6 };
  const bins = (await run([row(SAMPLED_BIN, rough)], 20_000)).map(([bin]) => bin);
  const chances = (await run([row(BIN_CHANCE, rough)], BINS_PER_SIDE ** 2)).map(([chance]) => chance);
  expect(chiSquareScore(bins, chances)).toBeLessThan(4);
});

test('glass reflects as Fresnel says, and the hues of dispersion add up to white', async () => {
  const fresnel = await shaderFunction(
    'import package::shading::dielectric::{dispersedIor, fresnelReflectance, hueColor};',
    `var white = vec3f(0.0);
    for (var i = 0.5; i < 600.0; i += 1.0) { white += hueColor(i / 600.0) / 600.0; }
    let spread = dispersedIor(1.5, 0.5, (486.13 - 430.0) / 230.0) - dispersedIor(1.5, 0.5, (656.27 - 430.0) / 230.0);
    return vec4f(fresnelReflectance(input[0].x, input[0].y), distance(white, vec3f(1.0)), 0.5 / spread, 0.0);`,
  );
  // Head on, at Brewster's angle, and from inside past the critical angle.
  const views = [
    [1, 1.5],
    [Math.cos(Math.atan(1.5)), 1.5],
    [0.7, 1 / 1.5],
  ];
  const results = await fresnel(views);
  for (const [i, expected] of [0.04, 0.5 * (1.25 / 3.25) ** 2, 1].entries())
    expect(results[i][0]).toBeCloseTo(expected, 4);
  const [, tint, abbeNumber] = results[0];
  expect(tint).toBeLessThan(1e-3);
  expect(abbeNumber).toBeCloseTo(40, 0);
});

test('a metal keeps its colour at a grazing angle under a coat, and turns white without one', async () => {
  const shareOf = await shaderFunction(
    `import package::shading::bsdf::{LOBE_SPECULAR, evaluateLobe, makeBsdf};
    import package::shading::finish::plainFinish;
    import package::shading::surface::Surface;`,
    `let up = vec3f(0.0, 1.0, 0.0);
    var finish = plainFinish(0.0, 1.5);
    finish.coat = input[0].x;
    finish.coatNormal = up;
    let toEye = vec3f(0.98, 0.2, 0.0);
    var bsdf = makeBsdf(Surface(up, up, up, vec3f(1.0, 0.1, 0.1), 1.0, 0.2, 0.04, 1.0, vec3f(0.0), 0u, 1.0), finish, toEye, 0.0);
    return vec4f(evaluateLobe(&bsdf, LOBE_SPECULAR, reflect(-toEye, up), 0.0, false).share, 0.0);`,
  );
  const [bare, coated] = (await shareOf([[0], [1]])).map(([red, green]) => green / red);
  expect(bare).toBeCloseTo(0.1 + 0.9 * 0.8 ** 5, 1);
  expect(coated).toBeCloseTo(0.1, 1);
});
