import FXAANode from 'three/addons/tsl/display/FXAANode.js';
import { rtt, texture, toneMappingExposure, vec4 } from 'three/tsl';
import { OrthographicCamera, PerspectiveCamera } from 'three/webgpu';
import type { Node, NodeBuilder, NodeFrame, PassNode, RTTNode, Texture } from 'three/webgpu';
import { restartJitter, setUpWithoutPipeline, type TraaMethods } from '../internals/traa.js';
import { SettlingTRAA } from './settling-traa.js';

export type ViewCamera = PerspectiveCamera | OrthographicCamera;

export interface Antialiasing {
  /** Call it once, while a shader that reads the picture is being set up. */
  setup(builder: NodeBuilder): void;
  /** Draws the scene, and returns the texture that then holds the picture. */
  draw(frame: NodeFrame, camera: ViewCamera, drawScene: () => void): Texture;
  /** Drops any history, and its memory. */
  forget(): void;
  dispose(): void;
}

type Resolver = SettlingTRAA & TraaMethods;

function copyProjection(from: ViewCamera, to: ViewCamera): void {
  to.projectionMatrix.copy(from.projectionMatrix);
  to.projectionMatrixInverse.copy(from.projectionMatrixInverse);
}

/**
 * three's TRAA for any camera of one projection. It is tied to a camera for good, so it gets a stand-in. The jitter
 * lasts only while the scene is drawn: a pipeline has room for one, and that stays the application's.
 */
export class Temporal implements Antialiasing {
  readonly #pass: PassNode;
  readonly #standIn: ViewCamera;
  readonly #resolver: Resolver;

  constructor(pass: PassNode, projection: 'perspective' | 'orthographic', isStill: () => boolean) {
    this.#pass = pass;
    this.#standIn = projection === 'perspective' ? new PerspectiveCamera() : new OrthographicCamera();
    const [color, depth, velocity] = ['output', 'depth', 'velocity'].map((name) => pass.getTextureNode(name));
    this.#resolver = Object.assign(new SettlingTRAA(color, depth, velocity, this.#standIn), { isStill }) as Resolver;
  }

  setup(builder: NodeBuilder): void {
    setUpWithoutPipeline(this.#resolver, builder);
  }

  draw(frame: NodeFrame, camera: ViewCamera, drawScene: () => void): Texture {
    const [standIn, resolver] = [this.#standIn, this.#resolver];
    const { width, height } = this.#pass.renderTarget;
    copyProjection(camera, standIn);
    resolver.setViewOffset(width, height);
    copyProjection(standIn, camera);
    try {
      drawScene();
      Object.assign(standIn, { near: camera.near, far: camera.far });
      standIn.matrixWorld.copy(camera.matrixWorld);
      standIn.matrixWorldInverse.copy(camera.matrixWorldInverse);
      resolver.updateBefore(frame);
    } finally {
      resolver.clearViewOffset();
      copyProjection(standIn, camera);
    }
    return resolver.getTextureNode().value;
  }

  forget(): void {
    this.#resolver.setSize(1, 1);
    restartJitter(this.#resolver);
  }

  dispose(): void {
    this.#resolver.dispose();
  }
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
