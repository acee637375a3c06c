// The RTGI class among an application's other cameras, scenes and effects.
import { bloom } from 'three/addons/tsl/display/BloomNode.js';
import { ao } from 'three/addons/tsl/display/GTAONode.js';
import { mix, pass, reflector, renderOutput, screenUV, vec3, vec4 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { Capture } from '../../src/node/capture.js';
import { brightness, expectNear, meanColor } from '../support/measures.js';
import { box, cameraAt, floor, glowing, matte, panel, placed, sceneOf } from '../support/scenes.js';
import { expectHalfShaded, fromAbove, halfRoofed, LEFT, RIGHT, roof, sunlit } from '../support/sunlit.js';
import { openStudio } from '../support/studio.js';

const { light, renderer } = await openStudio(16);

async function draw(node, frames = 1) {
  const capture = new Capture(renderer, node);
  onTestFinished(() => capture.dispose());
  for (let i = 0; i < frames; i++) await capture.frame();
  return capture.read();
}

const flatCamera = () =>
  placed(new THREE.OrthographicCamera(-0.3, 0.3, 0.3, -0.3, 0.05, 9), [0, 0.9, 0.001], [0, 0, 0]);

test('the pixel ratio may change, and the light has its own cap', async () => {
  onTestFinished(() => renderer.setPixelRatio(1));
  const shot = await light(halfRoofed(), fromAbove(), { maxPixels: 256, antialias: true });
  await shot.frames(2);
  const { memoryBytes } = await shot.gi.stats();
  renderer.setPixelRatio(2);
  const image = await shot.frames(2);
  expect(image.width).toBe(32);
  expectHalfShaded(image);
  expect((await shot.gi.stats()).memoryBytes).toBe(memoryBytes);
});

test('the camera may be switched, to an orthographic one and back', async () => {
  const first = fromAbove();
  const shot = await light(halfRoofed(), first, { antialias: true });
  expectHalfShaded(await shot.frames(2));
  shot.gi.camera = cameraAt([0.7, 0.9, 0.01], [0.7, 0, 0], 30);
  expectNear(brightness(await shot.frames(1), LEFT), 0.5, 0.01);
  shot.gi.camera = flatCamera();
  expectHalfShaded(await shot.frames(4));
  shot.gi.camera = first;
  expectHalfShaded(await shot.frames(1));
  for (const wrong of [new THREE.Camera(), null])
    expect(() => (shot.gi.camera = wrong)).toThrow('needs a PerspectiveCamera or');
  expect(shot.gi.camera).toBe(first);
});

test('the scene may be switched, even while the last one loads', async () => {
  const shot = await light(sunlit(), fromAbove());
  await shot.frames(1);
  shot.gi.scene = sunlit(roof());
  await shot.frames(1);
  shot.gi.scene = halfRoofed();
  await shot.gi.ready;
  expectHalfShaded(await shot.frames(1));
  expect(() => (shot.gi.scene = new THREE.Group())).toThrow('needs a Scene');
});

test('while it is not enabled it traces nothing, and draws what three draws', async () => {
  const [scene, camera] = [halfRoofed(), fromAbove()];
  const shot = await light(scene, camera);
  await shot.frames(1);
  shot.gi.enabled = false;
  expect((await shot.frames(1)).data).toEqual((await draw(pass(scene, camera))).data);
  expect(await shot.gi.stats()).toMatchObject({ rays: 0 });
  expect(shot.gi.converged).toBe(true);
  shot.gi.enabled = true;
  expectHalfShaded(await shot.frames(1));
});

test('`intensity` scales bounce light and leaves direct light alone', async () => {
  const shot = await light(sunlit(new THREE.AmbientLight(0xffffff, Math.PI)), fromAbove(), { intensity: 3 });
  expectNear(brightness(await shot.frames(6)), 0.5 + 3 * 0.5, 0.03);
});

test('each anti-aliasing softens a slanted edge, with either projection', async () => {
  const bright = panel([1, 2], [0.5, 0.1, 0], [0.5, 1, 0], glowing(1)).rotateZ(0.3);
  const shot = await light(sceneOf(bright), fromAbove(), { probeBudget: 16 });
  const greys = ({ data }) => data.filter((value) => value > 0.05 && value < 0.95).length / 3;
  for (const camera of [fromAbove(), flatCamera()]) {
    shot.gi.camera = camera;
    shot.gi.set({ antialias: false });
    const hard = await shot.frames(1);
    expect(greys(hard)).toBe(0);
    for (const antialias of [true, 'fxaa']) {
      shot.gi.set({ antialias });
      const soft = await shot.frames(antialias === true ? 12 : 1);
      // The edge crosses 16 rows, and may soften up to three pixels in each.
      expect.soft(greys(soft), `${antialias}`).toSatisfy((count) => count > 8 && count <= 3 * 16);
      expectNear(brightness(soft), brightness(hard), 0.1, `${antialias}`);
    }
  }
});

test('a camera that is copied from another in every frame is anti-aliased like any other', async () => {
  const scene = sceneOf(panel([1, 2], [0.5, 0.1, 0], [0.5, 1, 0], glowing(1)).rotateZ(0.3));
  const pictureWith = async (move) => {
    const camera = fromAbove();
    const shot = await light(scene, camera, { probeBudget: 16, antialias: true });
    for (let i = 0; i < 6; i++) {
      move(camera);
      await shot.frames(1);
    }
    return (await shot.frames(0)).data;
  };
  expect(await pictureWith((camera) => camera.copy(fromAbove()))).toEqual(await pictureWith(() => {}));
});

test('frames that were drawn without the light leave no trace in the lit ones', async () => {
  const litAfter = async (plainFrames) => {
    const shot = await light(sunlit(roof().rotateY(0.3).translateX(-1)), fromAbove(), { antialias: true });
    shot.gi.enabled = false;
    await shot.frames(plainFrames);
    shot.gi.enabled = true;
    const image = await shot.frames(3);
    expectHalfShaded(image);
    return image.data;
  };
  expect(await litAfter(7)).toEqual(await litAfter(2));
});

test('the G-buffer reads as the materials are, with or without the picture', async () => {
  const material = matte([0.2, 0.4, 0.8], {
    roughness: 0.6,
    metalness: 0.25,
    emissive: 0xff0000,
    emissiveIntensity: 3,
  });
  const camera = cameraAt([0, 1, 1], [0, 0, 0], 20);
  const { gi } = await light(sceneOf(floor(4, material), new THREE.DirectionalLight(0xffffff, 1e4)), camera);
  const read = async (node) => meanColor(await draw(vec4(node, 1)));
  const { normal, baseColor, emission, roughness, metalness, depth, velocity } = gi.gbuffer;
  expectNear(await read(normal), [0, Math.SQRT1_2, Math.SQRT1_2], 0.01, 'normal');
  expectNear(await read(baseColor.sample(screenUV)), [0.2, 0.4, 0.8], 0.01, 'colour');
  expectNear(await read(emission), [3, 0, 0], 0.01, 'emission');
  const middle = new THREE.Vector3().project(camera).z;
  expectNear(await read(vec3(roughness, metalness, depth.r)), [0.6, 0.25, middle], 0.01, 'finish and depth');
  camera.position.x += 0.01;
  const halfWidth = Math.SQRT2 * Math.tan(Math.PI / 18);
  expectNear((await read(velocity.rgb)).slice(0, 2), [-0.01 / halfWidth, 0], 0.05, 'velocity');
});

test("three's own effects run on the picture and the G-buffer", async () => {
  const camera = cameraAt([0, 0.6, 0.6], [0, 0, 0], 40);
  const { gi } = await light(sceneOf(floor(), box([2, 1, 0.1], [0, 0.5, -0.05], glowing(1))), camera, {
    antialias: true,
  });
  const occlusion = await draw(vec4(vec3(ao(gi.gbuffer.depth, gi.gbuffer.normal, camera).getTextureNode().r), 1), 2);
  expect(brightness(occlusion, [0, 0.4, 1, 0.6])).toBeLessThan(0.9 * brightness(occlusion, [0, 0.9, 1, 1]));
  const plain = brightness(await draw(gi.outputNode, 4));
  expect(brightness(await draw(gi.outputNode.add(bloom(gi.outputNode)), 2))).toBeGreaterThan(1.2 * plain);
});

test('a shader may read the picture many times, and in both arms of a branch', async () => {
  const { outputNode } = (await light(halfRoofed(), fromAbove())).gi;
  expectHalfShaded(await draw(renderOutput(outputNode, THREE.NoToneMapping, THREE.LinearSRGBColorSpace), 3));
  expectHalfShaded(await draw(screenUV.y.lessThan(0.5).select(outputNode.max(0), outputNode.min(1)), 1));
});

test('two instances share one pipeline and one camera', async () => {
  const camera = fromAbove();
  const [dark, bright] = await Promise.all(
    [sunlit(roof()), sunlit()].map((s) => light(s, camera, { antialias: true })),
  );
  expectHalfShaded(await draw(mix(dark.gi.outputNode, bright.gi.outputNode, screenUV.x.step(0.5)), 3));
});

test('a minimap gets none of the light, even from the same place', async () => {
  const scene = halfRoofed();
  const { gi } = await light(scene, fromAbove());
  const map = pass(scene, fromAbove());
  const image = await draw(vec4(gi.outputNode.r, map.r, 0, 1), 2);
  expectNear(meanColor(image, LEFT), [0, 0.5, 0], 0.01);
});

test.each([true, false])(
  "a reflector's camera, with bounces %s, gets three's light and leaves ours",
  async (bounces) => {
    // The mirror fills the right of the picture, and shows a floor that is all in our shade.
    const image = reflector({ bounces });
    const mirror = panel(
      [1, 1],
      [0.5, 0.3, -0.2],
      [0.5, 0.3, 1],
      new THREE.MeshBasicNodeMaterial({ colorNode: image }),
    );
    mirror.add(image.target);
    const scene = sunlit(box([9, 0.01, 9], [0, 1, 0], matte(0)), mirror);
    const shot = await light(scene, cameraAt([0, 0.8, 0.5], [0, 0.2, -0.2], 15), { intensity: 0 });
    expectHalfShaded(await shot.frames(3));
  },
);

test("a headset's eyes get none of the light", async () => {
  const shot = await light(halfRoofed(), fromAbove(), { antialias: true });
  await shot.frames(2);
  renderer.xr.isPresenting = true;
  onTestFinished(() => void (renderer.xr.isPresenting = false));
  const image = await shot.frames(1);
  expectNear([brightness(image, LEFT), brightness(image, RIGHT)], 0.5, 0.01);
});
