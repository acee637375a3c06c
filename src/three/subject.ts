import type { Camera, Scene, WebGPURenderer } from 'three/webgpu';
import type { Size } from '../engine/index.js';
import type { ListedDraw } from './internals/precompile.js';
import type { GBufferSource } from './raster/gbuffer-nodes.js';
import type { UberPass } from './raster/ubershaders.js';

/** What is lit, which may change from one frame to the next, and who else reads its G-buffer. */
export interface Subject {
  readonly scene: Scene;
  readonly camera: Camera;
  readonly gbuffer: Pick<GBufferSource, 'show'>;
  /** The pass that draws the picture, if it is drawn frame after frame. */
  readonly livePass?: UberPass;
  /** The picture's size in pixels. */
  readonly size: Size;
  /** Compiles the pass that draws the picture. */
  compileAsync(renderer: WebGPURenderer): Promise<void>;
  /** Returns the steps of that pass's rehearsal, if it has one. */
  rehearse?(): Generator<void, void>;
  /** Lists the draw that presents its picture, if there is one. */
  listPresenting?(): ListedDraw[];
}
