import { Demand } from '../../gpu/demand.js';
import type { Graph } from '../../gpu/graph.js';
import { RayQueues, type SceneBindings } from '../rays/queues.js';
import { rayDemand } from '../rays/shadow-queue.js';
import type { ReflectionRays } from '../reflections/reflections.js';
import { openLayer, type Layer, type LayerBudget } from './layer.js';
import type { GBuffer } from './screen.js';

/** What see-through surfaces get of the reflection budget. */
const GLASS_REFLECTION_SHARE = 0.4;
/** Little diffuse light shows on glass, so it is traced this much more sparsely. */
const GLASS_STRIDE_FACTOR = 2;

export function inLayerScope<Result>(graph: Graph, layer: number, declare: () => Result): Result {
  return layer === 0 ? declare() : graph.scope('glass', declare);
}

/** Shares the ray budgets out between the layers. Each has slots only for the reflections that it has lately shown. */
export class Layers {
  readonly #rayDemands = [rayDemand(), rayDemand()];
  readonly #mirrorDemands = [new Demand(0, 1), new Demand(0, 1)];
  #lastStride: number | undefined;

  open(
    graph: Graph,
    scene: SceneBindings,
    glass: GBuffer | undefined,
    {
      diffuseStride,
      diffuseBudget,
      reflectionBudget,
    }: Record<'diffuseStride' | 'diffuseBudget' | 'reflectionBudget', number>,
    { refractionSlots, ...frame }: { refractionSlots: number } & Pick<LayerBudget, 'isFirstLook' | 'isMoving'>,
  ): Layer[] {
    const { width, height } = scene.gbufferGeometry;
    const lastStride = this.#lastStride ?? diffuseStride;
    this.#lastStride = diffuseStride;
    const open = (index: number, bindings: SceneBindings, strideFactor: number, reflectionShare: number): Layer => {
      const most = Math.ceil(reflectionShare * reflectionBudget * width * height);
      const reflectionRays = this.#rayDemands[index].size(most, most);
      return inLayerScope(graph, index, () =>
        openLayer(graph, index, bindings, {
          stride: strideFactor * diffuseStride,
          previousStride: strideFactor * lastStride,
          ...frame,
          diffuseRays: diffuseBudget / strideFactor ** 2,
          reflectionRays,
          refractionRays: index * Math.min(refractionSlots, RayQueues.maxRays(graph.device) - reflectionRays),
        }),
      );
    };
    if (!glass) return [open(0, scene, 1, 1)];
    return [
      open(0, scene, 1, 1 - GLASS_REFLECTION_SHARE),
      open(1, { ...scene, ...glass }, GLASS_STRIDE_FACTOR, GLASS_REFLECTION_SHARE),
    ];
  }

  showsMirrors({ index }: Layer): boolean {
    return this.#mirrorDemands[index].size(1, 1) > 0;
  }

  /** Call it when `frame` has been submitted. */
  followDemands(reflections: readonly ReflectionRays[], frame: number): void {
    for (const [i, rays] of reflections.entries()) {
      let reading: ReturnType<ReflectionRays['readDemand']> | undefined;
      this.#rayDemands[i].follow(async () => (await (reading ??= rays.readDemand())).rays, frame);
      this.#mirrorDemands[i].follow(async () => (await (reading ??= rays.readDemand())).mirrors, frame);
    }
  }

  /** Call it at a cut. */
  forgetDemands(): void {
    for (const demand of [...this.#rayDemands, ...this.#mirrorDemands]) demand.forget();
  }
}
