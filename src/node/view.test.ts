import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { NodeIO } from '@gltf-transform/core';
import {
  ALL_EXTENSIONS,
  EXTMeshoptCompression,
  EXTTextureWebP,
  KHRDracoMeshCompression,
  KHRLightsPunctual,
  KHRMaterialsVariants,
  KHRTextureBasisu,
} from '@gltf-transform/extensions';
import draco from 'draco3dgltf';
import { MeshoptEncoder } from 'meshoptimizer';
import * as ktx from 'three/addons/libs/ktx-parse.module.js';
import { pass, wgslFn } from 'three/tsl';
import { BoxGeometry, PlaneGeometry, Vector3 } from 'three/webgpu';
import { afterAll, describe, expect, test } from 'vitest';
import { colorAt, largestDifference, linearFromByte, quadrantsOf } from '../../test/support/images.js';
import * as models from '../../test/support/models.js';
import { Capture, createRenderer, loadView } from './index.js';

const { renderer, dispose } = await createRenderer({ width: 18, height: 18 });
afterAll(dispose);
const { at, save } = models.scratchFolder();
await MeshoptEncoder.ready;
const io = new NodeIO()
  .registerExtensions(ALL_EXTENSIONS)
  .registerDependencies({ 'draco3d.encoder': await draco.createEncoderModule(), 'meshopt.encoder': MeshoptEncoder });

const png = await models.quadrantImage().png().toBuffer();
const glb = await io.writeBinary(models.poster(png));
const LINEAR_QUADRANTS = models.QUADRANTS.map((color) => color.map(linearFromByte));

async function capture(node) {
  const target = new Capture(renderer, node);
  await target.frame();
  return target.read();
}

async function draw(file: string, options?) {
  const { scene, camera } = await loadView(file, renderer, options);
  return capture(pass(scene, camera));
}

async function saveModel(name: string, document, Extension?) {
  if (Extension) document.createExtension(Extension).setRequired(true);
  await io.write(at(name), document);
  return at(name);
}

/** A .gltf of the poster in a subfolder, with its image at `uri`. */
async function posterNaming(uri: string) {
  mkdirSync(at('sub'), { recursive: true });
  const json = JSON.parse(readFileSync(await saveModel('sub/poster.gltf', models.poster(png)), 'utf8'));
  return save('sub/poster.gltf', { ...json, images: [{ uri }] });
}

function ktx2(vkFormat: number) {
  const levels = [{ levelData: models.QUADRANT_PIXELS, uncompressedByteLength: models.QUADRANT_PIXELS.length }];
  return ktx.write({
    ...ktx.createDefaultContainer(),
    vkFormat,
    pixelWidth: 32,
    pixelHeight: 32,
    levelCount: 1,
    levels,
  });
}

describe('a model is drawn upright and in its own colours', () => {
  const image = models.quadrantImage;
  test.each([
    ['plain.glb', async () => models.poster(png), undefined],
    ['separate files é.gltf', async () => models.poster(png), undefined],
    ['jpeg.glb', async () => models.poster(await image().jpeg({ quality: 100 }).toBuffer(), 'image/jpeg'), undefined],
    ['16-bit.glb', async () => models.poster(await image().toColourspace('rgb16').png().toBuffer()), undefined],
    [
      'webp.glb',
      async () => models.poster(await image().webp({ lossless: true }).toBuffer(), 'image/webp'),
      EXTTextureWebP,
    ],
    ['ktx2.glb', async () => models.poster(ktx2(ktx.VK_FORMAT_R8G8B8A8_SRGB), 'image/ktx2'), KHRTextureBasisu],
    ['draco.glb', async () => models.poster(png), KHRDracoMeshCompression],
    ['meshopt.glb', async () => models.poster(png), EXTMeshoptCompression],
  ])('%s', async (name, make, Extension) => {
    const picture = await draw(await saveModel(name, await make(), Extension));
    expect(largestDifference(quadrantsOf(picture), LINEAR_QUADRANTS)).toBeLessThan(0.02);
  });

  test('a line loop, which WebGPU lacks, is closed', async () => {
    const document = models.emptyModel();
    models.addMesh(document, new PlaneGeometry().setIndex([0, 1, 3, 2]), null).setMode(2);
    const { scene, camera } = await loadView(await saveModel('loop.glb', document), renderer);
    await capture(pass(scene, camera));
    expect([...scene.getObjectByProperty('isLine', true).geometry.index.array]).toEqual([0, 1, 3, 2, 0]);
  });
});

