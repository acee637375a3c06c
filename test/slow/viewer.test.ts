// The built viewer, as `rtgi view` serves it.
import { mkdirSync, readFileSync } from 'node:fs';
import { NodeIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS, KHRMaterialsPBRSpecularGlossiness } from '@gltf-transform/extensions';
import { BoxGeometry } from 'three';
import { expect, test } from 'vitest';
import { DEBUG_VIEWS } from '../../src/index.js';
import { readViewFile } from '../../src/node/view-file.js';
import { CHEAP, openChromium, pictureOf } from '../browser/chromium.js';
import { placeOf, room } from '../browser/room.js';
import { startCli } from '../support/cli.js';
import { colorAt, largestDifference, quadrantsOf, readPng } from '../support/images.js';
import {
  addMesh,
  addMove,
  emptyModel,
  hdrFile,
  lastNode,
  poster,
  quadrantImage,
  scratchFolder,
} from '../support/models.js';
import { radianceFile } from '../support/skies.js';
import { startViewer } from '../support/viewer.js';

const openPage = await openChromium();
const { at, save } = scratchFolder();
const io = new NodeIO().registerExtensions(ALL_EXTENSIONS);
const MARKUP = '<img src=x onerror=alert(1)>';
const ROOM = at(`${MARKUP}.glb`);
await io.write(ROOM, room());

const query = (options) =>
  `?${new URLSearchParams(Object.entries(options).map(([name, value]) => [name, String(value)]))}`;

async function open(args, options = {}, size = { width: 128, height: 96 }) {
  const address = (await startViewer(args)) + query({ ...CHEAP, resolution: 0.5, ...options });
  const { page, until } = await openPage(address, size);
  const control = (label) => page.locator('.lil-controller', { has: page.getByText(label, { exact: true }) });
  // A window large enough for the panel would take SwiftShader longer to show than the picture takes to draw.
  const press = (label) =>
    control(label).locator('button, input').or(page.locator('footer').getByText(label)).dispatchEvent('click');
  return {
    page,
    control,
    press,
    pick: (label, option) => control(label).locator('select').selectOption({ label: option }, { force: true }),
    type: (label, value) =>
      control(label)
        .locator('input')
        .evaluate((input, text) => Object.assign(input, { value: text }).dispatchEvent(new Event('input')), `${value}`),
    see: (check) => until(async () => check(await pictureOf(page))),
    until,
    download: async (label) => {
      const [file] = await Promise.all([page.waitForEvent('download'), press(label)]);
      return file.path();
    },
  };
}

/** Under the slab only bounces arrive, most of them from the red wall. */
function hasShadow(picture) {
  const [red, green] = colorAt(picture, ...placeOf(-0.9, 0, -0.1), picture.width >> 6);
  expect(green).toBeLessThan(0.6 * colorAt(picture, ...placeOf(0.9, 0, -0.1))[1]);
  expect(red).toBeGreaterThan(1.2 * green);
}

function isPlain(picture) {
  const [red, green] = colorAt(picture, ...placeOf(-0.9, 0, -0.1));
  expect(green).toBeGreaterThan(Math.max(60, 0.98 * red));
}

test('a model is lit, compared, inspected and walked through', async () => {
  const { page, control, pick, press, see, until, download } = await open([ROOM]);
  await see(hasShadow);
  expect(await page.locator('#title').textContent()).toBe(`${MARKUP}.glb`);
  expect(await page.locator('#status').isHidden()).toBe(true);

  await press('Before / after');
  await see(isPlain);
  // In so small a window the buttons cover the line.
  await page.addStyleTag({ content: 'footer { display: none }' });
  await page.mouse.move(64, 8);
  await page.mouse.down();
  await page.mouse.move(4, 8);
  await page.mouse.up();
  await see(hasShadow);
  await press('Before / after');
  expect(await page.locator('#split').isHidden()).toBe(true);
  expect(await page.locator('#frame-time').textContent()).toMatch(/^\d+\.\d ms a frame/);

  expect(await control('Show').locator('option').allTextContents()).toEqual(['picture', ...DEBUG_VIEWS]);
  await pick('Show', 'albedo');
  // 0.7 in sRGB: it is neither exposed nor tone mapped.
  await see((picture) => expect(Math.abs(colorAt(picture, ...placeOf(-0.9, 0, -0.1))[1] - 218)).toBeLessThan(3));
  await pick('Show', 'picture');

  await press('Pass times');
  await until(async () => expect(await page.locator('#chart').textContent()).toMatch(/ms of lighting.*diffuse/));
  await press('Pass times');

  await pick('Movement', 'walk');
  await page.keyboard.down('w');
  await until(async () =>
    expect(JSON.parse(readFileSync(await download('Save the view file'), 'utf8')).camera.position[2]).toBeLessThan(2.6),
  );
  await page.keyboard.up('w');
  const view = await readViewFile(save('saved.json', readFileSync(await download('Save the view file'))));
  expect(view.models).toEqual([{ src: ROOM }]);
  expect(view.camera.position[1]).toBeCloseTo(1.2);
  expect(view.camera.fov).toBeCloseTo(60);
});

