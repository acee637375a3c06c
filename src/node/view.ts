import path from 'node:path';
import {
  AmbientLight,
  Color,
  DirectionalLight,
  PerspectiveCamera,
  Scene,
  Vector2,
  type WebGPURenderer,
} from 'three/webgpu';
import { loadEnvironment } from './environment.js';
import { FileError, naming } from './file-error.js';
import { boxesOf, fitCamera, framingCamera, ownCamera, type ViewCamera } from './framing.js';
import { loadModel, type ModelOptions } from './gltf.js';
import { deviceOf } from './renderer.js';
import { readViewFile, type ViewFile } from './view-file.js';

export interface View {
  scene: Scene;
  camera: ViewCamera;
}

export interface ViewOptions extends ModelOptions {
  /** An equirectangular .hdr or .exr, as sky and background. */
  env?: string;
}

/** All of a view but its models. */
export type Setting = Omit<ViewFile, 'models'>;

/** For a model with no lights: a high sun from the front left, some five times as strong as the sky. */
const DAYLIGHT: Setting = {
  sun: { toward: [-0.35, 1, 0.45], color: [1, 0.95, 0.87], intensity: 6 },
  sky: { color: [0.3, 0.4, 0.56] },
};

function addSun(scene: Scene, { toward, color, intensity }: NonNullable<Setting['sun']>): void {
  const sun = new DirectionalLight(new Color(...color), intensity);
  sun.position.set(...toward).normalize();
  scene.add(sun);
}

function addSky(scene: Scene, { color }: NonNullable<Setting['sky']>): void {
  scene.background = new Color(...color);
  // An ambient light's intensity is irradiance, and a uniform radiance gives pi times as much.
  scene.add(new AmbientLight(new Color(...color), Math.PI));
}

function cameraAt({ position, target, fov }: NonNullable<Setting['camera']>): PerspectiveCamera {
  const camera = new PerspectiveCamera(fov);
  camera.position.set(...position);
  camera.lookAt(...target);
  return camera;
}

/** Gives a scene of models its sun, sky and camera. */
export async function stage(scene: Scene, setting: Setting, renderer: WebGPURenderer, env?: string): Promise<View> {
  if (setting.sun) addSun(scene, setting.sun);
  if (env !== undefined) {
    const { texture, intensity } = await loadEnvironment(env, deviceOf(renderer).limits.maxTextureDimension2D);
    scene.environment = scene.background = texture;
    scene.environmentIntensity = scene.backgroundIntensity = intensity;
  } else if (setting.sky) {
    addSky(scene, setting.sky);
  }

  const { width, height } = renderer.getSize(new Vector2());
  const boxes = boxesOf(scene);
  const camera = setting.camera ? cameraAt(setting.camera) : (ownCamera(scene) ?? framingCamera(boxes, width / height));
  fitCamera(camera, boxes, width / height);
  return { scene, camera };
}

/** Loads a view file (.json) or a bare model (.glb, .gltf), with a camera that fits the renderer's size. */
export async function loadView(file: string, renderer: WebGPURenderer, options: ViewOptions = {}): Promise<View> {
  const scene = new Scene();
  const extension = path.extname(file).toLowerCase();
  if (extension === '.json') {
    const view = await readViewFile(file);
    for (const { src } of view.models) scene.add(await naming(file, () => loadModel(src, renderer, options)));
    return stage(scene, view, renderer, options.env);
  }
  if (extension !== '.glb' && extension !== '.gltf') throw new FileError(`${file}: not a .glb, .gltf or .json file`);
  scene.add(await loadModel(file, renderer, options));
  const lit = options.env !== undefined || scene.getObjectByProperty('isLight', true);
  return stage(scene, lit ? {} : DAYLIGHT, renderer, options.env);
}
