// Renders the manual's pictures: `npx tsx scripts/pictures.ts [FOLDER]`. On the CPU that takes an hour.
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import sharp from 'sharp';
import type { DirectionalLight } from 'three/webgpu';
import { builtInView } from '../demo/built-in-scene.js';
import { encoderFor } from '../src/cli/images.js';
import { autoExposure } from '../src/three/exposure/metering.js';
import { RTGI, type DebugView, type RTGIOptions } from '../src/index.js';
import { Capture, createRenderer, type LinearImage } from '../src/node/index.js';

const [WIDTH, HEIGHT] = [1280, 720];
const SETTLING_FRAMES = 128;
const QUALITY = 84;
/** Those marked true hold light, and are exposed as the picture is. */
const STAGES: Partial<Record<DebugView, boolean>> = {
  albedo: false,
  normal: false,
  steps: false,
  'key-shadows': false,
  probes: true,
  'diffuse-raw': true,
  diffuse: true,
  'reflection-rate': false,
  'reflection-raw': true,
  specular: true,
};

const folder = process.argv[2] ?? 'docs/pictures';
const { renderer, dispose } = await createRenderer({ width: WIDTH, height: HEIGHT });
const { scene, camera } = await builtInView(renderer);
const gi = new RTGI(renderer, scene, camera);
const capture = new Capture(renderer, gi.outputNode);
await gi.ready;

async function draw(frames: number, options: RTGIOptions = {}): Promise<LinearImage> {
  gi.set(options);
  for (let frame = 0; frame < frames; frame++) await capture.frame();
  return capture.read();
}

const encode = encoderFor('picture.png', renderer);
const save = (name: string, picture: ReturnType<typeof sharp>): Promise<unknown> =>
  picture.webp({ quality: QUALITY }).toFile(path.join(folder, `${name}.webp`));

mkdirSync(folder, { recursive: true });
const lit = await draw(SETTLING_FRAMES);
const exposure = autoExposure(lit.data);
for (const [debug, isLight] of Object.entries(STAGES) as [DebugView, boolean][]) {
  const png = await encode(
    await draw(1, { debug }),
    isLight ? { exposure, displayReady: false } : { displayReady: true },
  );
  await save(debug, sharp(png).resize(WIDTH / 2));
}

// three alone gets the shadow map that an application would give it.
gi.enabled = false;
renderer.shadowMap.enabled = true;
scene.traverse((object) => {
  object.castShadow = object.receiveShadow = !('isAmbientLight' in object);
  if (!('isDirectionalLight' in object)) return;
  const { position, shadow } = object as DirectionalLight;
  position.setLength(20);
  shadow.mapSize.setScalar(4096);
  shadow.normalBias = 0.02;
  Object.assign(shadow.camera, { left: -10, right: 10, top: 10, bottom: -10 });
});
const plain = await draw(32, { debug: null });
const [before, after] = await Promise.all([
  encode(plain, { exposure: autoExposure(plain.data), displayReady: false }),
  encode(lit, { exposure, displayReady: false }),
]);
await save('lit', sharp(after).resize(WIDTH / 2));
await save(
  'before-after',
  sharp(before)
    .extend({ right: WIDTH })
    .composite([{ input: Buffer.from(after), left: WIDTH, top: 0 }]),
);

capture.dispose();
gi.dispose();
await dispose();
