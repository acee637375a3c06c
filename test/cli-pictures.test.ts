// Views that only the whole command gets right or wrong.
import { KHRLightsPunctual } from '@gltf-transform/extensions';
import sharp from 'sharp';
import { BoxGeometry, PlaneGeometry } from 'three';
import { expect, test } from 'vitest';
import { startCli } from './support/cli.js';
import { colorAt, largestDifference, readPfm } from './support/images.js';
import { addMesh, addMove, addNode, emptyModel, lastNode, manyMaps, matte, scratchFolder } from './support/models.js';
import { radianceFile } from './support/skies.js';
import { io } from './support/views.js';

const { folder, at, save } = scratchFolder();
const camera = { position: [0, 0, 3], target: [0, 0, 0], fov: 30 };
save(
  'white.hdr',
  radianceFile(() => [1, 1, 1]),
);

async function render(model, keys, flags) {
  save('model.glb', await io.writeBinary(model));
  save('view.json', { models: [{ src: 'model.glb' }], camera, ...keys });
  const line = `render view.json --size 16x16 --set probeBudget=16 --set probeDensity=1 ${flags}`;
  expect(await startCli(line.split(' '), { cwd: folder }).done).toMatchObject({ code: 0, stderr: '' });
}

test('lamps that go far past 65,504 give their radiance, in the frame in which they come near', async () => {
  const [LAMPS, CANDELA, ALBEDO] = [40, 54_351, 0.5];
  const model = emptyModel();
  addMesh(model, new PlaneGeometry(4, 4), matte(model, [ALBEDO, ALBEDO, ALBEDO]));
  const light = model.createExtension(KHRLightsPunctual).createLight().setType('point').setIntensity(CANDELA);
  const chandelier = addNode(model);
  for (let i = 0; i < LAMPS; i++) chandelier.addChild(model.createNode().setExtension('KHR_lights_punctual', light));
  addMove(model, chandelier, [0, 0, 1001], [0, 0, -999]);
  await render(
    model,
    { camera: { ...camera, fov: 2 } },
    '--frames 2 --sequence 0:1 --real-time --fps 1 -o new/lamp.pfm',
  );
  for (const [frame, distance] of [1001, 1].entries()) {
    const [red] = colorAt(readPfm(at(`new/lamp.000${frame}.pfm`)), 0.5, 0.5, 2);
    expect(red / ((LAMPS * CANDELA * ALBEDO) / Math.PI / distance ** 2)).toBeCloseTo(1, 1);
  }
});

test('a frame of a sequence has the bounce light of its own time, even in a very faint scene', async () => {
  // A spot light rises through the floor and shines down on it. The wall gets only what the floor reflects.
  const model = emptyModel();
  addMesh(model, new PlaneGeometry(8, 8).rotateX(-Math.PI / 2).translate(0, -1, 0), matte(model, [0.8, 0.8, 0.8]));
  addMesh(model, new PlaneGeometry(4, 2), matte(model, [0.8, 0.8, 0.8]));
  const light = model.createExtension(KHRLightsPunctual).createLight().setType('spot');
  const lamp = addNode(model).setRotation([-Math.SQRT1_2, 0, 0, Math.SQRT1_2]);
  addMove(model, lamp.setExtension('KHR_lights_punctual', light), [0, -2, 1], [0, 2, 1]);
  const keys = { camera: { ...camera, fov: 10 } };
  const wallIn = (name) => colorAt(readPfm(at(name)), 0.5, 0.5, 30)[0];
  await render(model, keys, '--size 64x64 --frames 4 --time 1 -o still.pfm');
  // A power of two rounds nothing, so both pictures have nearly the same noise.
  const FAINT = 2 ** -14;
  light.setIntensity(FAINT);
  await render(model, keys, '--size 64x64 --frames 4 --sequence 0:1 --fps 1 -o wall.pfm');
  expect(wallIn('wall.0000.pfm')).toBe(0);
  expect(wallIn('wall.0001.pfm') / wallIn('still.pfm') / FAINT).toBeCloseTo(1, 2);
});

const rgbaAt = async (name, ...pixels) => {
  const data = await sharp(at(name)).ensureAlpha().raw().toBuffer();
  return pixels.map(([x, y]) => [...data.subarray(4 * (16 * y + x)).subarray(0, 4)]);
};

test('fourteen maps under an environment are lit, in front of a transparent background', async () => {
  const keys = {
    camera: { ...camera, fov: 70 },
    env: 'white.hdr',
    background: 'transparent',
    exposure: 0.2,
    toneMapping: 'linear',
  };
  await render(await manyMaps(14), keys, '--frames 2 -o maps.png');
  const [corner, middle] = await rgbaAt('maps.png', [0, 0], [8, 8]);
  expect(corner[3]).toBe(0);
  // A white surface under a white sky gives 1, and 0.2 is 124 in sRGB.
  expect(largestDifference(middle, [124, 124, 124, 255])).toBeLessThan(8);
});

test("the path tracer's picture gets the view's time and background colour", async () => {
  const model = emptyModel();
  addMesh(model, new BoxGeometry(0.5, 0.5, 0.5), matte(model, [0, 0, 0]).setEmissiveFactor([1, 0, 0]));
  addMove(model, lastNode(model).setTranslation([9, 0, 0]), [9, 0, 0], [-9, 0, 0]);
  const keys = { sky: { color: [0, 0, 0.5] }, background: '#20c060', time: 1, exposure: 0.2, toneMapping: 'linear' };
  await render(model, keys, '--reference --samples 8 -o colour.png');
  const [corner, [red, green]] = await rgbaAt('colour.png', [0, 0], [8, 8]);
  expect(corner).toEqual([0x20, 0xc0, 0x60, 255]);
  expect([red, green]).toEqual([124, 0]);
});

test('a sequence that starts black is exposed for what comes into view', async () => {
  const model = emptyModel();
  addMesh(model, new BoxGeometry(), matte(model, [0, 0, 0]).setEmissiveFactor([0.01, 0.01, 0.01]));
  addMove(model, lastNode(model), [9, 0, 0], [-9, 0, 0]);
  await render(model, { toneMapping: 'linear' }, '--reference --samples 1 --sequence 1:1 --fps 1 -o enter.png');
  // The meter puts it at 0.24, which is 134 in sRGB.
  expect(await rgbaAt('enter.0001.png', [8, 8])).toEqual([[134, 134, 134, 255]]);
});
