import { Vector2, type WebGPURenderer } from 'three/webgpu';
import { DamagedBake } from '../bvh/bake/format.js';
import { loadView, type View, type ViewOptions } from '../node/view.js';
import { createShowcase, type ShowcaseState } from '../demo/showcase/showcase.js';
import { animationOf } from './animation.js';
import { builtInView } from '../demo/built-in-scene.js';
import { DAMAGED_INPUT, note } from './report.js';

/** The input that names the showcase. A model's name always has an extension. */
export const SHOWCASE = 'showcase';

export type ShowcaseFlags = Partial<Omit<ShowcaseState, 'seconds'>>;

/** What is rendered. */
export interface Subject extends View {
  /** Poses it, if it has anything that moves. */
  setTime?: (seconds: number) => void;
  /** What it was made to be seen at, if anything. */
  exposure?: number;
}

function showcaseSubject(renderer: WebGPURenderer, { hour, cloudiness, season }: ShowcaseFlags): Subject {
  const { scene, camera, update } = createShowcase();
  const { width, height } = renderer.getSize(new Vector2());
  camera.aspect = width / height;
  camera.updateProjectionMatrix();
  update({ hour, cloudiness, season });
  return { scene, camera, setTime: (seconds) => update({ seconds }), exposure: 1 };
}

function onWarning(message: string, cause?: unknown): void {
  note(`warning: ${message}`);
  if (cause instanceof DamagedBake) process.exitCode = DAMAGED_INPUT;
}

export async function loadSubject(
  input: string | undefined,
  renderer: WebGPURenderer,
  flags: ShowcaseFlags & ViewOptions,
): Promise<Subject> {
  if (input === undefined) return builtInView(renderer, flags.env);
  if (input === SHOWCASE) return showcaseSubject(renderer, flags);
  const view = await loadView(input, renderer, { env: flags.env, allowOutside: flags.allowOutside, onWarning });
  return { ...view, setTime: animationOf(view) };
}
