import type { Material, Mesh, Texture, WebGPURenderer } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { TextureAverages } from '../../../materials/averages.js';
import { deviceOf } from '../../internals/backend.js';
import { hasHoles } from '../kinds.js';
import { nameOf, settingsOf } from '../settings.js';
import { Signature } from '../../../util/dirty-check.js';
import type { TextureSources } from '../texture-sources.js';
import { NODE_NAMES, type WithNodes } from './channels.js';
import { GraphFollower, surroundingsOf, type GraphSurface, type GraphTools } from './evaluator.js';
import { HitShaders, type CompiledShader } from './hit-shaders.js';
import { planGraph, type Plan } from './plan.js';

export type { GraphSurface };

export interface FollowedGraph {
  surface: GraphSurface;
  /** It differs from one mesh to the next. */
  isPerMesh: boolean;
}

interface Followed {
  follower: GraphFollower;
  frame: number;
  /** How many meshes share it. */
  users: number;
}

interface Entry {
  structure: Signature;
  frame: number;
  plan: Plan;
  followers: Map<Mesh | undefined, Followed>;
  followerCount: number;
  shader?: CompiledShader;
  isCompiled: boolean;
}

/** Bakes that run again in one frame. Each is a draw, and then a few passes over its tile. */
const BAKES_PER_FRAME = 4;
/** Meshes that get a bake each of one material. Further ones share the first's. */
const MAX_BAKED_MESHES = 32;

/** Follows the node graphs of three's materials. */
export class Graphs {
  readonly #tools: GraphTools;
  readonly #warn: (message: string) => void;
  readonly #averages: TextureAverages;
  readonly #entries = new Map<Material, Entry>();
  readonly #compiling = new Set<Promise<void>>();
  #hitShaders: HitShaders | undefined;
  #frame = 0;
  /** How many bakes were out of date in the last frame, and are so far in this one. */
  #staleBakes = [0, 0];

  constructor(renderer: WebGPURenderer, textures: TextureSources, warn: (message: string) => void) {
    this.#warn = warn;
    this.#averages = new TextureAverages(deviceOf(renderer)!);
    this.#tools = {
      renderer,
      textures,
      meanOf: (texture: Texture) => Array.from(this.#averages.of(textures.of(texture)).plain),
      mayBake: (waited) => {
        this.#staleBakes[1]++;
        return waited * BAKES_PER_FRAME >= this.#staleBakes[0];
      },
    };
  }

  get pending(): boolean {
    return this.#compiling.size > 0;
  }

  beginFrame(): void {
    this.#frame++;
    this.#staleBakes = [this.#staleBakes[1], 0];
  }

  /** Up to date. None if the material has no nodes that rays see. */
  of(material: Material, mesh: Mesh): FollowedGraph | undefined {
    const entry = this.#entryOf(material, mesh);
    if (!entry) return undefined;
    const { isPerMesh } = entry.plan;
    const followed = getOrCreate(entry.followers, isPerMesh ? mesh : undefined, () =>
      this.#follow(entry, material, mesh),
    );
    if (followed.frame !== this.#frame) followed.follower.update(entry.isCompiled ? entry.shader : undefined);
    followed.frame = this.#frame;
    return { surface: followed.follower.surface, isPerMesh };
  }

  /** Drops what it keeps for one mesh. */
  release(material: Material, mesh: Mesh): void {
    const entry = this.#entries.get(material);
    const followed = entry?.followers.get(mesh);
    if (!entry || !followed) return;
    entry.followers.delete(mesh);
    if (--followed.users > 0) return;
    followed.follower.dispose();
    entry.followerCount--;
  }

  async settle(): Promise<void> {
    await Promise.all([...this.#compiling, this.#averages.settle()]);
  }

  dispose(): void {
    for (const target of this.#entries.keys()) this.#forget({ target });
    this.#hitShaders?.dispose();
    this.#averages.dispose();
  }

  #entryOf(material: WithNodes, mesh: Mesh): Entry | undefined {
    const known = this.#entries.get(material);
    if (known?.frame === this.#frame) return known;
    if (!NODE_NAMES.some((name) => material[name])) return this.#forget({ target: material });
    const { graph } = settingsOf(material);
    const structure = known?.structure ?? new Signature();
    for (const name of NODE_NAMES) structure.add(material[name]);
    structure.add(graph).add(material.version).add(material.transparent).add(hasHoles(material));
    if (!structure.changed()) return Object.assign(known!, { frame: this.#frame });

    this.#forget({ target: material });
    const plan = planGraph(surroundingsOf(material, mesh, this.#tools), graph, this.#warn);
    const entry: Entry = {
      structure,
      frame: this.#frame,
      plan,
      followers: new Map(),
      followerCount: 0,
      isCompiled: false,
    };
    this.#entries.set(material, entry);
    material.addEventListener('dispose', this.#forget);
    if (graph === 'exact' && plan.isRunnable) this.#compile(material, entry);
    return entry;
  }

  #follow(entry: Entry, material: Material, mesh: Mesh): Followed {
    if (entry.plan.bakesMesh && entry.followerCount >= MAX_BAKED_MESHES) {
      const [first] = entry.followers.values();
      first.users++;
      return first;
    }
    entry.followerCount++;
    return { follower: new GraphFollower(material, mesh, entry.plan, this.#tools), frame: 0, users: 1 };
  }

  #compile(material: Material, entry: Entry): void {
    entry.shader = (this.#hitShaders ??= new HitShaders(this.#tools.renderer)).create(material);
    const done = entry.shader.compiled
      .then(() => void (entry.isCompiled = true))
      .catch((fault: Error) => this.#warn(`The material ${nameOf(material)} has no hit shader: ${fault.message}`))
      .finally(() => this.#compiling.delete(done));
    this.#compiling.add(done);
  }

  readonly #forget = ({ target }: { target: Material }): undefined => {
    const entry = this.#entries.get(target);
    if (!entry) return;
    for (const { follower } of new Set(entry.followers.values())) follower.dispose();
    entry.shader?.dispose();
    this.#entries.delete(target);
    target.removeEventListener('dispose', this.#forget);
  };
}
