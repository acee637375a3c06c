import type { Mesh, Texture, WebGPURenderer } from 'three/webgpu';
import { versionOf } from '../../sync/geometry/part-keys.js';
import { getOrCreate } from '../../../util/maps.js';
import type { HitShader, MapPlacement, MaterialDescription, SourceTexture } from '../../../materials/description.js';
import { nodeFrameOf } from '../../internals/backend.js';
import { safeRgb, uvChannelOf } from '../kinds.js';
import { Signature } from '../../../util/dirty-check.js';
import { placementOf, type TextureSources } from '../texture-sources.js';
import { Bake } from './node-texture.js';
import { testsItself, type Channel, type WithNodes } from './channels.js';
import type { ChannelPlan, Plan } from './plan.js';
import type { Surroundings } from './program.js';
import { resized, type Value } from './values.js';

/** The fields that a graph decides. It is replaced when they change, never edited. */
export type GraphSurface = Partial<MaterialDescription>;

export interface GraphTools {
  renderer: WebGPURenderer;
  textures: TextureSources;
  meanOf: (texture: Texture) => Value;
  /** Whether a bake that has waited so many frames may run again now. */
  mayBake(waited: number): boolean;
}

interface Result {
  value: Value;
  map?: SourceTexture;
  placement?: MapPlacement;
}

interface Baking {
  bake: Bake;
  inputs: Signature;
  /** Frames since it ran. */
  waited: number;
  isStale: boolean;
}

const BAKE_SIZES: Record<Channel, number> = {
  color: 256,
  opacity: 512,
  emission: 256,
  roughness: 64,
  metalness: 64,
  transmission: 64,
};
const WHITE = [1, 1, 1, 1];
/** An opacity of exactly 0 is a hole under it, and a blended one keeps its share. */
const LEAST_CUTOFF = 1e-3;

const share = ({ value }: Result): number => Math.min(1, safeRgb(resized(value, 3))[0]);

export function surroundingsOf(material: WithNodes, mesh: Mesh, { renderer, meanOf }: GraphTools): Surroundings {
  return { material, mesh, frame: nodeFrameOf(renderer), meanOf };
}

/** Follows one material's graph on one mesh, or on all of them if they make no difference. */
export class GraphFollower {
  surface: GraphSurface = {};
  readonly #material: WithNodes;
  readonly #mesh: Mesh;
  readonly #plan: Plan;
  readonly #tools: GraphTools;
  readonly #bakings = new Map<Channel, Baking>();
  readonly #results = new Signature();

  constructor(material: WithNodes, mesh: Mesh, plan: Plan, tools: GraphTools) {
    this.#material = material;
    this.#mesh = mesh;
    this.#plan = plan;
    this.#tools = tools;
  }

  update(hitShader: HitShader | undefined): void {
    const surroundings = surroundingsOf(this.#material, this.#mesh, this.#tools);
    const results: Partial<Record<Channel, Result>> = {};
    for (const plan of this.#plan.channels) {
      const { value, map, placement } = (results[plan.channel] = this.#evaluate(plan, surroundings));
      this.#results.addAll(value).add(map).add(map?.version).add(JSON.stringify(placement));
    }
    if (this.#results.add(hitShader).changed()) this.surface = { ...this.#describe(results), hitShader };
  }

  dispose(): void {
    for (const { bake } of this.#bakings.values()) bake.dispose();
  }

  #evaluate(plan: ChannelPlan, surroundings: Surroundings): Result {
    if (plan.method === 'mean') return { value: plan.program.run(surroundings) };
    if (plan.method === 'bake') return this.#bake(plan, surroundings);
    const texture = plan.texture!(surroundings);
    if (texture.matrixAutoUpdate) texture.updateMatrix();
    return {
      value: plan.program.run({ ...surroundings, meanOf: () => WHITE }),
      map: this.#tools.textures.of(texture),
      placement: placementOf(texture, uvChannelOf(this.#material)),
    };
  }

  #bake({ channel, node, program }: ChannelPlan, surroundings: Surroundings): Result {
    const { renderer, textures } = this.#tools;
    const mesh = this.#plan.bakesMesh ? this.#mesh : undefined;
    const baking = getOrCreate(this.#bakings, channel, () => ({
      bake: new Bake(renderer, node, BAKE_SIZES[channel], this.#material, mesh),
      inputs: new Signature(),
      waited: 0,
      isStale: true,
    }));
    const { bake, inputs } = baking;
    program.visitInputs(
      surroundings,
      (value) => inputs.addAll(value),
      (texture) => textures.sign(inputs, texture),
    );
    if (mesh) inputs.addAll(mesh.matrixWorld.elements);
    for (const attribute of Object.values(mesh?.geometry.attributes ?? {})) inputs.add(versionOf(attribute));
    baking.isStale = inputs.changed() || baking.isStale;
    baking.waited++;
    if (baking.isStale && (!bake.source || this.#tools.mayBake(baking.waited))) {
      bake.run();
      Object.assign(baking, { waited: 0, isStale: false });
    }
    return { value: WHITE, map: bake.source, placement: bake.placement };
  }

  #describe(results: Partial<Record<Channel, Result>>): GraphSurface {
    const { color, opacity, emission } = results;
    const surface: GraphSurface = {};
    if (color) {
      const isMapAlpha = opacity?.map !== undefined && opacity.map === color.map;
      Object.assign(surface, {
        baseColor: safeRgb(resized(color.value, 3)),
        colorMap: color.map,
        opacity: opacity ? share(opacity) : 1,
        alphaMap: opacity?.map?.isSummed ? opacity.map : undefined,
        ignoresMapAlpha: !isMapAlpha,
        colorPlacement: color.placement ?? opacity?.placement,
      } satisfies GraphSurface);
      if (testsItself(this.#material)) surface.alphaCutoff = this.#material.transparent ? LEAST_CUTOFF : 0.5;
    }
    if (emission) {
      surface.emission = safeRgb(resized(emission.value, 3));
      surface.emissionMap = emission.map;
      surface.emissionPlacement = emission.placement;
    }
    for (const name of ['roughness', 'metalness', 'transmission'] as const) {
      const result = results[name];
      if (result) Object.assign(surface, { [name]: share(result), [`${name}Map`]: result.map });
    }
    return surface;
  }
}
