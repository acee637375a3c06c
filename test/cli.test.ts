import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { NodeIO } from '@gltf-transform/core';
import {
  ALL_EXTENSIONS,
  EXTMeshGPUInstancing,
  KHRLightsPunctual,
  KHRMaterialsVariants,
} from '@gltf-transform/extensions';
import { PlaneGeometry } from 'three';
import { describe, expect, test } from 'vitest';
import { startCli } from './support/cli.js';
import { colorAt, largestDifference, quadrantsOf, readPfm, readPng } from './support/images.js';
import { addMesh, emptyModel, poster, quadrantImage, QUADRANTS, scratchFolder } from './support/models.js';

const { folder, at, save } = scratchFolder();
const io = new NodeIO().registerExtensions(ALL_EXTENSIONS);
const rtgi = (line: string, ...more: string[]) => startCli([...line.split(' '), ...more], { cwd: folder }).done;

const png = await quadrantImage().png().toBuffer();
const posterBytes = await io.writeBinary(poster(png));
save('poster.glb', posterBytes);

// A grey floor, seen from above, under a sky and a sun overhead.
const [ALBEDO, SKY, SUN] = [0.5, 1, 2];
const floor = emptyModel();
const grey = floor.createMaterial().setBaseColorFactor([ALBEDO, ALBEDO, ALBEDO, 1]).setMetallicFactor(0);
addMesh(floor, new PlaneGeometry(9, 9).rotateX(-Math.PI / 2), grey);
await io.write(at('floor.glb'), floor);
save('floor.json', {
  models: [{ src: 'floor.glb' }],
  camera: { position: [0, 1, 1], target: [0, 0, 0], fov: 30 },
  sun: { toward: [0, 3, 0], color: [1, 0, 0], intensity: SUN },
  sky: { color: [SKY, SKY, SKY] },
});

describe('rtgi render', () => {
  test('with no model draws the built-in scene, says where, and writes its statistics', async () => {
    const { code, stdout, stderr } = await rtgi('render --size 48x27 --frames 4 --quality low --stats stats.json');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toMatch(/Wrote .*é.*render\.png/);
    const picture = await readPng(at('render.png'));
    expect([picture.width, picture.height]).toEqual([48, 27]);
    const [red, , blue] = colorAt(picture, 0.45, 0.25, 1);
    expect(red, 'the terracotta wall, which only bounce light reaches').toBeGreaterThan(85);
    expect(red).toBeLessThan(145);
    expect(Math.abs(blue / red - 0.2)).toBeLessThan(0.12);

    const stats = JSON.parse(readFileSync(at('stats.json'), 'utf8'));
    expect(stats).toMatchObject({
      adapter: expect.any(String),
      lightingMs: expect.any(Number),
      cpuMs: expect.any(Number),
    });
    expect(stats.passes).toContainEqual({ name: expect.any(String), ms: expect.any(Number) });
    const { probe, diffuse, reflection } = stats.raysByKind;
    expect(stats.rays).toBe(probe + diffuse + reflection);
    expect(diffuse).toSatisfy((rays) => rays > 0 && rays <= 48 * 27);
    expect(stats.memoryBytes).toSatisfy((bytes) => bytes > 2 ** 20 && bytes < 2 ** 28);
  });

  test.each(['--frames 16', '--reference --samples 32'])('%s gives a floor its radiance in a PFM', async (flags) => {
    expect(await rtgi(`render floor.json -o floor.PFM --size 16x16 ${flags}`)).toMatchObject({ code: 0, stderr: '' });
    const lambert = [SKY + SUN / Math.PI, SKY, SKY].map((light) => ALBEDO * light);
    // The rest is the material's specular layer.
    expect(largestDifference(colorAt(readPfm(at('floor.PFM')), 0.5, 0.5, 5), lambert)).toBeLessThan(0.05);
  });

  test('--debug is not tone mapped, and an extension that is not drawn is named', async () => {
    const model = poster(png);
    model.getRoot().listMaterials()[0].setExtension('KHR_materials_unlit', null).setMetallicFactor(0);
    model.createExtension(KHRMaterialsVariants);
    save('my pöster.GLB', await io.writeBinary(model));
    const { code, stderr } = await rtgi('render -o albedo.png --size 16x16 --frames 1 --debug albedo', 'my pöster.GLB');
    expect(stderr).toBe('rtgi: warning: my pöster.GLB: the extension KHR_materials_variants is not drawn\n');
    expect(code).toBe(0);
    expect(largestDifference(quadrantsOf(await readPng(at('albedo.png'))), QUADRANTS)).toBeLessThan(4);
  });

  test('an interrupted render ends, and leaves the old output', async () => {
    save('old.png', 'the old picture');
    const { child, done } = startCli('render poster.glb -o old.png --size 8x8 --frames 1000000'.split(' '), {
      cwd: folder,
    });
    await setTimeout(3000);
    child.kill();
    // The renderer shares the launcher's standard output, so this waits for both.
    expect((await done).code).not.toBe(0);
    expect(readFileSync(at('old.png'), 'utf8')).toBe('the old picture');
  });
});

