import { Graph } from '../../gpu/graph.js';
import type { Constants } from '../../gpu/kernel.js';
import type { SceneBindings } from '../rays/queues.js';
import { sizeOf } from '../screen/screen.js';
import { traceFirstLight } from './first-light.gen.js';

/** What the first light takes from a frame that has been declared. */
export interface FirstLightInput {
  scene: SceneBindings;
  constants: Constants;
  /** The frame's own texture of light, so that materials need not be bound anew when the frame takes over. */
  light: GPUTexture;
}

/** Lights the frames that lack their kernels. A driver takes seconds over those, and a fraction of that over this one. */
export class FirstLight {
  readonly #graph: Graph;

  constructor(device: GPUDevice) {
    this.#graph = new Graph(device);
  }

  compile(input: FirstLightInput): Promise<void> {
    this.#graph.compilesInBackground = false;
    this.#declare(input);
    return this.#graph.compile();
  }

  /** Returns false if its own kernel is still compiling. */
  render(input: FirstLightInput): boolean {
    const graph = this.#graph;
    graph.compilesInBackground = true;
    if (!graph.whenCompiled(() => this.#declare(input))) return false;
    graph.submit();
    return true;
  }

  dispose(): void {
    this.#graph.dispose();
  }

  #declare({ scene, constants, light }: FirstLightInput): true {
    const graph = this.#graph;
    graph.setSceneConstants(constants);
    graph.pass('first light', traceFirstLight, sizeOf(light), { ...scene, firstLightOut: light });
    return true;
  }
}
