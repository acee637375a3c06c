import type { Graph } from '../../gpu/graph.js';
import { Resources } from '../../gpu/resources.js';
import { packStructs } from '../../gpu/struct.js';
import type { RayBatch, SceneBindings } from '../rays/queues.js';
import type { World } from '../../world/world.js';
import { MAX_PARTICLES, PARTICLE_VALUES, type ParticleScene, type ParticleSet } from './description.js';
import { ParticleLook } from './gather.gen.js';
import { layersOf, layOutParticles } from './layout.js';
import { reflectParticles } from './reflect.gen.js';
import type { ParticleView } from './view.js';

export type ParticleBindings = Record<'particles' | 'particleNodes' | 'particleLooks', GPUBuffer>;

/**
 * A set this many quads deep is crossed: rays meet about half of its quads. Lower saves time on thinner clouds,
 * where the missing half shows as grain.
 */
const CROSSED_LAYERS = 576;
/** It stays crossed down to this share of that, so that a cloud near the limit does not flicker. */
const UNCROSSED_SHARE = 0.9;

function setsThatFit(sets: readonly ParticleSet[]): ParticleSet[] {
  let room = MAX_PARTICLES * PARTICLE_VALUES;
  return sets.filter(({ values }) => {
    const fits = values.length <= room;
    if (fits) room -= values.length;
    return fits;
  });
}

/** The scene's particles on the GPU, in a BVH of their own that is built anew whenever one changes. */
export class Particles implements ParticleView {
  /** None while no particle shows. */
  bindings: ParticleBindings | undefined;
  stillFrames = Infinity;
  readonly #device: GPUDevice;
  readonly #buffers: Resources;
  #crossed = new Set<ParticleSet>();
  #scene: ParticleScene = { sets: [], verticalAxis: 1 };
  #isEdited = false;

  constructor(device: GPUDevice) {
    this.#device = device;
    this.#buffers = new Resources(device);
  }

  get bytes(): number {
    return this.#buffers.bytes;
  }

  /** Replaces all the particles, from the next update on. */
  set({ sets, verticalAxis }: ParticleScene, world: World): void {
    this.#scene = { sets: setsThatFit(sets), verticalAxis };
    this.#isEdited = true;
    world.materials.retain(this.#scene.sets.map(({ material }) => material));
  }

  /** Call it after the world's own update, whose origin and atlas it uses. */
  update(world: World): void {
    const { rebased, materials } = world.changes;
    const showed = this.bindings !== undefined;
    const isStale = this.#isEdited || rebased || this.#scene.sets.some(({ material }) => materials.has(material));
    if (isStale) this.#rebuild(world);
    this.#isEdited = false;
    this.stillFrames = isStale && (showed || this.bindings) ? 0 : this.stillFrames + 1;
  }

  blend(graph: Graph, batch: RayBatch, scene: SceneBindings): void {
    if (this.bindings)
      graph.pass('reflection particles', reflectParticles, batch.capacity, {
        ...scene,
        ...this.bindings,
        ...batch.bindings,
      });
  }

  dispose(): void {
    this.#buffers.clear();
  }

  #rebuild({ origin, materials }: World): void {
    const { sets, verticalAxis } = this.#scene;
    const looks = packStructs(
      ParticleLook,
      sets.map(({ material, additive, fogged, uv_from_quad }) => ({
        ...materials.recordOf(material),
        uv_from_quad,
        additive: Number(additive),
        fogged: Number(fogged),
        verticalAxis,
      })),
    );
    this.#crossed = new Set(
      sets.filter((set) => layersOf(set) > CROSSED_LAYERS * (this.#crossed.has(set) ? UNCROSSED_SHARE : 1)),
    );
    const laidOut = layOutParticles(sets, this.#crossed, origin, verticalAxis);
    this.bindings = laidOut && {
      particles: this.#upload('particles', laidOut.particles),
      particleNodes: this.#upload('particle nodes', laidOut.particleNodes),
      particleLooks: this.#upload('particle looks', looks),
    };
    this.#buffers.sweep();
  }

  /** Sizes are powers of two, so that a count that changes in every frame seldom needs a new buffer. */
  #upload(name: string, words: Uint32Array<ArrayBuffer>): GPUBuffer {
    const buffer = this.#buffers.buffer(name, 2 ** Math.ceil(Math.log2(words.byteLength)));
    this.#device.queue.writeBuffer(buffer, 0, words);
    return buffer;
  }
}
