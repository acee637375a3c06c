import { sameItems } from '../../util/maps.js';
import type { Graph } from '../../gpu/graph.js';
import { Resources } from '../../gpu/resources.js';
import { packStructs } from '../../gpu/struct.js';
import type { RayBatch, SceneBindings } from '../rays/queues.js';
import type { World } from '../../world/world.js';
import { MAX_PARTICLES, PARTICLE_VALUES, type ParticleScene, type ParticleSet } from './description.js';
import { ParticleLook } from './gather.gen.js';
import { layersOf, layOutParticles } from './layout.js';
import { reflectParticles } from './reflect.gen.js';

export type ParticleBindings = Record<'particles' | 'particleNodes' | 'particleLooks', GPUBuffer>;

/** What a frame needs of the particles. */
export interface ParticleView {
  /** None while no particle shows. */
  readonly bindings: ParticleBindings | undefined;
  /** Updates since the last that changed what rays see. */
  readonly stillFrames: number;
}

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

/** The scene's particles on the GPU, in a tree of their own that is built anew whenever one changes. */
export class Particles implements ParticleView {
  bindings: ParticleBindings | undefined;
  stillFrames = Infinity;
  readonly #device: GPUDevice;
  readonly #buffers: Resources;
  #crossed = new Set<ParticleSet>();
  #inputs: unknown[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
    this.#buffers = new Resources(device);
  }

  get bytes(): number {
    return this.#buffers.bytes;
  }

  /** After the world's own update, whose origin and atlas it uses. */
  update(scene: ParticleScene | undefined, world: World): void {
    const { verticalAxis = 1 } = scene ?? {};
    const sets = setsThatFit(scene?.sets ?? []);
    const retextured = world.hostMaps(sets.map(({ material }) => material));
    const looks = packStructs(
      ParticleLook,
      sets.map(({ material, additive, fogged, uv_from_quad }) => ({
        ...world.recordOf(material),
        uv_from_quad,
        additive: Number(additive),
        fogged: Number(fogged),
        verticalAxis,
      })),
    );
    const inputs = [...world.origin, ...sets, ...sets.map(({ version }) => version), ...looks];
    const showed = this.bindings !== undefined;
    const isStale = !sameItems(this.#inputs, inputs);
    this.#inputs = inputs;
    if (isStale) this.#rebuild(sets, looks, world, verticalAxis);
    const changed = (isStale || retextured) && (showed || this.bindings !== undefined);
    this.stillFrames = changed ? 0 : this.stillFrames + 1;
  }

  dispose(): void {
    this.#buffers.clear();
  }

  #rebuild(sets: ParticleSet[], looks: Uint32Array<ArrayBuffer>, { origin }: World, verticalAxis: number): void {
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

/** Blends the particles that lie before the hits of a batch of reflection rays over the rays' results. */
export function blendParticles(graph: Graph, batch: RayBatch, scene: SceneBindings & ParticleBindings): void {
  graph.pass('reflection particles', reflectParticles, batch.capacity, { ...scene, ...batch.bindings });
}
