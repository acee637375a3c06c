import type { Mesh } from 'three/webgpu';
import { geometryStampOf } from '../../sync/geometry/geometry-check.js';
import { getOrCreate } from '../../../util/maps.js';
import {
  INVISIBLE,
  type HitShader,
  type MapPlacement,
  type MaterialDescription,
  type SourceTexture,
} from '../../../engine/index.js';
import { FINISH_INPUTS, type FinishNodeValues } from '../finish-nodes.js';
import { hasHoles, safeRgb } from '../kinds.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { placeColorAndAlpha, placementOf } from '../texture-sources.js';
import type { NodeTools } from './node-tools.js';
import { NodeTexture } from './node-texture.js';
import { testsItself, type Channel } from './channels.js';
import type { WithNodes } from './node-names.js';
import type { ChannelPlan, Plan } from './plan.js';
import type { Surroundings } from './program.js';
import { resized, type Value } from './values.js';

/** The fields that a graph decides. It is replaced when they change, never edited. */
export type NodeSurface = Partial<MaterialDescription> & { finishValues?: FinishNodeValues };

interface Result {
  value: Value;
  map?: SourceTexture;
  placement?: MapPlacement;
}

interface DrawnChannel {
  texture: NodeTexture;
  inputs: DirtyCheck;
  /** The number of updates since it was drawn. */
  waited: number;
  isStale: boolean;
}

const TEXTURE_SIZES: Partial<Record<Channel, number>> = {
  opacity: 512,
  roughness: 64,
  metalness: 64,
  transmission: 64,
};
const USUAL_TEXTURE_SIZE = 256;
/** For the mean of an environment, which is the same all over a mesh. */
const MEAN_SIZE = 16;
const WHITE = [1, 1, 1, 1];
/** An opacity of exactly 0 is a hole under it, and a blended one keeps its share. */
const LEAST_CUTOFF = 1e-3;

const share = ({ value }: Result): number => Math.min(1, safeRgb(resized(value, 3))[0]);

/** Evaluates one material's graph on one mesh, or on all of them if they make no difference. */
export class NodeEvaluator {
  surface: NodeSurface = {};
  readonly #material: WithNodes;
  readonly #mesh: Mesh;
  readonly #plan: Plan;
  readonly #tools: NodeTools;
  readonly #drawnChannels = new Map<Channel, DrawnChannel>();
  readonly #results = new DirtyCheck();

  constructor(material: WithNodes, mesh: Mesh, plan: Plan, tools: NodeTools) {
    this.#material = material;
    this.#mesh = mesh;
    this.#plan = plan;
    this.#tools = tools;
  }

  update(hitShader: HitShader | undefined): void {
    const surroundings = this.#tools.surroundingsOf(this.#material, this.#mesh);
    const results: Partial<Record<Channel, Result>> = {};
    for (const plan of this.#plan.channels) {
      const { value, map, placement } = (results[plan.channel] = this.#evaluate(plan, surroundings));
      this.#results.addAll(value).add(map).add(map?.version).addData(placement);
    }
    if (this.#results.add(hitShader).changed()) this.surface = { ...this.#describe(results), hitShader };
  }

  dispose(): void {
    for (const { texture } of this.#drawnChannels.values()) texture.dispose();
  }

  #evaluate(plan: ChannelPlan, surroundings: Surroundings): Result {
    if (plan.method === 'mean') return { value: plan.program.run(surroundings) };
    if (plan.method === 'bake') return this.#draw(plan, surroundings);
    const texture = plan.texture!(surroundings);
    return {
      value: plan.program.run({ ...surroundings, meanOf: () => WHITE }),
      map: this.#tools.textures.of(texture),
      placement: placementOf(texture, this.#material),
    };
  }

  #draw(plan: ChannelPlan, surroundings: Surroundings): Result {
    const { channel, program } = plan;
    const { renderer, textures } = this.#tools;
    const mesh = program.reads('place', 'vertices') ? this.#mesh : undefined;
    const size =
      channel === 'light' && !this.#material.lightMapNode ? MEAN_SIZE : (TEXTURE_SIZES[channel] ?? USUAL_TEXTURE_SIZE);
    const drawn = getOrCreate(this.#drawnChannels, channel, () => ({
      texture: new NodeTexture(renderer, plan, size, this.#material, mesh),
      inputs: new DirtyCheck(),
      waited: 0,
      isStale: true,
    }));
    const { texture: nodeTexture, inputs } = drawn;
    program.visitInputs(
      surroundings,
      (value) => inputs.addAll(value),
      (texture) => textures.addTo(inputs.addNumber(texture.pmremVersion), texture),
    );
    if (mesh) inputs.addData(mesh.geometry.groups).addNumber(geometryStampOf(mesh.geometry));
    if (mesh) inputs.addNumbers(mesh.matrixWorld.elements);
    drawn.isStale = inputs.changed() || drawn.isStale;
    drawn.waited++;
    if (drawn.isStale && (!nodeTexture.source || this.#tools.mayRedraw(drawn.waited))) {
      nodeTexture.run();
      Object.assign(drawn, { waited: 0, isStale: false });
    }
    return { value: WHITE, map: nodeTexture.source, placement: nodeTexture.placement };
  }

  #describe(results: Partial<Record<Channel, Result>>): NodeSurface {
    const { color, opacity, emission, light } = results;
    if (this.#plan.isClear) return { ...INVISIBLE };
    const surface: NodeSurface = {};
    if (color) {
      const isMapAlpha = opacity?.map !== undefined && opacity.map === color.map;
      Object.assign(surface, {
        baseColor: safeRgb(resized(color.value, 3)),
        colorMap: color.map,
        opacity: opacity ? share(opacity) : 1,
        alphaMap: opacity?.map?.isSummed ? opacity.map : undefined,
        ignoresMapAlpha: !isMapAlpha,
        ...placeColorAndAlpha(color.placement, opacity?.placement),
      } satisfies NodeSurface);
      const isCutByGraph = testsItself(this.#material) || (this.#plan.discards && !hasHoles(this.#material));
      if (isCutByGraph) surface.alphaCutoff = this.#material.transparent ? LEAST_CUTOFF : 0.5;
    }
    if (emission) {
      surface.emission = safeRgb(resized(emission.value, 3));
      surface.emissionMap = emission.map;
      surface.emissionPlacement = emission.placement;
    }
    if (light) surface.bakedLight = { ...light, radiance: safeRgb(resized(light.value, 3), 1 / Math.PI) };
    for (const name of ['roughness', 'metalness', 'transmission'] as const) {
      const result = results[name];
      if (result) Object.assign(surface, { [name]: share(result), [`${name}Map`]: result.map });
    }
    for (const input of FINISH_INPUTS) {
      const result = results[input];
      if (result) (surface.finishValues ??= {})[input] = { ...result, value: resized(result.value, 3) };
    }
    return surface;
  }
}
