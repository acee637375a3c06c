import type { Material, Mesh } from 'three/webgpu';
import type { HitShader } from '../../../engine/index.js';
import { waitFor, type Steps } from '../../../util/scheduler.js';
import type { Environment } from '../own-sky.js';
import { nameOf, type MaterialSettings } from '../settings.js';
import { cellUsers } from '../uv-sets.js';
import { HitShaders, type CompiledShader } from './hit-shaders.js';
import type { NodeTools } from './node-tools.js';
import { planGraph, type Plan } from './plan.js';

/** How rays see the nodes that a material has now. It is replaced when the material gets others. */
export class NodeGraph {
  readonly plan: Plan;
  /** The shader that runs the nodes at hits, once it has been compiled. */
  hitShader: HitShader | undefined;
  readonly #shader: CompiledShader | undefined;

  constructor(
    material: Material,
    mesh: Mesh,
    mode: MaterialSettings['graph'],
    environment: Environment | undefined,
    tools: NodeTools,
  ) {
    const { warnings, scheduler } = tools.engine;
    const warn = (message: string): void => warnings.report('limit', new Error(message));
    this.plan = planGraph(tools.surroundingsOf(material, mesh), mode, environment, warn);
    if (this.plan.bakesMesh) cellUsers.add(material);
    else cellUsers.delete(material);
    if (mode !== 'exact' || !this.plan.isRunnable) return;
    this.#shader = (tools.hitShaders ??= new HitShaders(tools.renderer)).create(material);
    const onFault = ({ message }: Error): void =>
      warn(`The material ${nameOf(material)} has no hit shader: ${message}`);
    scheduler.start('update', this.#awaitShader(this.#shader.compiled.then(() => true, onFault)));
  }

  dispose(): void {
    this.#shader?.dispose();
  }

  *#awaitShader(isCompiled: Promise<boolean | void>): Steps {
    if (yield* waitFor(isCompiled)) this.hitShader = this.#shader;
  }
}
