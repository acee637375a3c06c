import { Vector2, type Camera, type PerspectiveCamera, type Scene, type WebGPURenderer } from 'three/webgpu';
import { Engine } from '../engine/engine.js';
import type { FrameInput } from '../render/frame.js';
import type { Size } from '../gpu/resources.js';
import type { CameraDescription } from '../render/screen/view.js';
import type { Settings } from '../engine/settings.js';
import type { GBufferSource } from './raster/gbuffer-nodes.js';
import { sparingNestedRenders } from './internals/nested-renders.js';
import { PrePass } from './raster/pre-pass.js';
import type { Query } from '../render/queries/queries.js';
import { resultOf, type RayResult } from './ray-casts.js';
import { SceneSync, type SyncedScene } from './sync/scene-sync.js';
import { setSeason } from './materials/styles.js';
import type { Survey } from './sync/traversal.js';
import { TracedLighting } from './raster/traced-lighting.js';
import { uploadTextures, warmUp } from './internals/warm-up.js';

/** A scene that changes all the time is never quite in the world: loading ends after this many rounds regardless. */
const MAX_LOADING_ROUNDS = 4;

function describeCamera(camera: Camera): CameraDescription {
  return {
    world_from_view: camera.matrixWorldInverse.clone().invert().elements,
    clip_from_view: [...camera.projectionMatrix.elements],
    near: (camera as PerspectiveCamera).near,
  };
}

/** What is lit, which may change from one frame to the next, and who else reads its G-buffer. */
export interface Subject {
  readonly scene: Scene;
  readonly camera: Camera;
  readonly gbuffer: GBufferSource;
  /** Compiles the pass that draws the picture. */
  compileAsync(renderer: WebGPURenderer): Promise<void>;
}

/** Each connected RTGI's, for the helpers. */
export const bridges = new WeakMap<object, Bridge>();

/** Joins three to the lighting: the scene and its G-buffer go in, and light comes back to its materials. */
export class Bridge {
  readonly device: GPUDevice;
  readonly lighting: Engine;
  readonly materialLighting: TracedLighting;
  readonly #renderer: WebGPURenderer;
  readonly #subject: Subject;
  readonly #sync: SceneSync;
  readonly #opaque: PrePass;
  readonly #glass: PrePass;
  #isDisposed = false;

  constructor(renderer: WebGPURenderer, device: GPUDevice, subject: Subject) {
    this.#renderer = renderer;
    this.#subject = subject;
    this.device = device;
    this.lighting = new Engine(device);
    this.materialLighting = new TracedLighting(renderer.lighting);
    this.#sync = new SceneSync(renderer, this.lighting.world);
    this.#opaque = new PrePass(renderer, 'opaque');
    this.#glass = new PrePass(renderer, 'glass');
  }

  /** Whether geometry is still on its way into the world. */
  get pending(): boolean {
    return this.#sync.pending;
  }

  /** How much of the scene's geometry is in the world, from 0 to 1. */
  get progress(): number {
    return this.#sync.progress;
  }

