// `gi.render()` does all that `renderer.render` does.
import { DynamicLighting } from 'three/addons/lighting/DynamicLighting.js';
import { LensflareElement, LensflareMesh } from 'three/addons/objects/LensflareMesh.js';
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { RTGI } from '../../../src/index.js';
import { HeadlessCanvas } from '../../../src/node/canvas.js';
import { throwFault } from '../../../src/node/faults.js';
import { createRenderer, deviceOf } from '../../../src/node/renderer.js';
import { brightness, imageError } from '../../support/measures.js';
import { box, floor, matte, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { expectHalfShaded, fromAbove, halfRoofed, roof, sunlit } from '../../support/sunlit.js';

const base = await createRenderer({ width: 1, height: 1 });
afterAll(base.dispose);
const device = deviceOf(base.renderer);
const SIDE = 64;
const DIRECT = { probeDensity: 1, probeBudget: 16, intensity: 0 };
const flat = (...rgba) => textureOf(2, 2, () => rgba);
const basic = (more) => new THREE.MeshBasicMaterial(more);

async function readCanvas(texture) {
  const buffer = device.createBuffer({
    size: 4 * SIDE * SIDE,
    usage: GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ,
  });
  const encoder = device.createCommandEncoder();
  encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * SIDE }, [SIDE, SIDE]);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(GPUMapMode.READ);
  const bytes = new Uint8Array(buffer.getMappedRange()).filter((_, i) => i % 4 < 3);
  return {
    width: SIDE,
    height: SIDE,
    data: Float32Array.from(bytes, (byte) => new THREE.Color(byte / 255, 0, 0).convertSRGBToLinear().r),
  };
}

/** `make(renderer)` gives the scene, and may give the camera and what a frame does round its `draw`. */
async function picture(make, { isPlain = false, parameters = {}, options = {}, logged } = {}) {
  const canvas = new HeadlessCanvas();
  const renderer = Object.assign(new THREE.WebGPURenderer({ canvas, device, ...parameters }), {
    frameAutoUpdate: false,
  });
  await renderer.init();
  renderer.setSize(SIDE, SIDE);
  const { scene, camera = fromAbove(), frame = (draw) => draw() } = make(renderer);
  const gi = isPlain ? undefined : new RTGI(renderer, scene, camera, { ...DIRECT, ...options });
  onTestFinished(() => gi?.dispose());
  const errors = [];
  gi?.addEventListener('error', ({ error }) => errors.push(error.message));
  for (let index = 0; index < 8; index++) {
    renderer.updateFrame(1 / 60);
    frame(() => (gi ? gi.render() : renderer.render(scene, camera)), index);
    await Promise.all([gi?.ready, device.queue.onSubmittedWorkDone()]);
  }
  const image = await readCanvas(canvas.getCurrentTexture());
  if (logged) expect(throwFault).toThrow(logged);
  throwFault();
  return { ...image, errors, gi };
}

async function expectAlike(make, how = {}, errors = []) {
  const [lit, plain] = [await picture(make, how), await picture(make, { ...how, isPlain: true })];
  expect(brightness(plain)).toBeGreaterThan(0.02);
  expect(imageError(lit, plain, 8)).toBeLessThan(0.03);
  expect(lit.errors).toEqual(errors);
}

/** A flat patch that lies on the floor, and so casts no shadow. */
const patch = (material, x = 0) => placed(floor(0.2, material), [x, 0.001, 0]);

