import { uniform, uv } from 'three/tsl';
import { Vector2, type DataTexture, type Node, type Scene, type WebGPURenderer } from 'three/webgpu';
import type { Settings, Size } from '../../engine/index.js';
import type { WarningListener } from '../../util/warnings.js';
import type { ViewCamera } from '../raster/antialiasing.js';
import { texelAt } from '../raster/gbuffer-nodes.js';
import { SharedTexture } from '../raster/shared-texture.js';
import { frozenView } from './frozen-view.js';
import type { StillRenderer } from './still-renderer.js';

/** A still fades in over this many frames. */
const FADE_FRAMES = 30;

/** What the live picture shows. */
export interface LiveView {
  readonly scene: Scene;
  readonly camera: ViewCamera;
  readonly size: Size;
}

/** The stills of one picture. Each one's `fade` goes from 0 to 1. */
interface Job {
  stop: AbortController;
  arrived: { texture: DataTexture; fade: number }[];
  hasEnded: boolean;
}

/** While the live picture stands still, this path traces it in the background and fades the result in over it. */
export class Refinement {
  readonly #renderer: WebGPURenderer;
  readonly #onWarning: WarningListener;
  /** The preview and the final still, and each one's share of the picture. */
  readonly #layers = [new SharedTexture('float'), new SharedTexture('float')];
  readonly #shares = uniform(new Vector2());
  #stills: { renderer: StillRenderer; scene: Scene } | undefined;
  #job: Job | undefined;
  /** Resolves when the last job has let go of the still renderer. */
  #idle: Promise<void> = Promise.resolve();

  constructor(renderer: WebGPURenderer, onWarning: WarningListener) {
    this.#renderer = renderer;
    this.#onWarning = onWarning;
  }

  /** Whether the final still is all that shows, or there will be none. */
  get isDone(): boolean {
    return this.#job !== undefined && this.#job.hasEnded && this.#job.arrived.every(({ fade }) => fade === 1);
  }

  /** Returns the live picture with the stills faded in. */
  over(picture: Node<'vec4'>): Node<'vec4'> {
    const [first, second] = this.#layers.map(({ node }) => texelAt(node, uv()));
    const { x, y } = this.#shares;
    return picture.mul(x.add(y).oneMinus()).add(first.mul(x)).add(second.mul(y));
  }

  /** Call it in each frame in which the live picture has settled. */
  advance(view: LiveView, settings: Settings): void {
    const { arrived } = this.#job ?? this.#start(view, settings);
    for (const still of arrived) still.fade = Math.min(1, still.fade + 1 / FADE_FRAMES);
    const [first, second] = [0, 1].map((i) => arrived.at(i)?.fade ?? 0);
    this.#shares.value.set(first * (1 - second), second);
  }

  /** Shows the live picture alone again. The BVHs and shaders for stills are kept. */
  drop(): void {
    if (!this.#job) return;
    this.#job.stop.abort();
    for (const layer of this.#layers) layer.show(undefined);
    for (const { texture } of this.#job.arrived) texture.dispose();
    this.#shares.value.set(0, 0);
    this.#job = undefined;
  }

  /** Frees all that stills need. It can be used again. */
  release(): void {
    this.drop();
    this.#stills?.renderer.dispose();
    this.#stills = undefined;
  }

  dispose(): void {
    this.release();
    for (const layer of this.#layers) layer.dispose();
  }

  #start({ scene, camera, size }: LiveView, settings: Settings): Job {
    const job: Job = { stop: new AbortController(), arrived: [], hasEnded: false };
    const { signal } = job.stop;
    const view = frozenView(camera);
    const run = async (): Promise<void> => {
      const { StillRenderer, refiningStills } = await import('./take-still.js');
      signal.throwIfAborted();
      if (this.#stills?.scene !== scene) {
        this.#stills?.renderer.dispose();
        this.#stills = { renderer: new StillRenderer(this.#renderer, scene, this.#onWarning), scene };
      }
      for await (const texture of refiningStills(this.#stills.renderer, view, size, settings, signal)) {
        signal.throwIfAborted();
        this.#layers[job.arrived.length].show(texture);
        job.arrived.push({ texture, fade: 0 });
      }
    };
    this.#idle = this.#idle
      .then(run)
      .catch((cause: Error) => {
        if (!signal.aborted)
          this.#onWarning('limit', new Error(`The picture is not refined: ${cause.message}`, { cause }));
      })
      .finally(() => (job.hasEnded = true));
    return (this.#job = job);
  }
}
