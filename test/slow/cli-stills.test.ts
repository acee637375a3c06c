// `rtgi render --still`, and the flags for product shots.
import { existsSync } from 'node:fs';
import { KHRMaterialsSpecular } from '@gltf-transform/extensions';
import sharp from 'sharp';
import { BoxGeometry } from 'three';
import { expect, test } from 'vitest';
import { startCli } from '../support/cli.js';
import { colorAt, largestDifference, readPfm } from '../support/images.js';
import { addMesh, addMove, addNode, emptyModel, lastNode, matte, scratchFolder } from '../support/models.js';
import { radianceFile } from '../support/skies.js';
import { io } from '../support/views.js';

const { folder, at, save } = scratchFolder();
const rtgi = (line) =>
  startCli(['render', ...line.split(' ').map((word) => word.replace('_', ' '))], { cwd: folder }).done;
const render = async (line) => expect(await rtgi(line)).toMatchObject({ code: 0, stderr: '' });

// A glowing red cube that slides out of sight. The first camera looks away, and the second at it.
const model = emptyModel();
const noReflection = model.createExtension(KHRMaterialsSpecular).createSpecular().setSpecularFactor(0);
const glow = matte(model, [0, 0, 0]).setEmissiveFactor([1, 0, 0]).setExtension('KHR_materials_specular', noReflection);
addMesh(model, new BoxGeometry(), glow);
addMove(model, lastNode(model), [0, 0, 0], [40, 0, 0]);
for (const [name, z] of [
  ['Away', -4],
  ['Hero shot', 4],
]) {
  const lens = model.createCamera().setYFov(0.7).setZNear(0.1).setZFar(50);
  addNode(model).setName(name).setTranslation([0, 0.6, z]).setCamera(lens);
}
save('cube.glb', await io.writeBinary(model));
save(
  'white.hdr',
  radianceFile(() => [1, 1, 1]),
);
save(
  'halves.hdr',
  radianceFile((x) => (x < 16 ? [1, 0.25, 0.25] : [0.25, 0.25, 1]), { width: 32, height: 16 }),
);

test('a product is cut out with its shadow, as a WebP', async () => {
  await render(
    'cube.glb --still --samples 16 --size 32x32 -o cube.webp --env white.hdr --camera Hero_shot --background transparent --floor shadow --exposure 0.2 --tone-mapping linear',
  );
  const { data, info } = await sharp(at('cube.webp')).raw().toBuffer({ resolveWithObject: true });
  const rgbaAt = (x, y) => [...data.subarray(4 * (32 * y + x), 4 * (32 * y + x + 1))];
  expect([info.channels, (await sharp(at('cube.webp')).metadata()).format]).toEqual([4, 'webp']);
  // 0.2 is 124 in sRGB.
  expect(largestDifference(rgbaAt(16, 23), [124, 0, 0, 255])).toBeLessThan(10);
  expect(rgbaAt(16, 2)[3], 'the sky').toBe(0);
  expect(rgbaAt(16, 30)[3], 'the floor by the cube').toSatisfy((alpha) => alpha > 40 && alpha < 200);
  expect(rgbaAt(0, 19)[3], 'the floor far off').toBeLessThan(8);
});

test('a sequence of stills is written as JPEGs on a colour', async () => {
  save('view.json', { models: [{ src: 'cube.glb' }], camera: 'Hero shot', background: 'transparent', exposure: 0.2 });
  await render(
    'view.json --still --samples 4 --size 16x16 --sequence 0:1 --fps 1 -o cube.jpg --background #20c060 --tone-mapping linear',
  );
  for (const [frame, color] of [
    [124, 0, 0],
    [0x20, 0xc0, 0x60],
  ].entries()) {
    const picture = sharp(at(`cube.000${frame}.jpg`));
    expect((await picture.metadata()).format).toBe('jpeg');
    const image = { width: 16, height: 16, data: await picture.raw().toBuffer() };
    expect(largestDifference(colorAt(image, 0.5, 0.7), color)).toBeLessThan(12);
  }
});

test('a panorama shows the sky turned and scaled, far past half floats', async () => {
  await render(
    'cube.glb --still --samples 1 --panorama --size 32x16 -o around.pfm --env halves.hdr --env-rotation 90 --env-intensity 1e6',
  );
  // Unturned, red is toward -Z, where the camera looks. A quarter turn anticlockwise puts it on the left.
  const [left, right] = [0.25, 0.75].map((u) => colorAt(readPfm(at('around.pfm')), u, 0.3).map((value) => value / 1e6));
  expect(largestDifference([...left, ...right], [1, 0.25, 0.25, 0.25, 0.25, 1])).toBeLessThan(0.03);
});

test.each([
  ['--panorama', /--panorama needs --still/],
  ['--still --focus-distance 2', /--focus-distance needs --aperture/],
  ['--still --samples 70000 --size 8x8', /"samples".*1 to 65536/],
  ['--background transparent -o no.jpg', /no\.jpg: a JPEG cannot be transparent/],
  ['--background red', /--background.*#rrggbb/],
  ['--tone-mapping agx -o no.exr', /--tone-mapping is for a \.png/],
  ['--env-rotation 10', /--env-rotation.*need --env/],
  ['--camera Hero', /cube\.glb: camera: there is no camera "Hero" among \["Away","Hero shot"\]/],
])('%s is refused', async (flags, message) => {
  expect(await rtgi(`cube.glb ${flags}`)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(['render.png', 'no.jpg', 'no.exr'].filter((name) => existsSync(at(name)))).toEqual([]);
});