describe('a material is drawn', () => {
  test.each(
    Object.entries({
      'with a fragmentNode': () => Object.assign(new THREE.NodeMaterial(), { fragmentNode: T.vec4(1, 0, 0, 1) }),
      'with a transparent fragmentNode': () =>
        new THREE.MeshStandardNodeMaterial({ fragmentNode: T.vec4(1, 0, 0, 0.5), transparent: true }),
      "with a function that has the name of one of the engine's": () =>
        new THREE.MeshLambertNodeMaterial({
          colorNode: T.wgslFn('fn unpackColor(v: f32) -> vec3f { return vec3f(v, 0, 0); }')({ v: T.float(1) }),
        }),
    }),
  )('%s', (_, material) => expectAlike(() => ({ scene: sunlit(patch(material())) })));

  test('in a list that has a hole', () =>
    expectAlike(() => ({
      scene: sunlit(box([0.2, 0.001, 0.2], [0, 0, 0], [undefined, matte(), matte([1, 0, 0]), null])),
    })));

  test('where a stencil mask lets it', () =>
    expectAlike(
      () => {
        const stencil = { stencilWrite: true, stencilRef: 1 };
        const mask = patch(
          basic({ ...stencil, colorWrite: false, depthWrite: false, stencilZPass: THREE.ReplaceStencilOp }),
          0.1,
        );
        const masked = floor(4, matte([1, 0, 0], { ...stencil, stencilFunc: THREE.EqualStencilFunc }));
        masked.userData.rtgi = { castShadows: false };
        return { scene: sunlit(Object.assign(mask, { renderOrder: -1 }), masked.translateY(0.01)) };
      },
      { parameters: { stencil: true } },
    ));

  test('that has all the textures that the device allows, with one warning', async () => {
    const limit = device.limits.maxSampledTexturesPerShaderStage;
    // These need no sampler, of which a device may allow fewer.
    const texel = () =>
      T.textureLoad(
        Object.assign(flat(1 / limit, 0, 0), { magFilter: THREE.NearestFilter, minFilter: THREE.NearestFilter }),
        T.ivec2(0),
      );
    const full = () =>
      new THREE.MeshLambertNodeMaterial({
        name: 'full',
        colorNode: Array.from({ length: limit }, texel).reduce((a, b) => a.add(b)).rgb,
      });
    const traced = { rtgi: { trace: 'never' } };
    await expectAlike(() => ({ scene: sunlit(Object.assign(patch(full()), { userData: traced })) }), {}, [
      expect.stringMatching(`"full" is drawn without ray-traced light.* limit of ${limit}`),
    ]);
  });

  test('as three draws it if the device refuses our shader for it, with one warning', async () => {
    const count = device.limits.maxInterStageShaderVariables;
    const shares = Array.from({ length: count }, (_, i) =>
      T.varying(
        T.uv()
          .x.mul(i, 1e-6)
          .add(1 / count),
      ),
    );
    const colorNode = T.vec3(
      shares.reduce((a, b) => a.add(b)),
      0,
      0,
    );
    const make = () => ({ scene: sunlit(patch(new THREE.MeshBasicNodeMaterial({ name: 'wide', colorNode }))) });
    const lit = await picture(make, { logged: /pipeline creation failed/ });
    expect(imageError(lit, await picture(make, { isPlain: true }), 8)).toBeLessThan(0.03);
    expect(lit.errors).toEqual([expect.stringMatching('"wide" is drawn without ray-traced light.* refused')]);
  });

  test('on instances that have all the vertex buffers that the device allows', () =>
    expectAlike(
      () => {
        const { geometry } = patch();
        const names = Array.from({ length: device.limits.maxVertexBuffers - 4 }, (_, i) => `shade${i}`);
        for (const name of names) geometry.setAttribute(name, new THREE.Float32BufferAttribute(Array(4).fill(0.1), 1));
        const colorNode = T.vec3(
          names.map((name) => T.attribute(name, 'float')).reduce((a, b) => a.add(b)),
          T.uv(),
        );
        const count = device.limits.maxUniformBufferBindingSize / 64 + 1;
        const mesh = new THREE.InstancedMesh(geometry, new THREE.MeshLambertNodeMaterial({ colorNode }), count);
        return { scene: sunlit(Object.assign(mesh, { count: 2 }).translateY(0.01)) };
      },
      { options: { antialias: false } },
    ));
});

describe('the picture goes where three would put it', () => {
  const patched = () => sunlit(patch(matte([1, 0, 0])));
  const overlay = (y) => sceneOf(placed(floor(0.1, basic({ color: 0x0000ff })), [0.1, y, 0]));

  test.each([false, true])('under a HUD, with multisampling %s', (antialias) =>
    expectAlike(
      (renderer) => {
        const [hud, camera] = [overlay(0.3), fromAbove()];
        const frame = (draw) => {
          Object.assign(renderer, { autoClear: false }).clear();
          draw();
          renderer.clearDepth();
          renderer.render(hud, camera);
        };
        return { scene: patched(), frame };
      },
      { parameters: { antialias } },
    ),
  );

  test('over what was drawn before, and in front of what is drawn later behind it', () =>
    expectAlike((renderer) => {
      const [backdrop, behind, camera] = [
        Object.assign(sceneOf(), { background: new THREE.Color(0, 0.5, 0) }),
        overlay(-0.1),
        fromAbove(),
      ];
      const frame = (draw) => {
        Object.assign(renderer, { autoClear: false }).render(backdrop, camera);
        draw();
        renderer.render(behind, camera);
      };
      return { scene: sceneOf(patch(matte([1, 0, 0])), placed(new THREE.DirectionalLight(), [0, 1, 0])), frame };
    }));

  test('into a viewport, within a scissor', () =>
    expectAlike((renderer) => {
      renderer.setViewport(16, 0, 48, 32);
      renderer.setScissor(24, 8, 40, 56);
      renderer.setScissorTest(true);
      return { scene: patched() };
    }));

  test('into a render target, with no tone mapping', () =>
    expectAlike((renderer) => {
      const target = new THREE.RenderTarget(96, 96, { type: THREE.HalfFloatType });
      const quad = new THREE.QuadMesh(
        Object.assign(new THREE.NodeMaterial(), { fragmentNode: T.texture(target.texture) }),
      );
      renderer.toneMapping = THREE.ReinhardToneMapping;
      const frame = (draw) => {
        renderer.setRenderTarget(target);
        draw();
        renderer.setRenderTarget(null);
        quad.render(renderer);
      };
      return { scene: patched(), frame };
    }));

  test.each([true, 'fxaa', false])('twice in one frame, with anti-aliasing %s', (antialias) =>
    expectAlike(
      () => {
        const scene = sunlit();
        const frame = (draw, index) => {
          draw();
          if (index === 7) scene.children[0].material.color.setRGB(0, 0, 1);
          draw();
        };
        return { scene, frame };
      },
      { options: { antialias } },
    ),
  );

  test('for each view of an ArrayCamera, unlit and with one warning', () =>
    expectAlike(
      () => {
        const views = [0, 32].map((x) => Object.assign(fromAbove(), { viewport: new THREE.Vector4(x, 0, 32, SIDE) }));
        for (const view of views) view.updateMatrixWorld();
        return { scene: halfRoofed(), camera: new THREE.ArrayCamera(views) };
      },
      {},
      [expect.stringContaining('ArrayCamera')],
    ));
});