describe('a bare model', () => {
  const lightsOf = ({ scene }) => scene.getObjectsByProperty('isLight', true).map(({ type }) => type);

  test.each([1e-3, 1, 1e4])('of size %d is framed whole, and fills the picture', async (size) => {
    const document = models.emptyModel();
    const box = new BoxGeometry(size, 2 * size, size).translate(50 * size, 0, 0);
    models.addMesh(document, box, null);
    const { camera } = await loadView(await saveModel('box.glb', document), renderer);
    const { position } = box.attributes;
    const corners = Array.from({ length: position.count }, (_, i) =>
      new Vector3().fromBufferAttribute(position, i).project(camera),
    );
    const reach = Math.max(...corners.flatMap(({ x, y }) => [Math.abs(x), Math.abs(y)]));
    expect(reach).toBeGreaterThan(0.8);
    expect(reach).toBeLessThan(1);
    expect(corners.every(({ z }) => Math.abs(z) < 1)).toBe(true);
  });

  test('gets sun and sky only if it has no light and no environment', async () => {
    const [file, env] = [save('UPPER.GLB', glb), save('sky.HDR', models.hdrFile([9, 9, 9, 128], [9, 9, 9, 128]))];
    expect(lightsOf(await loadView(file, renderer))).toEqual(['DirectionalLight', 'AmbientLight']);
    expect(lightsOf(await loadView(file, renderer, { env }))).toEqual([]);
    const lit = models.poster(png);
    const lamp = lit.createExtension(KHRLightsPunctual).createLight().setType('point');
    models.addNode(lit).setExtension('KHR_lights_punctual', lamp);
    expect(lightsOf(await loadView(await saveModel('lit.glb', lit), renderer))).toEqual(['PointLight']);
  });

  test('names an extension that is not drawn', async () => {
    const file = await saveModel('leaf.glb', models.poster(png), KHRMaterialsVariants);
    const warnings = [];
    await loadView(file, renderer, { onWarning: (message) => warnings.push(message) });
    expect(warnings).toEqual([`${file}: the extension KHR_materials_variants is not drawn`]);
  });
});

describe('a view file', () => {
  const camera = { position: [0, 0, 1], target: [0, 0, 0], fov: 90 };

  test('may have a byte-order mark, CRLF and Windows paths', async () => {
    mkdirSync(at('views'));
    save('my poster.glb', glb);
    const text = JSON.stringify({ models: [{ src: '..\\my poster.glb' }], camera }, null, 2).replaceAll('\n', '\r\n');
    const picture = await draw(save('views/view.JSON', `\uFEFF${text}`));
    expect(largestDifference(quadrantsOf(picture), LINEAR_QUADRANTS)).toBeLessThan(0.02);
  });

  test('has its sky replaced by an environment, upright and at any brightness', async () => {
    const view = save('sky.json', { models: [], camera, sky: { color: [0.25, 0.5, 4] } });
    expect(colorAt(await draw(view), 0.5, 0.5)).toEqual([0.25, 0.5, 4]);
    const env = save('sky.hdr', models.hdrFile([255, 0, 0, 128 + 17], [0, 255, 0, 128 + 1]));
    const { scene } = await loadView(view, renderer, { env });
    expect(scene.environmentIntensity * 2 ** 15).toBe(2 ** 17);
    const picture = await draw(view, { env: save('dim.hdr', models.hdrFile([255, 0, 0, 130], [0, 255, 0, 129])) });
    expect(largestDifference(colorAt(picture, 0.5, 0.05), [4, 0, 0])).toBeLessThan(0.1);
    expect(largestDifference(colorAt(picture, 0.5, 0.95), [0, 2, 0])).toBeLessThan(0.1);
  });

  test.each([
    [{ models: [], skye: {} }, /top level: .*"skye"/],
    [{ models: [{ src: 'a.glb', scale: 2 }] }, /models\[0\]: .*"scale"/],
    [{ models: [], camera: { ...camera, fov: '60' } }, /camera\.fov: expected number, received string/],
    [{ models: [], camera: { ...camera, target: camera.position } }, /camera: position and target/],
    [{ models: [], sun: { toward: [0, 0, 0], intensity: 1 } }, /sun\.toward: .*zero/],
    [{ models: [], sky: { color: [1, -1, 1] } }, /sky\.color\[1\]/],
    [{ models: [{ src: 'gone.glb' }] }, /bad\.json: .*gone\.glb: no such file/],
    ['{ "models": [], }', /bad\.json: .*JSON/],
  ])('is refused with the place named: %j', async (content, message) => {
    await expect(loadView(save('bad.json', content), renderer)).rejects.toThrow(message);
  });
});

