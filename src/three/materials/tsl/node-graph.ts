import type { Material, Mesh, Texture, WebGPURenderer } from 'three/webgpu';
import type { Engine, HitShader } from '../../../engine/index.js';
import { waitFor, type Steps } from '../../../util/scheduler.js';
import { nodeFrameOf } from '../../internals/backend.js';
import type { Environment } from '../own-sky.js';
import { nameOf, type MaterialSettings } from '../settings.js';
import type { TextureSources } from '../texture-sources.js';
import { cellUsers } from '../uv-sets.js';
import { HitShaders, type CompiledShader } from './hit-shaders.js';
import { planGraph, type Plan } from './plan.js';
import type { Surroundings } from './program.js';
import type { Value } from './values.js';

/** Of the node textures that change in every frame, this many are drawn in one. Each takes a draw and a few passes. */
const TEXTURES_PER_FRAME = 4;
const WHITE = [1, 1, 1, 1];

/** What the node graphs of all materials share. */
export class NodeTools {
  #hitShaders: HitShaders | undefined;
  /** How many node textures were out of date in the last update, and are so far in this one. */
  #staleCounts = [0, 0];

  constructor(
    readonly renderer: WebGPURenderer,
    readonly engine: Engine,
    readonly textures: TextureSources,
  ) {}

  get hitShaders(): HitShaders {
    return (this.#hitShaders ??= new HitShaders(this.renderer));
  }

  beginUpdate(): void {
    this.#staleCounts = [this.#staleCounts[1], 0];
  }

  /** Whether a node texture that has waited this many updates may be drawn again now. */
  mayRedraw(updatesWaited: number): boolean {
    this.#staleCounts[1]++;
    return updatesWaited * TEXTURES_PER_FRAME >= this.#staleCounts[0];
  }

  surroundingsOf(material: Material, mesh: Mesh): Surroundings {
    return { material, mesh, frame: nodeFrameOf(this.renderer), meanOf: this.#meanOf };
  }

  readonly #meanOf = (texture: Texture): Value => {
    const source = this.textures.of(texture);
    return source ? Array.from(this.engine.averageOf(source)) : WHITE;
  };

  dispose(): void {
    this.#hitShaders?.dispose();
  }
}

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
    this.#shader = tools.hitShaders.create(material);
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