describe('shadows are traced', () => {
  test.each(
    Object.entries({
      'in a BundleGroup that is resized': (renderer) => {
        const scene = halfRoofed();
        scene.add(new THREE.BundleGroup().add(...scene.children.filter(({ isMesh }) => isMesh)));
        return { scene, frame: (draw, index) => (renderer.setSize(index < 3 ? 32 : SIDE, SIDE), draw()) };
      },
      "for a material's own lightsNode": () => {
        const scene = halfRoofed();
        const lightsNode = T.lights([scene.children[1]]);
        scene.children[0].material = new THREE.MeshLambertNodeMaterial({
          color: new THREE.Color(0.5, 0.5, 0.5),
          lightsNode,
        });
        return { scene: scene.add(new THREE.PointLight(0xff0000, 9).translateY(0.5)) };
      },
      'under an overrideMaterial that is set late': () => {
        const scene = sunlit(
          Object.assign(roof().translateX(-1), { material: matte(1, { transmission: 0, wireframe: true }) }),
        );
        return { scene, frame: (draw, index) => (index === 3 && (scene.overrideMaterial = matte()), draw()) };
      },
      'for the sun of DynamicLighting': (renderer) => (
        (renderer.lighting = new DynamicLighting()),
        { scene: halfRoofed() }
      ),
      'for the point lights of DynamicLighting': (renderer) => {
        renderer.lighting = new DynamicLighting();
        return {
          scene: sceneOf(
            floor(),
            roof().translateX(-1),
            placed(new THREE.PointLight(0xffffff, 100 * Math.PI), [0, 10, 0]),
          ),
        };
      },
    }),
  )('%s', async (_, make) => expectHalfShaded(await picture(make, { options: { antialias: false } })));
});

test('DynamicLighting takes more point lights with no new shader', async () => {
  const compile = vi.spyOn(device, 'createRenderPipeline');
  onTestFinished(() => compile.mockRestore());
  await picture((renderer) => {
    const scene = sceneOf(floor(), new THREE.PointLight().translateY(1));
    renderer.lighting = new DynamicLighting();
    const frame = (draw, index) => {
      if (index === 4) compile.mockClear();
      if (index >= 4) scene.add(new THREE.PointLight().translateY(1));
      draw();
    };
    return { scene, frame };
  });
  expect(compile).not.toHaveBeenCalled();
});

test('the callbacks of a mesh and of the scene run once a frame', async () => {
  const counts = [];
  await picture(() => {
    const scene = sunlit(patch(matte(1, { transparent: true })));
    const spies = [scene, ...scene.children.filter(({ isMesh }) => isMesh)].flatMap((object) => [
      (object.onBeforeRender = vi.fn()),
      (object.onAfterRender = vi.fn()),
    ]);
    const frame = (draw) => {
      for (const spy of spies) spy.mockClear();
      draw();
      counts.push(...spies.map(({ mock }) => mock.calls.length));
    };
    return { scene, frame };
  });
  expect(counts).toEqual(Array(48).fill(1));
});

test('a lens flare is drawn', () =>
  expectAlike(() => {
    const flare = new LensflareMesh();
    flare.addElement(new LensflareElement(flat(1, 0, 0), 24));
    return { scene: sunlit(flare.translateY(0.1)) };
  }));

test('a node can ask whether an object is occluded', () =>
  expectAlike(
    (renderer) => {
      const hidden = Object.assign(box([0.1, 0.1, 0.1], [0, -1, 0]), { occlusionTest: true });
      const colorNode = T.uniform(0).onObjectUpdate(() => Number(Boolean(renderer.isOccluded(hidden))));
      return { scene: sunlit(hidden, patch(new THREE.MeshLambertNodeMaterial({ colorNode }))) };
    },
    { options: { antialias: false } },
  ));

test('a see-through material is blended on a device that does not name the core features', async () => {
  const features = new Set([...device.features].filter((name) => name !== 'core-features-and-limits'));
  const spy = vi.spyOn(device, 'features', 'get').mockReturnValue(features);
  onTestFinished(() => spy.mockRestore());
  await expectAlike(() => ({ scene: sunlit(patch(basic({ color: 0xff0000, transparent: true, opacity: 0.5 }))) }), {
    options: { antialias: false },
  });
});