  /** Brings the scene as it is into the world, and compiles the shaders meanwhile. */
  async load(currentSettings: () => Settings): Promise<void> {
    const isWanted = (): boolean => !this.#isDisposed;
    await uploadTextures(this.#renderer, this.#scene, isWanted);
    if (this.#isDisposed) return;
    const settings = currentSettings();
    const { survey } = this.#updateWorld(settings);
    const size = this.#litSize(settings);
    const gbuffers = settings.reference
      ? {}
      : { opaque: this.#opaque.allocate(size), glass: survey.hasGlass ? this.#glass.allocate(size) : undefined };
    const compiled = this.lighting.frames.compile({ ...this.#frameInput(size, survey), ...gbuffers }, settings);
    const prePasses = settings.reference ? [] : [this.#opaque, ...(survey.hasGlass ? [this.#glass] : [])];
    const passes = [
      () => this.#subject.compileAsync(this.#renderer),
      ...prePasses.map((prePass) => () => prePass.render(this.#scene, this.#camera, size, survey, 1)),
    ];
    const warmed = warmUp(this.#renderer, passes, isWanted);
    await Promise.all([compiled, warmed, this.#loadWorld(currentSettings)]);
  }

  /** Returns an image to show in place of the scene, if the settings ask for one. */
  render(asked: Settings): GPUTexture | undefined {
    const [width, height] = this.#pictureSize();
    const settings = this.lighting.frames.qualityController.afford(asked, width * height);
    const { survey, lights } = this.#updateWorld(settings);
    const { preExposure, lightOrder } = this.lighting.world;
    const size = this.#litSize(settings);
    const input = this.#frameInput(size, survey);
    sparingNestedRenders(this.#renderer, () => {
      if (settings.reference) return;
      input.opaque = this.#opaque.render(this.#scene, this.#camera, size, survey, preExposure);
      if (survey.hasGlass) input.glass = this.#glass.render(this.#scene, this.#camera, size, survey, preExposure);
    });
    const { opaque, glass, image } = this.lighting.frames.render(input, settings);

    this.#subject.gbuffer.show(input.opaque && { gbuffer: input.opaque, camera: this.#camera, preExposure });
    const objects = new Map([...lights].map(([light, description]) => [description, light]));
    this.materialLighting.show(
      opaque && {
        camera: this.#camera,
        preExposure,
        isScaled: size[0] < width,
        keyLights: lightOrder.lights.slice(0, lightOrder.keyLightCount).map((description) => objects.get(description)!),
        hasMappedSun: Boolean(this.lighting.world.constants.HAS_MAPPED_SUN),
        unshadowedLights: new Set([...lights.keys()].filter((light) => !lights.get(light)!.shadowed)),
        opaque: { light: opaque, geometry: this.#opaque.geometryTexture },
        glass: glass && { light: glass, geometry: this.#glass.geometryTexture },
      },
    );
    return image;
  }

  /** Until the next `render`, materials are lit as three alone would light them. */
  hide(): void {
    this.materialLighting.show(undefined);
    this.#subject.gbuffer.show(undefined);
  }

  async castRays(queries: readonly Query[]): Promise<RayResult[]> {
    const answers = await this.lighting.queries.cast(queries);
    return answers.map((answer, i) => resultOf(queries[i], answer, this.#sync.materialOf));
  }

  dispose(): void {
    this.#isDisposed = true;
    this.hide();
    for (const owned of [this.#sync, this.lighting, this.materialLighting, this.#opaque, this.#glass]) owned.dispose();
  }

  get #scene(): Scene {
    return this.#subject.scene;
  }

  get #camera(): Camera {
    return this.#subject.camera;
  }

  /** Each round may start more: trees, then the averages of their textures. */
  async #loadWorld(currentSettings: () => Settings): Promise<void> {
    for (let round = 0; round < MAX_LOADING_ROUNDS; round++) {
      await this.#sync.settle();
      if (this.#isDisposed) return;
      this.#updateWorld(currentSettings());
      if (round > 0 && !this.pending) return;
    }
  }

  #updateWorld(settings: Settings): SyncedScene {
    const [scene, camera] = [this.#scene, this.#camera];
    if (scene.matrixWorldAutoUpdate) scene.updateMatrixWorld();
    if (!camera.parent && camera.matrixWorldAutoUpdate) camera.updateMatrixWorld();
    setSeason(this.#renderer, settings.season);
    const synced = this.#sync.update(scene, camera, settings.occludeAmbient);
    this.lighting.updateWorld(synced.description, describeCamera(camera), settings);
    return synced;
  }

  #frameInput(size: Size, { untraced, hasHidden }: Survey): FrameInput {
    return { camera: describeCamera(this.#camera), size, hasUntraced: untraced.size > 0, hasHidden };
  }

  #pictureSize(): Size {
    const { x, y } = this.#renderer.getDrawingBufferSize(new Vector2());
    return [Math.max(1, x), Math.max(1, y)];
  }

  #litSize(settings: Settings): Size {
    const [width, height] = this.#pictureSize();
    const scale = settings.reference
      ? 1
      : Math.min(1, Math.sqrt(this.lighting.frames.maxPixels(settings) / (width * height)));
    return [Math.max(1, Math.floor(width * scale)), Math.max(1, Math.floor(height * scale))];
  }
}
