import { Vector2, type WebGPURenderer } from 'three/webgpu';
import { DamagedBake } from '../bvh/bake/format.js';
import type { ShowcaseState } from '../../demo/showcase/showcase.js';
import { openView, type View, type ViewOptions } from '../node/view.js';
import { givenIn } from '../util/rules.js';
import type { Stage } from '../view/stage.js';
import type { ViewSettings } from '../view/view-file.js';
import { DAMAGED_INPUT, note } from './report.js';

/** The input that names the showcase. A model's name always has an extension. */
export const SHOWCASE = 'showcase';

export type ShowcaseFlags = Partial<Omit<ShowcaseState, 'seconds'>>;

/** The flags that take the place of a view file's keys of the same name. */
export const VIEW_FLAGS = ['background', 'floor', 'camera', 'envRotation', 'envIntensity', 'toneMapping'] as const;
export type ViewFlags = Pick<ViewSettings, (typeof VIEW_FLAGS)[number]>;

/** What is rendered. */
export interface Subject extends View {
  /** What its view file says of exposure, time and the like. */
  settings: ViewSettings;
  /** Poses it, if it has anything that moves. */
  setTime?: (seconds: number) => void;
  /** Everything but the showcase has one. */
  stage?: Stage;
}

async function showcaseSubject(
  renderer: WebGPURenderer,
  { hour, cloudiness, season, toneMapping }: ShowcaseFlags & ViewFlags,
): Promise<Subject> {
  const { createShowcase } = await import('../../demo/showcase/showcase.js');
  const { scene, camera, update } = createShowcase();
  const { width, height } = renderer.getSize(new Vector2());
  camera.aspect = width / height;
  camera.updateProjectionMatrix();
  update({ hour, cloudiness, season });
  return { scene, camera, setTime: (seconds) => update({ seconds }), settings: { exposure: 1, toneMapping } };
}

function stagedSubject(stage: Stage, settings: ViewSettings): Subject {
  const setTime = stage.animation.clips.length > 0 ? (seconds: number): void => stage.setTime(seconds) : undefined;
  return { scene: stage.scene, camera: stage.camera, settings, setTime, stage };
}

function onWarning(message: string, cause?: unknown): void {
  note(`warning: ${message}`);
  if (cause instanceof DamagedBake) process.exitCode = DAMAGED_INPUT;
}

export async function loadSubject(
  input: string | undefined,
  renderer: WebGPURenderer,
  flags: ShowcaseFlags & ViewFlags & ViewOptions,
  textureBudgetBytes: number,
): Promise<Subject> {
  if (input === SHOWCASE) return showcaseSubject(renderer, flags);
  const overrides = givenIn(Object.fromEntries(VIEW_FLAGS.map((name) => [name, flags[name]]))) as ViewFlags;
  const options = { env: flags.env, allowOutside: flags.allowOutside, onWarning, textureBudgetBytes, overrides };
  if (input === undefined) {
    const { builtInView } = await import('../../demo/built-in-scene.js');
    return stagedSubject(await builtInView(renderer, options), overrides);
  }
  const { stage, settings } = await openView(input, renderer, options);
  return stagedSubject(stage, settings);
}
