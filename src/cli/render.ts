import path from 'node:path';
import { MAX_REFERENCE_SAMPLES, resolveSettings } from '../engine/settings.js';
import type { RTGIOptions, StillOptions } from '../index.js';
import { createRenderer } from '../node/index.js';
import { autoExposure } from '../three/exposure/metering.js';
import { DEFAULT_STILL_SAMPLES } from '../three/stills/options.js';
import { naming } from '../view/file-error.js';
import { lightingOptionsOf } from '../view/stage.js';
import { checkBackground, encoderFor, isLinear } from './images.js';
import { filesToRender } from './inputs.js';
import { checkLimits } from './limits.js';
import { MemoryBudget } from './memory.js';
import { checkOutputs, writeOutput } from './output.js';
import { note } from './report.js';
import { Session, type Drawing } from './session.js';
import { medianStats } from './stats.js';
import { StillSession } from './still-session.js';
import { loadSubject, SHOWCASE, VIEW_FLAGS, type ShowcaseFlags, type Subject, type ViewFlags } from './subject.js';

export interface RenderFlags extends ShowcaseFlags, ViewFlags {
  output: string;
  size?: { width: number; height: number };
  frames?: number;
  quality: RTGIOptions['quality'];
  env?: string;
  exposure?: number;
  reference?: boolean;
  still?: boolean;
  samples?: number;
  denoise: boolean;
  panorama?: boolean;
  aperture?: number;
  focusDistance?: number;
  debug?: RTGIOptions['debug'];
  set?: Record<string, unknown>;
  stats?: string;
  allowOutside?: boolean;
  time?: number;
  sequence?: { first: number; last: number };
  fps?: number;
  realTime?: boolean;
  memory?: number;
}

const PATHS_PER_FRAME = 1_800_000;
const DEFAULTS = { size: { width: 1280, height: 720 }, frames: 128, samples: 1024 };
/** A first try with no GPU should take a minute or two. */
const BUILT_IN_ON_CPU = { size: { width: 640, height: 360 }, frames: 48, samples: 64 };
const DEFAULT_FPS = 30;

/** A picture's mean brightness is steady long before its noise has gone. */
const METERED_FRAMES = 32;
/** The moments that are metered until one is not black, as shares of the animation. */
const METERED_MOMENTS = [0, 1 / 2, 1 / 4, 3 / 4];

/** It does not depend on the range, so that all ranges get the same. */
async function sequenceExposure(session: Drawing, subject: Subject, settling: number): Promise<number> {
  const duration = subject.stage?.animation.duration ?? 0;
  for (const seconds of new Set(METERED_MOMENTS.map((share) => share * duration))) {
    subject.setTime?.(seconds);
    const { data } = await session.settle(Math.min(settling, METERED_FRAMES));
    if (data.some((value) => value > 0)) return autoExposure(data);
  }
  return 1;
}

/** Each picture to write, and the moment that it shows. */
function shotsOf({ output, sequence, time, fps = DEFAULT_FPS }: RenderFlags): { file: string; seconds?: number }[] {
  if (!sequence) return [{ file: output, seconds: time }];
  const ext = path.extname(output);
  return Array.from({ length: sequence.last - sequence.first + 1 }, (_, i) => {
    const frame = sequence.first + i;
    return { file: `${output.slice(0, -ext.length)}.${String(frame).padStart(4, '0')}${ext}`, seconds: frame / fps };
  });
}