// The path tracer has a tenth of the shaders to compile, and its frames are far cheaper here.
test('files are dropped in, and bad ones change nothing', async () => {
  const { page, pick, press, type, see, until, control } = await open([ROOM], { reference: true });
  async function drop(name, bytes) {
    const dataTransfer = await page.evaluateHandle(
      ([fileName, numbers]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(numbers)], fileName));
        return transfer;
      },
      [name, [...bytes]],
    );
    await page.locator('body').dispatchEvent('drop', { dataTransfer });
  }
  const says = (words) => until(async () => expect(await page.locator('#messages').textContent()).toContain(words));
  await see(hasShadow);

  mkdirSync(at('poster'));
  await io.write(at('poster/é poster.gltf'), poster(await quadrantImage().png().toBuffer()));
  await drop('poster.gltf', readFileSync(at('poster/é poster.gltf')));
  await says('did not come with the model');
  await drop(`${MARKUP}.glb`, Buffer.from('not a model'));
  await says(`${MARKUP}.glb: `);
  await see(hasShadow);

  await page.locator('#pick-folder').setInputFiles(at('poster'));
  await see((picture) => {
    const brightest = quadrantsOf(picture).map((color) => color.indexOf(Math.max(...color)));
    expect(brightest.slice(0, 3)).toEqual([0, 1, 2]);
  });
  expect(await page.locator('#messages').textContent()).toBe('');

  const model = emptyModel();
  addMesh(
    model,
    new BoxGeometry(),
    model.createMaterial().setBaseColorFactor([0.8, 0.02, 0.02, 1]).setMetallicFactor(0),
  );
  const buffer = model.getRoot().listBuffers()[0];
  const accessor = (kind, values) =>
    model.createAccessor().setType(kind).setArray(new Float32Array(values)).setBuffer(buffer);
  for (const [name, height] of [
    ['rest', 0],
    [MARKUP, 50],
  ]) {
    const sampler = model
      .createAnimationSampler()
      .setInput(accessor('SCALAR', [0, 1]))
      .setOutput(accessor('VEC3', [0, 0, 0, 0, height, 0]));
    const channel = model
      .createAnimationChannel()
      .setSampler(sampler)
      .setTargetPath('translation')
      .setTargetNode(model.getRoot().listNodes()[0]);
    model.createAnimation(name).addSampler(sampler).addChannel(channel);
  }
  await drop('box.glb', await io.writeBinary(model));
  const redness = (picture) => colorAt(picture, 0.5, 0.5, 1).reduce((r, g, i) => (i === 1 ? r / g : r));
  await see((picture) => expect(redness(picture)).toBeGreaterThan(2));
  await pick('Animation', `2. ${MARKUP}`);
  await see((picture) => expect(redness(picture)).toBeLessThan(1.3));
  await pick('Animation', '1. rest');
  await press('Play');
  expect(await page.locator('img').count()).toBe(0);

  const floorOf = (picture) => colorAt(picture, 0.1, 0.6, 8);
  const warmth = (picture) => floorOf(picture)[0] / floorOf(picture)[2];
  await type('Time of day', 1);
  await see((picture) => expect(warmth(picture), 'moonlight').toBeLessThan(0.8));
  await type('Time of day', 12);
  await see((picture) => expect(warmth(picture), 'noon').toBeGreaterThan(0.95));

  await drop('green.HDR', hdrFile([10, 128, 10, 129], [10, 128, 10, 129]));
  await see((picture) => expect(floorOf(picture)[1]).toBeGreaterThan(2 * floorOf(picture)[0]));
  expect(await control('Time of day').getAttribute('style')).toContain('display: none');
});

