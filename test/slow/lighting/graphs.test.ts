// TSL node graphs as rays see them.
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, test, vi } from 'vitest';
import { whenTraced } from '../../../src/index.js';
import { deviceOf } from '../../../src/node/renderer.js';
import { wallFormFactor } from '../../support/form-factors.js';
import { expectNear, imageError, meanColor } from '../../support/measures.js';
import { box, cameraAt, floor, metal, panel, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectAgreement, shareDiffering, untilBuilt } from '../../support/traced-views.js';

const { light, renderer } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const nodes = (given, rtgi?) =>
  Object.assign(new THREE.MeshPhysicalNodeMaterial({ specularIntensity: 0, userData: { rtgi } }), given);
const sheet = (material) => new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
const show = (...objects) => light(sceneOf(...objects), cameraAt([0, 0, 1.7]), FEW_PROBES);
const ramp = () => textureOf(32, 32, (u, v) => [u, v, 0.5, u]);

function countCompiles() {
  const device = deviceOf(renderer);
  const names = ['createShaderModule', 'createRenderPipeline', 'createComputePipeline'] as const;
  const spies = names.map((name) => vi.spyOn(device, name));
  return () => spies.reduce((sum, spy) => sum + spy.mock.calls.length + (spy.mockRestore() ?? 0), 0);
}

test.each([
  ['interpreted', (tint) => tint],
  ['baked', (tint) => tint.mul(T.uv().y.mul(0.1).add(0.95))],
])('a wall whose %s colour follows a uniform bounces it, with no call and no compile', async (_, graph) => {
  const tint = T.uniform(new THREE.Color(0.8, 0, 0));
  const wall = panel([4, 2], [0, 1, -0.3], [0, 1, 1], nodes({ colorNode: graph(tint) }));
  const sun = placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 0, 1]);
  const shot = await light(sceneOf(floor(), wall, sun), cameraAt([0, 0.3, 0.01], [0, 0, 0], 40), FEW_PROBES);
  const [red] = meanColor(await shot.frames(6));
  const compiles = countCompiles();
  tint.value.setRGB(0, 0, 0.8);
  const [r, , b] = meanColor(await shot.frames(30));
  expect(compiles()).toBe(0);
  // The closed form has one bounce, and the further ones add under a tenth.
  expectNear([red, b], 0.5 * 0.8 * wallFormFactor(4, 2, 0.3), 0.12);
  expect(r, 'what is left after 30 frames').toBeLessThan(0.1 * red);
});

test('the CPU runs functions, branches, assignments and the clock as the GPU does', async () => {
  const [level, tint] = [T.uniform(0.3), T.uniform(new THREE.Vector3(0.2, 0.5, 0.9))];
  const shade = T.Fn(({ base, amount }) => {
    const color = T.vec3(base).toVar();
    const sum = T.float(0.1);
    T.If(amount.greaterThan(0.5), () => {
      color.assign(color.zxy);
      sum.addAssign(0.2);
    })
      .ElseIf(amount.lessThan(0.1), () => void color.mulAssign(0.5))
      .Else(() => void color.g.assign(amount.pow(2)));
    return color.add(sum).mul(T.smoothstep(-1, 1, amount));
  });
  const material = nodes(
    {
      colorNode: T.hue(shade({ base: tint, amount: level }), 0.4)
        .mul(T.materialColor)
        .saturate(),
      emissiveNode: T.vec3(T.time.mul(3).fract().add(1), T.luminance(tint), level.remap(0, 1, 2, 4)),
      roughnessNode: T.select(level.lessThan(0.5), T.vec2(0.3, level).length(), T.mod(level.negate(), 1)),
    },
    { graph: 'mean' },
  );
  material.color.setRGB(0.9, 0.8, 0.7);
  const shot = await show(sheet(material));
  const warnings = [];
  shot.gi.addEventListener('error', ({ error }) => warnings.push(error));
  for (level.value of [0.3, 0.7, 0.05]) {
    for (const view of ['albedo', 'roughness'] as const)
      expectNear(meanColor(await shot.view(`traced-${view}`)), meanColor(await shot.view(view)), 0.02, view);
    expect(shareDiffering(await shot.view('material-mismatch'))).toBe(0);
  }
  expect(warnings).toEqual([]);
});

