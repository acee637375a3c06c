import path from 'node:path';
import { RTGI, type RTGIOptions, type RTGIStats } from '../index.js';
import { Capture, createRenderer } from '../node/index.js';
import { resolveSettings } from '../engine/settings.js';
import { encoderFor } from './images.js';
import { naming } from '../node/file-error.js';
import { checkLimits } from './limits.js';
import { filesToRender } from './inputs.js';
import { checkOutputs, writeOutput } from './output.js';
import { startProgress } from './progress.js';
import { note } from './report.js';
import { medianStats } from './stats.js';
import { loadSubject, SHOWCASE, type ShowcaseFlags } from './subject.js';
import { autoExposure } from './tone.js';

export interface RenderFlags extends ShowcaseFlags {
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
  time?: number;
  sequence?: { first: number; last: number };
  fps?: number;
}

const DEFAULTS = { size: { width: 1280, height: 720 }, frames: 128, samples: 1024 };
/** A first try with no GPU should take a minute or two. */
const BUILT_IN_ON_CPU = { size: { width: 640, height: 360 }, frames: 48, samples: 64 };
const DEFAULT_FPS = 30;

/** Enough for a steady median. Reading a frame's times stalls the GPU, so earlier frames are not read. */
const TIMED_FRAMES = 32;
/** A picture's mean brightness is steady long before its noise has gone. */
const METERED_FRAMES = 32;

const isPng = (file: string): boolean => path.extname(file).toLowerCase() === '.png';

/** Each picture to write, and the moment that it shows. */
function shotsOf({ output, sequence, time, fps = DEFAULT_FPS }: RenderFlags): { file: string; seconds?: number }[] {
  if (!sequence) return [{ file: output, seconds: time }];
  const ext = path.extname(output);
  return Array.from({ length: sequence.last - sequence.first + 1 }, (_, i) => {
    const frame = sequence.first + i;
    return { file: `${output.slice(0, -ext.length)}.${String(frame).padStart(4, '0')}${ext}`, seconds: frame / fps };
  });
}

async function checkFlags(input: string | undefined, flags: RenderFlags): Promise<void> {
  if (flags.samples !== undefined && !flags.reference) throw new Error('--samples needs --reference');
  if (flags.fps !== undefined && !flags.sequence) throw new Error('--fps needs --sequence');
  if (flags.exposure !== undefined && !isPng(flags.output))
    throw new Error('--exposure is for a .png: .exr and .pfm are always linear');
  const weather = (['hour', 'cloudiness', 'season'] as const).find((name) => flags[name] !== undefined);
  if (weather && input !== SHOWCASE) throw new Error(`--${weather} is for the input "${SHOWCASE}"`);
  if (flags.env !== undefined && input === SHOWCASE)
    throw new Error('--env is for a model: the showcase has its own sky');
  const outputs = [...shotsOf(flags).map(({ file }) => file), flags.stats];
  const inputs = input === undefined || input === SHOWCASE ? [] : await filesToRender(input);
  await checkOutputs(
    outputs.filter((file) => file !== undefined),
    [...inputs, flags.env].filter((file) => file !== undefined),
  );
}

/** Runs `frames` frames, and returns the statistics of the last few if they are wanted. */
async function runFrames(gi: RTGI, capture: Capture, frames: number, timed: boolean): Promise<RTGIStats[]> {
  const progress = frames > 1 ? startProgress(frames) : undefined;
  const stats: RTGIStats[] = [];
  try {
    for (let frame = 0; frame < frames; frame++) {
      await capture.frame();
      if (timed && frames - frame <= Math.min(TIMED_FRAMES, Math.ceil(frames / 2))) stats.push(await gi.stats());
      progress?.advance();
    }
  } finally {
    progress?.end();
  }
  return stats;
}

export async function render(input: string | undefined, flags: RenderFlags): Promise<void> {
  const encode = encoderFor(flags.output);
  await checkFlags(input, flags);
  const { quality, reference, debug } = flags;
  const timing = flags.stats !== undefined;
  const options = { quality, reference, debug, timing, ...flags.set };
  const settings = resolveSettings(options);
  const displayReady = settings.debug !== null;

  const { renderer, adapter, software, dispose } = await createRenderer(flags.size ?? DEFAULTS.size);
  const { size, frames, samples } = { ...(software && input === undefined ? BUILT_IN_ON_CPU : DEFAULTS), ...flags };
  renderer.setSize(size.width, size.height);
  const subject = await loadSubject(input, renderer, flags);
  const name = input ?? 'the built-in scene';
  await naming(name, () => checkLimits(subject.scene));
  const shots = shotsOf(flags);
  const pose = (seconds: number | undefined): void => (seconds === undefined ? undefined : subject.setTime?.(seconds));
  if (shots[0].seconds !== undefined && !subject.setTime) note('warning: nothing in the scene is animated');

  // Every range of a shot meters its very first frame, so that all get the same exposure.
  let exposure = flags.exposure ?? subject.exposure;
  const metersStart = flags.sequence && exposure === undefined && isPng(flags.output) && !displayReady;
  pose(metersStart ? 0 : shots[0].seconds);
  const gi = new RTGI(renderer, subject.scene, subject.camera, options);
  let fault: Error | undefined;
  gi.addEventListener('error', ({ kind, error }) => {
    const isOverLimit = error instanceof RangeError || error.cause instanceof RangeError;
    if (kind === 'limit' && !isOverLimit) note(`warning: ${error.message}`);
    else fault ??= error;
  });
  const checkLit = (): Promise<void> => naming(name, () => fault && Promise.reject(fault));
  await gi.ready;
  await checkLit();
  if (software) console.log(`No GPU: rendering on the CPU, with ${adapter}`);
  const capture = new Capture(renderer, gi.outputNode);
  const settling = settings.reference ? samples : frames;
  if (metersStart) {
    await runFrames(gi, capture, Math.min(settling, METERED_FRAMES), false);
    exposure = autoExposure((await capture.read()).data);
    gi.reset();
  }

  const stats: RTGIStats[] = [];
  for (const [i, { file, seconds }] of shots.entries()) {
    pose(seconds);
    stats.push(...(await runFrames(gi, capture, i === 0 || settings.reference ? settling : 1, timing)));
    const image = await capture.read();
    await checkLit();
    if (!image.data.every(Number.isFinite)) note('warning: some pixels are infinite or not a number');
    await writeOutput(file, await encode(image, { exposure, displayReady }));
    console.log(`Wrote ${path.resolve(file)} (${size.width}x${size.height})`);
  }
  if (flags.stats !== undefined) {
    const timed = flags.sequence ? stats.slice(-shots.length) : stats;
    await writeOutput(flags.stats, `${JSON.stringify({ adapter, ...medianStats(timed) }, null, 2)}\n`);
  }
  capture.dispose();
  gi.dispose();
  await dispose();
}
