import path from 'node:path';
import { RTGI, type RTGIOptions, type RTGIStats } from '../index.js';
import { Capture, createRenderer, loadView } from '../node/index.js';
import { resolveSettings } from '../settings.js';
import { builtInView } from './built-in-scene.js';
import { encoderFor } from './images.js';
import { checkWritable, writeAtomically } from './output.js';
import { startProgress } from './progress.js';
import { note } from './report.js';
import { medianStats } from './stats.js';

export interface RenderFlags {
  output: string;
  size?: { width: number; height: number };
  frames?: number;
  quality: RTGIOptions['quality'];
  env?: string;
  exposure?: number;
  reference?: boolean;
  samples?: number;
  debug?: RTGIOptions['debug'];
  set?: Record<string, unknown>;
  stats?: string;
  allowOutside?: boolean;
}

const DEFAULTS = { size: { width: 1280, height: 720 }, frames: 128, samples: 1024 };
/** A first try with no GPU should take a minute or two. */
const BUILT_IN_ON_CPU = { size: { width: 640, height: 360 }, frames: 48, samples: 64 };

/** Enough for a steady median. Reading a frame's times stalls the GPU, so earlier frames are not read. */
const TIMED_FRAMES = 32;

async function checkFlags(input: string | undefined, flags: RenderFlags): Promise<void> {
  if (flags.samples !== undefined && !flags.reference) throw new Error('--samples needs --reference');
  if (flags.exposure !== undefined && path.extname(flags.output).toLowerCase() !== '.png')
    throw new Error('--exposure is for a .png: .exr and .pfm are always linear');
  await checkWritable(flags.output, [input, flags.env]);
  if (flags.stats !== undefined) await checkWritable(flags.stats, [input, flags.env, flags.output]);
}

/** Runs `frames` frames, and returns the statistics of the last few if they are wanted. */
async function runFrames(gi: RTGI, capture: Capture, frames: number, timed: boolean): Promise<RTGIStats[]> {
  const progress = startProgress(frames);
  const stats: RTGIStats[] = [];
  try {
    for (let frame = 0; frame < frames; frame++) {
      await capture.frame();
      if (timed && frames - frame <= Math.min(TIMED_FRAMES, Math.ceil(frames / 2))) stats.push(await gi.stats());
      progress.advance();
    }
  } finally {
    progress.end();
  }
  return stats;
}

export async function render(input: string | undefined, flags: RenderFlags): Promise<void> {
  const encode = encoderFor(flags.output);
  await checkFlags(input, flags);
  const { env, allowOutside, quality, reference, debug } = flags;
  const options = { quality, reference, debug, timing: flags.stats !== undefined, ...flags.set };
  const settings = resolveSettings(options);

  const { renderer, adapter, software, dispose } = await createRenderer(flags.size ?? DEFAULTS.size);
  const { size, frames, samples } = { ...(software && input === undefined ? BUILT_IN_ON_CPU : DEFAULTS), ...flags };
  renderer.setSize(size.width, size.height);
  const { scene, camera } = await (input === undefined
    ? builtInView(renderer, env)
    : loadView(input, renderer, { env, allowOutside }));

  const gi = new RTGI(renderer, scene, camera, options);
  await gi.ready;
  if (software) console.log(`No GPU: rendering on the CPU, with ${adapter}`);
  const capture = new Capture(renderer, gi.outputNode);
  const stats = await runFrames(gi, capture, settings.reference ? samples : frames, flags.stats !== undefined);
  const image = await capture.read();
  capture.dispose();
  gi.dispose();
  await dispose();

  if (!image.data.every(Number.isFinite)) note('warning: some pixels are infinite or not a number');
  const bytes = await encode(image, { exposure: flags.exposure, displayReady: settings.debug !== null });
  if (flags.stats !== undefined)
    await writeAtomically(flags.stats, `${JSON.stringify({ adapter, ...medianStats(stats) }, null, 2)}\n`);
  await writeAtomically(flags.output, bytes);
  console.log(`Wrote ${path.resolve(flags.output)} (${size.width}x${size.height})`);
}