/** The boxes of all that is shown and matches `selector`, which must lie in the window with none of their text cut off. */
async function boxesOf(page, selector) {
  const boxes = await page.locator(selector).evaluateAll((elements) =>
    elements
      .filter((element) => element.checkVisibility())
      .map((element) => {
        const { left, top, right, bottom } = element.getBoundingClientRect();
        const isCut = element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1;
        const isInside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
        return { text: element.textContent, top, bottom, isWhole: isInside && !isCut };
      }),
  );
  expect(boxes.filter(({ isWhole }) => !isWhole)).toEqual([]);
  return boxes;
}

test('the path tracer is compared with itself, a still is saved, and the controls fit a laptop and a phone', async () => {
  const { page, pick, press, type, see, until, download } = await open([ROOM], { reference: true, resolution: 0.25 });
  await pick('Compare with', 'path tracer');
  await see(hasShadow);
  await press('Before / after');

  await pick('Finish', 'best');
  await press('Save a still');
  await press('Cancel the still');
  await page.getByText('Save a still').waitFor();
  await pick('Finish', 'good');
  const still = await readPng(await download('Save a still'));
  expect([still.width, still.height]).toEqual([32, 24]);
  hasShadow(still);
  // The back wall is smooth: one sample a pixel would not be.
  const wall = [0.62, 0.65, 0.68].map((u) => colorAt(still, u, 0.55)[1]);
  expect(Math.abs(wall[0] - 2 * wall[1] + wall[2])).toBeLessThan(5);
  expect(await page.locator('#messages').textContent()).toBe('');

  await type('Resolution', 0.1);
  await page.setViewportSize({ width: 390, height: 720 });
  await until(async () => expect(await page.locator('#hint').textContent()).toContain('pinch'));
  expect(await boxesOf(page, 'footer button, #panel')).toHaveLength(4);
  await press('Settings');
  const [picture, panel] = await boxesOf(page, '#picture, #panel');
  expect(picture.bottom).toBeCloseTo(panel.top, 0);
  expect(picture.bottom).toBeGreaterThan(360);

  await page.setViewportSize({ width: 1280, height: 720 });
  const shown = await boxesOf(
    page,
    'footer button, footer p, .lil-root > .lil-children, .lil-gui:not(.lil-closed, .lil-root) .lil-name',
  );
  expect(shown.map(({ text }) => text)).toEqual(expect.arrayContaining(['Before / after', 'Save a still', 'Floor']));
  expect(shown.filter(({ text }) => /^(Season|Play|Time of day|BVH level)$/.test(text))).toEqual([]);
});

/** Renders a saved view on the command line, at the size of `like`. */
async function renderSaved(view, like, flags) {
  const args = [
    'render',
    save('saved-view.json', view),
    '-o',
    at('saved.png'),
    '--size',
    `${like.width}x${like.height}`,
  ];
  expect(await startCli([...args, ...flags.split(' ')]).done).toMatchObject({ code: 0, stderr: '' });
  return readPng(at('saved.png'));
}

const savedView = async ({ download }) => JSON.parse(readFileSync(await download('Save the view file'), 'utf8'));

/** The mean difference of two pictures' bytes, over the mean of the first's. */
function differenceOf(a, b) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  return sum([...a.data].map((value, i) => Math.abs(value - b.data[i]))) / sum(a.data);
}

/** A specular-glossiness box with a texture, which rises, and a sky with a bright side. */
async function saveProduct() {
  const model = emptyModel();
  const texture = model
    .createTexture()
    .setImage(await quadrantImage().png().toBuffer())
    .setMimeType('image/png');
  const paint = model.createExtension(KHRMaterialsPBRSpecularGlossiness).createPBRSpecularGlossiness();
  paint.setDiffuseTexture(texture).setSpecularFactor([0.1, 0.1, 0.1]).setGlossinessFactor(0.3);
  addMesh(model, new BoxGeometry(), model.createMaterial().setExtension('KHR_materials_pbrSpecularGlossiness', paint));
  addMove(model, lastNode(model), [0, 0.1, 0], [0.4, 0.3, 0]);
  mkdirSync(at('skies'), { recursive: true });
  save(
    'skies/studio.hdr',
    radianceFile((x, y) => (x < 8 && y < 6 ? [900, 700, 400] : [30, 50 + 3 * y, 100]), { width: 32, height: 16 }),
  );
  return save('product.glb', await io.writeBinary(model));
}

