import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { brightness, colorSeen, expectNear, meanColor } from '../support/measures.js';
import { box, cameraAt, floor, glowing, matte, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';
import { expectHalfShaded, fromAbove, roof, sunlit } from '../support/sunlit.js';

const { light } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };

test('what a clipping plane cuts away casts no shadow', async () => {
  const clipped = new THREE.ClippingGroup().add(roof());
  clipped.clippingPlanes = [new THREE.Plane(new THREE.Vector3(-1, 0, 0), 0)];
  expectHalfShaded(await (await light(sunlit(clipped), fromAbove(), FEW_PROBES)).frames(4));
});

test('rays see a compressed map, and follow it as it changes', async () => {
  // One block of BC1, all of whose texels take its first colour: 5, 6 and 5 bits.
  const block = Uint16Array.of(0xf800, 0, 0, 0);
  const mipmaps = [{ data: new Uint8Array(block.buffer), width: 4, height: 4 }];
  const map = new THREE.CompressedTexture(mipmaps, 4, 4, THREE.RGBA_S3TC_DXT1_Format);
  map.needsUpdate = true;
  const shot = await light(sceneOf(floor(4, matte(1, { map }))), fromAbove(), FEW_PROBES);
  expectNear(meanColor(await shot.view('traced-albedo')), [1, 0, 0], 0.01);
  block[0] = 0x001f;
  map.needsUpdate = true;
  expectNear(meanColor(await shot.view('traced-albedo')), [0, 0, 1], 0.01);
});

test('an emitter that is kept out of the lighting glows, and lights nothing in any frame', async () => {
  const [material, camera] = [glowing(1000), cameraAt([0, 1, 1.5], [0, 0.2, 0])];
  const shot = await light(sceneOf(floor(), box([0.2, 0.2, 0.2], [0, 0.6, 0], material)), camera, FEW_PROBES);
  const FLOOR = [0, 0.7, 1, 1];
  expect(brightness(await shot.frames(8), FLOOR)).toBeGreaterThan(1);
  material.userData.rtgi = { emitsLight: false };
  await shot.frames(1);
  shot.gi.reset();
  for (let frame = 0; frame < 8; frame++) {
    const image = await shot.frames(1);
    expect(brightness(image, FLOOR)).toBe(0);
    expectNear(colorSeen(image, camera, [0, 0.6, 0.1], 0), 1000, 0.01);
  }
});