const flagOf = (name: string): string => `--${name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

/** With no `--focus-distance`, the lens is focused on the camera's target. */
function stillOptionsOf({ denoise, panorama, aperture, focusDistance }: RenderFlags, { stage }: Subject): StillOptions {
  if (aperture === undefined) return { denoise, panorama };
  focusDistance ??= stage?.rig.target.distanceTo(stage.camera.position);
  if (focusDistance === undefined) throw new Error('--aperture needs --focus-distance for the showcase');
  return { denoise, panorama, depthOfField: { aperture, focusDistance } };
}

async function checkFlags(input: string | undefined, flags: RenderFlags): Promise<void> {
  const firstGiven = (...names: (keyof RenderFlags)[]): string | undefined =>
    names.filter((name) => flags[name] !== undefined).map(flagOf)[0];
  if (flags.samples !== undefined && !flags.reference && !flags.still)
    throw new Error('--samples needs --reference or --still');
  const ofStill = flags.denoise ? firstGiven('panorama', 'aperture', 'focusDistance') : '--no-denoise';
  if (ofStill && !flags.still) throw new Error(`${ofStill} needs --still`);
  if (flags.focusDistance !== undefined && flags.aperture === undefined)
    throw new Error('--focus-distance needs --aperture');
  if (flags.fps !== undefined && !flags.sequence) throw new Error('--fps needs --sequence');
  if (flags.realTime && !flags.sequence) throw new Error('--real-time needs --sequence');
  const ofDisplay = firstGiven('exposure', 'toneMapping');
  if (isLinear(flags.output) && ofDisplay)
    throw new Error(`${ofDisplay} is for a .png, .jpg or .webp: .exr and .pfm are always linear`);
  checkBackground(flags.output, flags.background);
  const ofModels = firstGiven(...VIEW_FLAGS.filter((name) => name !== 'toneMapping'));
  if (ofModels && input === SHOWCASE) throw new Error(`${ofModels} is for a model, not the showcase`);
  const weather = firstGiven('hour', 'cloudiness', 'season');
  if (weather && input !== SHOWCASE) throw new Error(`${weather} is for the input "${SHOWCASE}"`);
  if (flags.env !== undefined && input === SHOWCASE)
    throw new Error('--env is for a model: the showcase has its own sky');
  const outputs = [...shotsOf(flags).map(({ file }) => file), flags.stats];
  const inputs = input === undefined || input === SHOWCASE ? [] : await filesToRender(input);
  await checkOutputs(
    outputs.filter((file) => file !== undefined),
    [...inputs, flags.env].filter((file) => file !== undefined),
  );
}

/** The most samples that a frame of the path tracer can add with no long wait for the GPU, and that divide `samples`. */
function samplesPerFrame(
  samples: number,
  { width, height }: { width: number; height: number },
  wanted?: number,
): number {
  let each = wanted ?? Math.min(MAX_REFERENCE_SAMPLES, Math.ceil(PATHS_PER_FRAME / (width * height)));
  while (samples % each !== 0) each--;
  return each;
}

export async function render(input: string | undefined, flags: RenderFlags): Promise<void> {
  await checkFlags(input, flags);
  const { quality, reference, debug } = flags;
  const options = { quality, reference, debug, timing: flags.stats !== undefined, ...flags.set };
  const settings = resolveSettings(options);
  if (settings.refine) throw new Error('--set refine is for a live picture: use --still');
  if (settings.autoExposure)
    throw new Error('--set autoExposure is for a live picture: with no --exposure, a picture is metered');
  const displayReady = settings.debug !== null;
  const name = input ?? 'the built-in scene';

  const { renderer, adapter, software, dispose } = await createRenderer(flags.size ?? DEFAULTS.size);
  const defaults = software && input === undefined ? BUILT_IN_ON_CPU : DEFAULTS;
  const { width } = defaults.size;
  const { size, frames, samples } = {
    ...defaults,
    ...(flags.still && { samples: Math.min(defaults.samples, DEFAULT_STILL_SAMPLES) }),
    ...(flags.panorama && { size: { width: 2 * width, height: width } }),
    ...flags,
  };
  renderer.setSize(size.width, size.height);
  const memory = new MemoryBudget(flags.memory, software);
  memory.check(size, flags.still ? 'still' : settings.maxPixels);
  const subject = await loadSubject(input, renderer, flags, memory.textureBytes);
  await naming(name, () => {
    checkLimits(subject.scene);
    memory.check(size, flags.still ? 'still' : settings.maxPixels, subject.scene);
  });

  checkBackground(flags.output, subject.settings.background);
  if ((flags.envRotation ?? flags.envIntensity) !== undefined && !subject.stage?.hasEnvironment)
    throw new Error('--env-rotation and --env-intensity need --env, or a view file with an env');

  const shots = shotsOf({ time: subject.settings.time, ...flags });
  const pose = (seconds: number | undefined): void => (seconds === undefined ? undefined : subject.setTime?.(seconds));
  if (shots[0].seconds !== undefined && !subject.setTime) note('warning: nothing in the scene is animated');
  const { toneMapping, background } = subject.settings;
  let exposure = flags.exposure ?? (displayReady ? undefined : subject.settings.exposure);
  const metersStart = flags.sequence && exposure === undefined && !isLinear(flags.output) && !displayReady;
  pose(metersStart ? 0 : shots[0].seconds);

  const referenceSamples = settings.reference
    ? samplesPerFrame(samples, size, flags.set?.referenceSamples as number | undefined)
    : 1;
  const lighting = { ...lightingOptionsOf(subject.settings), ...options, referenceSamples };
  const live = flags.still ? undefined : new Session(renderer, subject, lighting);
  const session = live ?? new StillSession(renderer, subject, lighting, stillOptionsOf(flags, subject));
  await naming(name, () => session.load());
  if (software) console.log(`No GPU: rendering on the CPU, with ${adapter}`);
  const settling = settings.reference || flags.still ? samples / referenceSamples : frames;
  if (metersStart) exposure = await naming(name, () => sequenceExposure(session, subject, settling));

  const isRealTime = flags.realTime && !settings.reference;
  const encode = encoderFor(flags.output, renderer);
  for (const [i, { file, seconds }] of shots.entries()) {
    pose(seconds);
    const image = await naming(name, () =>
      live && isRealTime && i > 0 ? live.step(settling) : session.settle(settling),
    );
    if (!image.data.every(Number.isFinite)) note('warning: some pixels are infinite or not a number');
    await writeOutput(file, await encode(image, { exposure, toneMapping, background, displayReady }));
    console.log(`Wrote ${path.resolve(file)} (${size.width}x${size.height})`);
  }
  if (live && flags.stats !== undefined) {
    const timed = isRealTime ? live.stats.slice(-shots.length) : live.stats;
    await writeOutput(flags.stats, `${JSON.stringify({ adapter, ...medianStats(timed) }, null, 2)}\n`);
  }
  session.dispose();
  await dispose();
}