test('patterns, noise, textures and masks are baked where they lie', async () => {
  const [map, slide] = [ramp(), T.uniform(0)];
  const material = nodes({});
  const shot = await show(sheet(material), box([3, 3, 1], [0, 0, -1]));
  const graphs = {
    gradient: { colorNode: T.vec3(T.uv(), 0.3), emissiveNode: T.vec3(T.uv().yx.add(0.5).mul(20), 1) },
    noise: { colorNode: T.mx_noise_vec3(T.uv().mul(2).add(slide)).mul(0.4).add(0.5) },
    'a scaled texture': { colorNode: T.texture(map).mul(T.vec4(0.5, 1, 1, 1)), alphaTest: 0.3 },
    'a moved texture': { colorNode: T.texture(map, T.uv().yx.mul(0.5).add(slide)) },
    'an opacity beside a map': { map, opacityNode: T.uv().y.step(0.5), alphaTest: 0.25 },
    'a mask': { maskNode: T.uv().x.greaterThan(slide.add(0.25)) },
    'a loop': {
      colorNode: T.Fn(() => {
        const sum = T.vec3(0).toVar();
        T.Loop(3, () => void sum.addAssign(T.vec3(T.uv().mul(0.2), slide)));
        return sum;
      })(),
    },
  };
  const none = { colorNode: null, emissiveNode: null, opacityNode: null, maskNode: null, map: null, alphaTest: 0 };
  for (const [name, graph] of Object.entries(graphs)) {
    Object.assign(material, none, graph, { needsUpdate: true });
    await untilBuilt(shot);
    for (slide.value of [0, 0.25]) await expectAgreement(shot, `${name} at ${slide.value}`);
  }
});

test('a graph of the place in the world is baked for each mesh, whatever its UVs', async () => {
  const material = nodes({ colorNode: T.vec3(T.positionWorld.xy.mul(0.4).add(0.5), T.normalWorld.z.mul(0.5)) });
  const [left, right] = [-0.5, 0.5].map((x) => panel([1, 2], [x, 0, 0], [x, 0, 1], material));
  right.geometry.attributes.uv.array.forEach((value, i, uvs) => (uvs[i] = 5 * value - 2));
  const shot = await show(left, right);
  await expectAgreement(shot);
  left.position.y = 0.3;
  await expectAgreement(shot, 'moved');

  const bare = sheet(material);
  bare.geometry.deleteAttribute('uv');
  const painted = sheet(nodes({ colorNode: T.vertexColor() }));
  painted.geometry.setAttribute('color', new THREE.Float32BufferAttribute([1, 0, 1, 1, 0, 0, 1, 1, 1, 1, 1, 0], 3));
  // Each triangle then has a cell of its own, and the filter blurs the two that share one along their edge.
  const cells = await show(bare);
  expect(imageError(await cells.view('traced-albedo'), await cells.view('albedo')), 'no UVs').toBeLessThan(0.02);
  expectNear(meanColor(await (await show(painted)).view('traced-albedo')), [1, 0.5, 0.5], 0.03, 'vertex colours');
});

test('meshes that leave the scene give their bakes up to those that come', async () => {
  const material = nodes({ colorNode: T.vec3(T.positionWorld.xy.mul(0.4).add(0.5), 0) });
  const gone = Array.from({ length: 34 }, (_, i) => panel([0.1, 0.1], [-1, i / 34, 0], [-1, i / 34, 1], material));
  const scene = sceneOf(...gone);
  const shot = await light(scene, cameraAt([0, 0, 1.7]), FEW_PROBES);
  await shot.frames(1);
  // The last one shares the bake of the first, and outlasts it.
  scene.remove(...gone.slice(0, -1));
  await shot.frames(1);
  scene.clear().add(sheet(material));
  await expectAgreement(shot);
});

test('a mean takes the average of a texture, and what cannot be run is reported by name', async () => {
  const material = nodes({ colorNode: T.texture(ramp()).rgb.add(0.2) }, { graph: 'mean' });
  const shot = await show(sheet(material));
  const image = await shot.view('traced-albedo');
  expectNear(meanColor(image, [0, 0, 0.2, 0.2]), 0.7, 0.02);

  const messages = [];
  shot.gi.addEventListener('error', ({ error }) => messages.push(error.message));
  Object.assign(material, { name: 'moss', colorNode: T.positionLocal.abs(), needsUpdate: true });
  await shot.frames(2);
  expect(messages).toEqual([expect.stringMatching(/color of the material "moss" uses positionLocal/)]);
});

