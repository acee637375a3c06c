import type { Material, Mesh, Texture, WebGPURenderer } from 'three/webgpu';
import { LazyModule, type Engine } from '../../../engine/index.js';
import { nodeFrameOf } from '../../internals/backend.js';
import type { TextureSources } from '../texture-sources.js';
import type { HitShaders } from './hit-shaders.js';
import type { Surroundings } from './program.js';
import type { Value } from './values.js';

export const NODE_COMPILER = new LazyModule('node materials', () => import('./node-compiler.js'));

/** Of the node textures that change in every frame, this many are drawn in one. Each takes a draw and a few passes. */
const TEXTURES_PER_FRAME = 4;
const WHITE = [1, 1, 1, 1];

/** What the node graphs of all materials share. */
export class NodeTools {
  /** The first graph that needs them makes them. */
  hitShaders: HitShaders | undefined;
  /** How many node textures were out of date in the last update, and are so far in this one. */
  #staleCounts = [0, 0];

  constructor(
    readonly renderer: WebGPURenderer,
    readonly engine: Engine,
    readonly textures: TextureSources,
  ) {}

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
    this.hitShaders?.dispose();
  }
}
