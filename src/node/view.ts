import { readFile } from 'node:fs/promises';
import { Lighting, Vector2, type Object3D, type Scene, type WebGPURenderer } from 'three/webgpu';
import { backgroundColor } from '../view/display.js';
import { naming } from '../view/file-error.js';
import type { ViewCamera } from '../view/framing.js';
import { LoopedLighting, MAX_UNROLLED_LIGHTS } from '../view/light-loop.js';
import { checkSkyName, decodeEnvironment, type Environment } from '../view/sky/environment.js';
import { Stage } from '../view/stage.js';
import type { ViewFile, ViewSettings } from '../view/view-file.js';
import { readBake, readModels, warningsTo, type LoadOptions, type ModelOptions } from './gltf.js';
import { isViewFile, readViewFile } from './view-file.js';

export interface View {
  scene: Scene;
  camera: ViewCamera;
}

export interface ViewOptions extends ModelOptions {
  /** An equirectangular .hdr or .exr, as sky and background. It replaces a view file's own sky. */
  env?: string;
}

export interface OpenOptions extends ViewOptions, Pick<LoadOptions, 'textureBudgetBytes'> {
  /** These take the place of the view file's keys. */
  overrides?: ViewSettings;
}

/** For a model with no lights: a high sun from the front left, some five times as strong as the sky. */
const DEFAULT_LIGHT: ViewSettings = {
  sun: { toward: [-0.35, 1, 0.45], color: [1, 0.95, 0.87], intensity: 6 },
  sky: { color: [0.3, 0.4, 0.56] },
};

export async function readEnvironment(
  file: string | undefined,
  options: ModelOptions,
): Promise<Environment | undefined> {
  if (file === undefined) return undefined;
  return naming(file, async () => {
    checkSkyName(file);
    return decodeEnvironment(await readFile(file), (message) => warningsTo(options)(`${file}: ${message}`));
  });
}

/** A stage with a camera that fits the renderer's size. */
export function stageFor(
  renderer: WebGPURenderer,
  models: Object3D[],
  settings: ViewSettings,
  environment?: Environment,
): Stage {
  const { width, height } = renderer.getSize(new Vector2());
  const stage = new Stage(models, settings, width / height);
  stage.setSurroundings(settings, environment);
  const hasManyLights = stage.scene.getObjectsByProperty('isLight', true).length > MAX_UNROLLED_LIGHTS;
  if (hasManyLights && renderer.lighting.constructor === Lighting) renderer.lighting = new LoopedLighting();
  return stage;
}

/** Loads a view file or a bare model, in its rest pose. */
export async function openView(
  file: string,
  renderer: WebGPURenderer,
  options: OpenOptions,
): Promise<{ stage: Stage; settings: ViewSettings }> {
  const isBare = !isViewFile(file);
  const view: ViewFile = isBare ? { models: [{ src: file }] } : await readViewFile(file);
  const inView = async <Result>(work: () => Promise<Result> | Result): Promise<Result> =>
    isBare ? work() : naming(file, work);
  const environment =
    (await readEnvironment(options.env, options)) ?? (await inView(() => readEnvironment(view.env, options)));

  const files = view.models.map(({ src }) => src);
  const hasEnvironment = environment !== undefined || view.hour !== undefined;
  const models = await inView(() => readModels(files, renderer, { ...options, hasEnvironment }));
  for (const [i, model] of models.entries()) await readBake(model, files[i], options);

  const isUnlit = isBare && !environment && !models[0].getObjectByProperty('isLight', true);
  const settings = { ...(isUnlit ? DEFAULT_LIGHT : view), ...options.overrides };
  return { stage: await naming(file, () => stageFor(renderer, models, settings, environment)), settings };
}

/** Loads a view file (.json) or a bare model (.glb, .gltf), with a camera that fits the renderer's size. */
export async function loadView(file: string, renderer: WebGPURenderer, options: ViewOptions = {}): Promise<View> {
  const { stage, settings } = await openView(file, renderer, options);
  if (settings.time !== undefined) stage.setTime(settings.time);
  stage.scene.background ??= backgroundColor(settings.background) ?? null;
  return { scene: stage.scene, camera: stage.camera };
}
