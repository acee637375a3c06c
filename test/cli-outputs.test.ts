// No output replaces a file that the command reads.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesToRender } from '../src/cli/inputs.js';
import { checkOutputs, writeOutput } from '../src/cli/output.js';
import { startCli } from './support/cli.js';
import { scratchFolder } from './support/models.js';

const { folder, at, save } = scratchFolder();
const read = (name) => fs.readFileSync(at(name), 'utf8');
fs.mkdirSync(at('house/maps'), { recursive: true });
const FILES = ['house/wood.bin', 'house/maps/é wood.png', 'house/shot.0002.png', 'house/wood.gltf.rtgi', 'sky.exr'];
for (const name of FILES) save(name, name);
save('house/wood.gltf', {
  asset: { version: '2.0' },
  buffers: [{ uri: 'wood.bin' }],
  images: [{ uri: 'maps/%C3%A9%20wood.png' }, { uri: '.\\shot.0002.png' }, { uri: 'not-yet.png' }],
});
save('view.json', { models: [{ src: 'house/wood.gltf' }], env: 'sky.exr' });
fs.symlinkSync('house/maps/é wood.png', at('soft.png'));
fs.symlinkSync('soft.png', at('twice.png'));
fs.linkSync(at('house/maps/é wood.png'), at('hard.png'));
fs.symlinkSync('house/maps', at('maps'));
fs.symlinkSync('house/not-yet.png', at('dangling.png'));

describe('an output is refused', () => {
  test.each([
    ...FILES,
    'view.json',
    'house/wood.gltf',
    'soft.png',
    'twice.png',
    'hard.png',
    'dangling.png',
    'maps/é wood.png',
    'maps/../wood.bin',
    'new/../soft.png',
    'new/../hard.png',
    'house/WOOD.BIN',
    'house/maps/e\u0301 wood.png',
  ])('if it is an input: %s', async (name) => {
    const check = checkOutputs([folder + path.sep + name], await filesToRender(at('view.json')));
    await expect(check).rejects.toThrow(/it would overwrite .*, which this command reads/);
  });

  test("if it is one of three's decoders", async () => {
    const decoder = 'node_modules/three/examples/jsm/libs/basis/basis_transcoder.wasm';
    await expect(checkOutputs([decoder], await filesToRender(at('view.json')))).rejects.toThrow(/would overwrite/);
  });

  test.each([
    ['a.png', 'a.png'],
    ['a.png', 'A.PNG'],
    ['house/not-yet.png', 'dangling.png'],
    ['soft.png', 'hard.png'],
    ['a.png/b.png', 'a.png'],
    ['a.png', 'a.png/b.png'],
  ])('if it is another output: %s and %s', async (...names) => {
    await expect(checkOutputs(names.map(at), [])).rejects.toThrow(/it would overwrite/);
  });

  test('if it is a link to itself', async () => {
    fs.symlinkSync('loop.png', at('loop.png'));
    await expect(checkOutputs([at('loop.png')], [])).rejects.toThrow(/loop\.png: too many symbolic links/);
  });

  fs.symlinkSync('house/wood.bin', at('linked.gltf.rtgi'));
  save('linked.gltf', { asset: { version: '2.0' }, buffers: [{ uri: 'house/wood.bin' }] });
  test.each([
    'render house/wood.gltf -o soft.png',
    'render view.json -o house/shot.png --sequence 0:3',
    'render view.json --stats house/wood.bin',
    'render --env sky.exr -o sky.exr',
    'bake linked.gltf',
  ])('by rtgi %s', async (line) => {
    const { code, stderr } = await startCli(line.split(' '), { cwd: folder }).done;
    expect(stderr).toMatch(/^rtgi: .*: it would overwrite .*, which this command reads\n$/);
    expect(code).toBe(1);
    expect(FILES.map(read)).toEqual(FILES);
  });
});

describe('an output is written', () => {
  async function write(name) {
    await checkOutputs([at(name)], await filesToRender(at('view.json')));
    await writeOutput(at(name), 'new');
  }

  test('into a folder that is made for it', async () => {
    await write('out/deep/a.png');
    expect(fs.readdirSync(at('out/deep'))).toEqual(['a.png']);
  });

  test('through a symbolic link, and keeps its mode', async () => {
    fs.chmodSync(save('real.png', 'old'), 0o600);
    const { mode } = fs.statSync(at('real.png'));
    fs.symlinkSync('real.png', at('latest.png'));
    await write('latest.png');
    expect([read('real.png'), fs.readlinkSync(at('latest.png'))]).toEqual(['new', 'real.png']);
    expect(fs.statSync(at('real.png')).mode).toBe(mode);
  });

  test('through a link to a file and a folder that do not exist yet', async () => {
    fs.symlinkSync('later/first.png', at('next.png'));
    await write('next.png');
    expect(read('later/first.png')).toBe('new');
  });

  test('through a hard link', async () => {
    fs.linkSync(save('one.png', 'old'), at('other.png'));
    await write('other.png');
    expect(read('one.png')).toBe('new');
  });
});