test('a view that is saved with an HDR renders as it was seen', async () => {
  const viewer = await open(
    [await saveProduct(), '--env', at('skies/studio.hdr')],
    { resolution: 1 },
    { width: 48, height: 36 },
  );
  const showsBox = (picture) => expect(colorAt(picture, 0.5, 0.5)).not.toEqual(colorAt(picture, 0.1, 0.5));
  await viewer.type('Turn the sky', 120);
  await viewer.type('Sky brightness', 2);
  await viewer.type('Brightness', 0.5);
  await viewer.pick('Look', 'soft (AgX)');
  await viewer.see(showsBox);
  await viewer.press('Play');
  await viewer.page.locator('#status').waitFor({ state: 'hidden' });
  // To converge would take SwiftShader many minutes. The meter comes to rest within these frames.
  const FRAMES = 12;
  for (let frame = 0; frame < FRAMES; frame++) await viewer.page.evaluate(() => new Promise(requestAnimationFrame));
  const [seen, view] = [await pictureOf(viewer.page), await savedView(viewer)];
  await viewer.page.close();

  expect(view).toMatchObject({
    env: 'skies/studio.hdr',
    envRotation: 120,
    envIntensity: 2,
    floor: true,
    toneMapping: 'agx',
  });
  expect(view.time).toBeGreaterThan(0);
  const rendered = await renderSaved(view, seen, `--frames ${FRAMES} --set probeBudget=16 --set probeDensity=1`);
  showsBox(rendered);
  expect(differenceOf(seen, rendered)).toBeLessThan(0.05);
});

test('a view with daylight and a background colour renders as it was seen, and opens again as it was', async () => {
  const options = { reference: true, resolution: 0.25 };
  const viewer = await open([await saveProduct()], options);
  await viewer.see((picture) => expect(new Set(picture.data).size).toBeGreaterThan(50));
  await viewer.press('Play');
  await viewer.pick('Floor', 'shadow only');
  await viewer.type('Time of day', 20);
  await viewer.pick('Background', 'colour');
  await viewer.page.locator('#status').waitFor({ state: 'hidden' });
  await viewer.pick('Finish', 'draft');
  const [still, view] = [await readPng(await viewer.download('Save a still')), await savedView(viewer)];
  await viewer.page.close();
  expect(colorAt(still, 0, 0)).toEqual([255, 255, 255]);
  expect(differenceOf(still, await renderSaved(view, still, '--still --samples 32'))).toBeLessThan(0.01);

  const again = await savedView(await open([at('saved-view.json')], options));
  expect(again).toEqual({ ...view, exposure: expect.closeTo(view.exposure, 6), camera: again.camera });
  expect(largestDifference(again.camera.position, view.camera.position)).toBeLessThan(1e-6);
});

test('with no model it opens the showcase, whose hour can be set', async () => {
  const { page, control, press, type, see } = await open([], { reference: true, resolution: 0.25 });
  await press('Play');
  expect(await page.locator('#title').textContent()).toContain('village');
  expect(await control('Season').evaluate(({ style }) => style.display)).toBe('');
  const skyOf = (picture) => colorAt(picture, 0.5, 0.05, 4);
  await see((picture) => expect(skyOf(picture)[2]).toBeGreaterThan(140));
  await type('Time of day', 0);
  await see((picture) => expect(skyOf(picture)[2]).toBeLessThan(90));
  await page.locator('#status').waitFor({ state: 'hidden' });
});

test('the benchmark page times the passes', async () => {
  const { page, until } = await openPage(`${await startViewer([ROOM])}benchmark.html${query(CHEAP)}`, {
    width: 800,
    height: 600,
  });
  await page.getByLabel('Size').fill('32x24');
  await page.getByLabel('Frames').fill('2');
  await page.getByText('Run', { exact: true }).click();
  await until(async () => expect(await page.locator('#figures').textContent()).toMatch(/Lighting, median\d/));
  const [file] = await Promise.all([page.waitForEvent('download'), page.getByText('Save as JSON').click()]);
  const result = JSON.parse(readFileSync(await file.path(), 'utf8'));
  expect(result).toMatchObject({ size: [32, 24], quality: 'balanced' });
  expect(result.lightingMs).toBeGreaterThan(0);
  expect(await page.locator('#chart i').count()).toBe(result.passes.length);
});

test('without WebGPU it shows the model, and says why it is unlit', async () => {
  const address = await startViewer([ROOM]);
  const { page, until } = await openPage(address, { withoutWebGpu: true });
  await until(async () => isPlain(await pictureOf(page)));
  expect(await page.locator('#unlit:visible').textContent()).toContain('This browser does not have it');
  expect(await page.locator('#save-still, #compare').filter({ visible: true }).count()).toBe(0);
  await page.goto(`${address}benchmark.html`);
  await page.getByText('This page needs WebGPU').waitFor();
});
