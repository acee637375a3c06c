import FXAANode from 'three/addons/tsl/display/FXAANode.js';
import { rtt, texture, toneMappingExposure, vec4 } from 'three/tsl';
import type {
  Node,
  NodeBuilder,
  NodeFrame,
  OrthographicCamera,
  PassNode,
  PerspectiveCamera,
  RTTNode,
  Texture,
} from 'three/webgpu';

export type ViewCamera = PerspectiveCamera | OrthographicCamera;

export interface Antialiasing {
  /** Draws the scene, and returns the texture that then holds the picture. */
  draw(frame: NodeFrame, camera: ViewCamera, drawScene: () => void): Texture;
  /** Drops any history, and its memory. */
  forget(): void;
  dispose(): void;
}

/** three's FXAA. It finds edges by how they look, so it works on the square root of the exposed light. */
export class Spatial implements Antialiasing {
  readonly #stages: RTTNode[];

  constructor(pass: PassNode) {
    const color = texture(pass.renderTarget.texture);
    const exposure = (toneMappingExposure as unknown as Node<'float'>).max(1e-12);
    const encoded = rtt(vec4(color.rgb.max(0).mul(exposure).sqrt(), color.a), null, null, { depthBuffer: false });
    const smooth = vec4(new FXAANode(encoded) as unknown as Node<'vec4'>);
    this.#stages = [encoded, rtt(vec4(smooth.rgb.pow2().div(exposure), smooth.a), null, null, { depthBuffer: false })];
  }

  /** Call it once, while a shader that reads the picture is being set up. */
  setup(builder: NodeBuilder): void {
    for (const stage of this.#stages) stage.setup(builder);
  }

  draw(frame: NodeFrame, _: ViewCamera, drawScene: () => void): Texture {
    drawScene();
    for (const stage of this.#stages) stage.updateBefore(frame);
    return this.#stages[1].value;
  }

  forget(): void {
    for (const stage of this.#stages) stage.setSize(1, 1);
  }

  dispose(): void {
    for (const stage of this.#stages) stage.dispose();
  }
}
