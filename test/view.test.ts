// The server behind `rtgi view`.
import { once } from 'node:events';
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startCli } from './support/cli.js';
import { scratchFolder } from './support/models.js';
import { startViewer } from './support/viewer.js';

const { folder, at, save } = scratchFolder();
mkdirSync(at('house/maps'), { recursive: true });
save('house/house.bin', 'geometry');
save('house/maps/é wood.png', 'wood');
save('house/diary.txt', 'private');
save('outside.bin', 'outside');
symlinkSync(at('outside.bin'), at('house/link.bin'));
const modelWith = (name, ...uris) =>
  save(`house/${name}`, { asset: { version: '2.0' }, buffers: uris.map((uri) => ({ uri })) });
modelWith('house.GLTF', 'house.bin', 'maps/%C3%A9%20wood.png', 'data:;base64,');

/** `fetch` would tidy the path, and refuse the header. */
async function ask(url, path, options = {}) {
  const [response] = await once(request(url, { path, ...options }).end(), 'response');
  return { status: response.statusCode, type: response.headers['content-type'], body: await text(response) };
}

test("it serves the viewer and the model's files on 127.0.0.1, and nothing else", async () => {
  const url = await startViewer(['house/house.GLTF'], { cwd: folder });
  expect(new URL(url).hostname).toBe('127.0.0.1');
  const page = await ask(url, '/?quality=low');
  expect(page).toMatchObject({ status: 200, type: expect.stringContaining('text/html') });
  expect(await ask(url, /src="\.(.*?\.js)"/.exec(page.body)[1])).toMatchObject({ type: 'text/javascript' });

  const list = await ask(url, '/content.json');
  expect(list.body).not.toContain(folder);
  const [{ name, resources }] = JSON.parse(list.body).models;
  expect(name).toBe('house.GLTF');
  const served = await Promise.all(Object.values(resources).map((file) => ask(url, `/${String(file)}`)));
  expect(served.map(({ body }) => body)).toEqual(['geometry', 'wood']);
  expect(served[0].type).toBe('application/octet-stream');

  const others = ['/diary.txt', '/files/diary.txt', '/files/9', '/files/0/../diary.txt', '/assets', '/../index.js'];
  for (const path of [...others, '/%2e%2e/index.js', '/..\\index.js', '/%', '/%00'])
    expect.soft((await ask(url, path)).status, path).toBe(404);
  expect((await ask(url, '/', { method: 'POST' })).status).toBe(405);

  const { port } = new URL(url);
  const statusFor = async (host) => (await ask(url, '/content.json', { headers: { host } })).status;
  expect(await statusFor(`localhost:${port}`)).toBe(200);
  for (const host of [`site.example:${port}`, `localhost.site.example:${port}`, '127.0.0.1.example'])
    expect.soft(await statusFor(host), host).toBe(403);

  const second = await startCli(['view', '--port', port]).done;
  expect(second).toMatchObject({ code: 1, stderr: `rtgi: port ${port}: address already in use\n` });
});

test('a view file brings its models, its camera and its light', async () => {
  const view = { camera: { position: [1, 2, 3], target: [0, 0, 0], fov: 40 }, sky: { color: [1, 1, 1] } };
  save('view.json', { ...view, models: [{ src: 'house\\out.gltf' }] });
  modelWith('out.gltf', '../outside.bin');
  save('sky.hdr', 'sky');
  const url = await startViewer(['view.json', '--allow-outside', '--env', 'sky.hdr'], { cwd: folder });
  const list = JSON.parse((await ask(url, '/content.json')).body);
  expect(list).toMatchObject({ ...view, models: [{ name: 'house/out.gltf' }] });
  expect((await ask(url, `/${list.models[0].resources['../outside.bin']}`)).body).toBe('outside');
  expect((await ask(url, `/${list.environment.url}`)).body).toBe('sky');
});

test('a file that is saved anew is served, and one that is swapped for a link to outside the folder is not', async () => {
  for (const name of ['live/maps', 'elsewhere']) mkdirSync(at(name), { recursive: true });
  for (const name of ['live/a.png', 'live/maps/b.png', 'live/sky.hdr']) save(name, 'first');
  save('elsewhere/b.png', 'private');
  save('live/live.gltf', { asset: { version: '2.0' }, images: [{ uri: 'a.png' }, { uri: 'maps/b.png' }] });
  save('live/view.json', { models: [{ src: 'live.gltf' }], env: 'sky.hdr' });
  const url = await startViewer(['live/view.json'], { cwd: folder });
  const { models, environment } = JSON.parse((await ask(url, '/content.json')).body);
  const files = [...Object.values(models[0].resources), environment.url, models[0].url];
  const served = () => Promise.all(files.map((file) => ask(url, `/${file}`)));

  renameSync(save('live/new.png', 'second'), at('live/a.png'));
  expect((await served()).slice(0, 3).map(({ body }) => body)).toEqual(['second', 'first', 'first']);
  for (const name of ['a.png', 'maps', 'sky.hdr', 'live.gltf']) {
    rmSync(at(`live/${name}`), { recursive: true });
    symlinkSync(at(name === 'maps' ? 'elsewhere' : 'elsewhere/b.png'), at(`live/${name}`));
  }
  expect((await served()).map(({ status }) => status)).toEqual([404, 404, 404, 404]);
});

test.each([
  [modelWith('up.gltf', '../outside.bin'), "../outside.bin: it is outside the model's folder"],
  [modelWith('link.gltf', 'link.bin'), "link.bin: it is outside the model's folder"],
  [modelWith('far.gltf', 'https://site.example/a.bin'), 'URLs are not fetched'],
  [modelWith('lost.gltf', 'lost.bin'), 'lost.bin: no such file'],
  [save('broken.gltf', '{'), 'not valid glTF 2.0'],
  [save('notes.txt', ''), 'not a .glb, .gltf or .json file'],
])('%#: a model that cannot be served gives one line', async (file, cause) => {
  const { code, stderr } = await startCli(['view', file]).done;
  expect(code).toBe(1);
  expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(cause)]);
  expect(stderr).toContain(file);
});
