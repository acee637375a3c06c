import { FrameRenderer } from '../render/frame.js';
import type { ParticleScene } from '../render/particles/description.js';
import { Particles } from '../render/particles/particles.js';
import { Queries } from '../render/queries/queries.js';
import { positionOf, type CameraDescription } from '../render/screen/view.js';
import type { WorldDescription } from '../world/description.js';
import { World } from '../world/world.js';
import type { Settings } from './settings.js';

/** The lighting of one view of one world, on plain WebGPU. */
export class Engine {
  readonly world: World;
  readonly queries: Queries;
  readonly frames: FrameRenderer;
  readonly #particles: Particles;

  constructor(device: GPUDevice) {
    this.world = new World(device);
    this.#particles = new Particles(device);
    this.queries = new Queries(device, this.world);
    this.frames = new FrameRenderer(device, this.world, this.#particles);
  }

  get bytes(): number {
    return this.world.bytes + this.#particles.bytes + this.frames.bytes;
  }

  /** The first half of a frame. The G-buffer's emission is scaled by the pre-exposure that this settles. */
  updateWorld(
    scene: WorldDescription & { particles?: ParticleScene },
    camera: CameraDescription,
    settings: Settings,
  ): void {
    const { preExposure } = this.world;
    this.world.update(scene, { position: positionOf(camera), near: camera.near }, settings);
    this.#particles.update(scene.particles, this.world);
    if (this.world.preExposure !== preExposure) this.frames.reset();
  }

  dispose(): void {
    for (const owned of [this.frames, this.queries, this.world, this.#particles]) owned.dispose();
  }
}