describe('a failure is one line, and changes no file', () => {
  save('cut.glb', posterBytes.subarray(0, 200));
  save('typo.json', { models: [], camera: { position: [0, 0, 1], target: [0, 0, 0], fow: 50 } });
  save('commas.json', '{\r\n"models": [,],\r\n"sky": {} }');
  save('text.hdr', 'no radiance here');
  save('kept.png', 'the old picture');
  mkdirSync(at('folder.png'));

  test.each([
    ['gone.glb', /gone\.glb: no such file/],
    ['cut.glb -o kept.png', /cut\.glb: truncated/],
    ['typo.json -o new.png', /typo\.json: camera: .*"fow"/],
    ['commas.json', /commas\.json: .*JSON/],
    ['poster.glb --env text.hdr', /text\.hdr: it is neither a Radiance/],
    ['poster.glb --size 9000x9000', /9000x9000.*8192/],
    ['poster.glb --size 8192x8192 --memory 4', /needs about .* for --size 8192x8192, and the limit is 4\.0 GiB/],
    ['floor.json --stats floor.glb.rtgi', /floor\.glb\.rtgi: it would overwrite/],
    ['poster.glb --set nonsense=1', /nonsense/],
    ['-o out.gif', /out\.gif: .*\.png, \.jpg, \.webp, \.exr or \.pfm/],
    ['-o kept.png/out.png', /out\.png: not a directory/],
    ['gone.glb -o new/out.png', /gone\.glb: no such file/],
    ['-o folder.png', /folder\.png: it is not a regular file/],
    ['floor.json --stats floor.glb', /floor\.glb: it would overwrite floor\.glb/],
    ['--size big', /--size.*WIDTHxHEIGHT/],
    ['--frames 0', /--frames.*whole number/],
    ['--samples 4', /--samples needs --reference/],
    ['--real-time', /--real-time needs --sequence/],
    ['--debug everything', /--debug.*albedo/],
    ['--frame 4', /unknown option.*--frames/],
  ])('%s', async (flags, message) => {
    const files = readdirSync(folder);
    const { code, stderr } = await rtgi(`render ${flags}`);
    expect(stderr).toMatch(message);
    expect(stderr).toMatch(/^rtgi: .+\n$/);
    expect(code).toBe(1);
    expect(readdirSync(folder)).toEqual(files);
    expect(readFileSync(at('kept.png'), 'utf8')).toBe('the old picture');
  });

  // Only Linux finds its adapters through Vulkan drivers alone.
  test.runIf(process.platform === 'linux')('with no adapter', async () => {
    const env = { ...process.env, VK_DRIVER_FILES: at('no-driver.json') };
    const { code, stderr } = await startCli(['render', '-o', at('none.png')], { env }).done;
    expect(stderr).toMatch(/^rtgi: no WebGPU adapter.*no-driver\.json\n$/);
    expect(code).toBe(1);
    expect(existsSync(at('none.png'))).toBe(false);
  });
});

test.each([
  [
    '5600000 unique triangles',
    '5592404',
    (model, node) =>
      node
        .getMesh()
        .listPrimitives()[0]
        .getIndices()
        .setArray(new Uint8Array(3 * 5_600_000)),
  ],
  [
    '500001 instances',
    '500000',
    (model, node) => {
      const places = model
        .createAccessor()
        .setType('VEC3')
        .setArray(new Float32Array(3 * 500_001));
      node.setExtension(
        'EXT_mesh_gpu_instancing',
        model.createExtension(EXTMeshGPUInstancing).createInstancedMesh().setAttribute('TRANSLATION', places),
      );
    },
  ],
  [
    '4097 lights',
    '4096',
    (model, node) => {
      const lamp = model.createExtension(KHRLightsPunctual).createLight().setType('point');
      for (let i = 0; i < 4097; i++) node.addChild(model.createNode().setExtension('KHR_lights_punctual', lamp));
    },
  ],
])('a model with %s is refused, with the limit', async (count, limit, grow) => {
  const model = poster(png);
  grow(
    model,
    model
      .getRoot()
      .listNodes()
      .find((node) => node.getMesh()),
  );
  save('huge.glb', await io.writeBinary(model));
  expect(await rtgi('render huge.glb -o huge.png')).toMatchObject({
    code: 1,
    stderr: `rtgi: huge.glb: it has ${count}, and the limit is ${limit}\n`,
  });
  expect(existsSync(at('huge.png'))).toBe(false);
});