test('a mean follows edits to interleaved vertex colours', async () => {
  const mesh = sheet(nodes({ colorNode: T.vertexColor().rgb.mul(0.5) }, { graph: 'mean' }));
  const colors = new THREE.InterleavedBuffer(new Float32Array(4 * mesh.geometry.attributes.position.count).fill(1), 4);
  mesh.geometry.setAttribute('color', new THREE.InterleavedBufferAttribute(colors, 4, 0));
  const shot = await show(mesh);
  expectNear(meanColor(await shot.view('traced-albedo'), [0, 0, 0.2, 0.2]), 0.5, 0.02);
  colors.array.fill(0.4);
  colors.needsUpdate = true;
  expectNear(meanColor(await shot.view('traced-albedo'), [0, 0, 0.2, 0.2]), 0.2, 0.02);
});

test('rays can be given other values for a material, a part of its graph, or its emission', async () => {
  const material = nodes(
    { colorNode: whenTraced(T.vec3(0.1, 0.2, 0.3), T.vec3(0.9)), emissiveNode: T.vec3(8, 4, 2) },
    {},
  );
  const shot = await show(sheet(material));
  const seen = async (view) => meanColor(await shot.view(view));
  expectNear(await seen('albedo'), 0.9, 0.02);
  expectNear(await seen('traced-albedo'), [0.1, 0.2, 0.3], 0.02, 'interpreted');
  Object.assign(material, { colorNode: whenTraced(T.vec3(T.uv(), 0), T.vec3(0.9)), needsUpdate: true });
  expectNear(await seen('traced-albedo'), [0.5, 0.5, 0], 0.02, 'baked');
  material.userData.rtgi.maxEmission = 2;
  expectNear(await seen('traced-emission'), [2, 1, 0.5], 0.02, 'clamped');
  material.userData.rtgi = { traced: { color: [0, 0.6, 0], emissive: [0, 0, 3], roughness: 0.25 } };
  expectNear(await seen('traced-albedo'), [0, 0.6, 0], 0.02);
  expectNear(await seen('traced-emission'), [0, 0, 3], 0.02);
  expectNear(await seen('traced-roughness'), 0.25, 0.02);
  expectNear(await seen('emission'), [8, 4, 2], 0.02);
});

test.each(['auto', 'exact'])('an %s emitter that lights nothing shows in a mirror, and not in gloss', async (graph) => {
  const glow = nodes({ emissiveNode: T.vec3(T.uv().x.add(1)) }, { graph, emitsLight: false });
  const mirror = panel([4, 4], [0, 0, -1], [0, 0, 0], metal());
  const scene = sceneOf(mirror, panel([9, 9], [0, 0, 1], [0, 0, 0], glow));
  const shot = await light(scene, cameraAt([0, 0, 0], [0, 0, -1], 30), FEW_PROBES);
  expectNear(meanColor(await shot.frames(2)), 1.5, 0.05);
  mirror.material.roughness = 0.15;
  shot.gi.reset();
  expect(meanColor(await shot.frames(2))).toEqual([0, 0, 0]);
});

test('an exact checker is sharp in a mirror, where a baked one is grey', async () => {
  const pattern = T.checker(T.uv().mul(500));
  const wall = (graph) =>
    panel(
      [500, 500],
      [0, 0, 1],
      [0, 0, 0],
      nodes({ colorNode: T.vec3(0), emissiveNode: T.vec3(pattern, T.checker(T.positionWorld.xy), 0) }, { graph }),
    );
  const camera = cameraAt([0, 0, 0], [0, 0, -1], 30);
  const options = { ...FEW_PROBES, reflectionBudget: 1 };
  const mirror = panel([4, 4], [0, 0, -1], [0, 0, 0], metal());
  const truth = await (await light(sceneOf(wall('auto')), cameraAt([0, 0, -2], [0, 0, 1], 30), options)).frames(1);
  const flipped = truth.data.map((_, i) => truth.data[i + 3 * (31 - 2 * (Math.floor(i / 3) % 32))]);
  const errorOf = async (shot) => imageError(await shot.frames(3), { ...truth, data: flipped }, 1);

  const shown = wall('exact');
  const shot = await light(sceneOf(mirror, shown), camera, options);
  expect(await errorOf(shot), 'exact').toBeLessThan(0.1);
  shown.material = wall('baked').material;
  expect(await errorOf(shot), 'baked').toBeGreaterThan(0.5);
  shown.material = wall('exact').material;
  await untilBuilt(shot);
  shot.gi.reset();
  expect(await errorOf(shot), 'added later').toBeLessThan(0.1);
});