describe('a broken input is named, with the cause', () => {
  const refuses = (file, message, options?) => expect(loadView(file, renderer, options)).rejects.toThrow(message);

  test('a model', async () => {
    await refuses(save('empty.glb', ''), /empty\.glb: the file is empty/);
    await refuses(save('cut.glb', glb.subarray(0, -20)), /cut\.glb: truncated/);
    await refuses(save('page.gltf', '<html>'), /page\.gltf: not valid glTF/);
    await refuses(save('a.obj', 'v 0 0 0'), /a\.obj: not a \.glb/);
  });

  test('a buffer', async () => {
    const file = await saveModel('short.gltf', models.poster(png));
    save('short.bin', 'four');
    await refuses(file, /short\.gltf: short\.bin: truncated: 4 of/);
  });

  test('a texture', async () => {
    await refuses(await posterNaming('gone.png'), /poster\.gltf: gone\.png: no such file/);
    await refuses(await saveModel('cut.glb', models.poster(png.subarray(0, -40))), /cut\.glb: image poster: /);
  });

  test('compressed data that a worker cannot decode', async () => {
    const basis = models.poster(ktx2(ktx.VK_FORMAT_UNDEFINED), 'image/ktx2');
    await refuses(await saveModel('basis.glb', basis, KHRTextureBasisu), /basis\.glb: .*corrupt Draco or KTX2/);
    const file = await saveModel('squeezed.gltf', models.poster(png), KHRDracoMeshCompression);
    save('squeezed.bin', readFileSync(at('squeezed.bin')).fill(255, 8));
    await refuses(file, /squeezed\.gltf: .*corrupt Draco or KTX2/);
  });

  test('an environment', async () => {
    const model = save('fine.glb', glb);
    const cut = models.hdrFile([1, 1, 1, 128], [1, 1, 1, 128]).subarray(0, -16);
    await refuses(model, /cut\.hdr: truncated or corrupt/, { env: save('cut.hdr', cut) });
    await refuses(model, /text\.exr: it is neither a Radiance/, { env: save('text.exr', 'not an image at all') });
  });

  test('a file outside the folder, unless that is allowed', async () => {
    const outside = save('outside.png', png);
    for (const uri of ['../outside.png', '%2e%2e/outside.png', '..\\outside.png', outside])
      await refuses(await posterNaming(uri), /outside the model's folder/);
    symlinkSync(outside, at('sub/link.png'));
    await refuses(await posterNaming('link.png'), /outside the model's folder/);
    const picture = await draw(await posterNaming('../outside.png'), { allowOutside: true });
    expect(largestDifference(quadrantsOf(picture), LINEAR_QUADRANTS)).toBeLessThan(0.02);
  });

  test('a URL, which is never fetched', async () => {
    let requests = 0;
    const server = createServer((_, response) => response.end(png, () => requests++)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const file = await posterNaming(`http://127.0.0.1:${server.address().port}/a.png`);
    await refuses(file, /a\.png: URLs are not fetched/, { allowOutside: true });
    server.close();
    expect(requests).toBe(0);
  });
});

test('a shader that WebGPU refuses is thrown, not logged', async () => {
  const other = await createRenderer({ width: 1, height: 1 });
  const broken = new Capture(other.renderer, wgslFn('fn broken() -> vec4f { return missing; }')());
  await expect(broken.frame().then(() => broken.read())).rejects.toThrow(/missing|Invalid ShaderModule/);
  // More errors may follow from the first.
  await other.dispose().catch(() => undefined);
});
