import { haltonSequence } from 'three/addons/math/Halton.js';
import { float, metalness, roughness, smoothstep, transmission, velocity } from 'three/tsl';
import { HalfFloatType, Matrix4, RenderTarget } from 'three/webgpu';
import type {
  Material,
  MeshPhysicalNodeMaterial,
  Node,
  NodeFrame,
  PassNode,
  Texture,
  WebGPURenderer,
} from 'three/webgpu';
import { deviceOf, gpuTextureOf } from '../internals/backend.js';
import type { Antialiasing, ViewCamera } from './antialiasing.js';
import { TaaPass } from './taa-pass.js';

/** How many pixels each frame is drawn to the right and down. */
const JITTERS = haltonSequence(2, 3, 32).map(([x, y]) => [0.5 - x, 0.5 - y] as const);
const matrix = new Matrix4();

/** How much of a fragment is a sharp image of something else, which does not move as the fragment does. */
export function mirrorShareOf(material: Material): Node<'float'> {
  const { transmission: clear = 0, transmissionNode } = material as Partial<MeshPhysicalNodeMaterial>;
  if (!('isMeshStandardMaterial' in material)) return float(0);
  const imaging = clear > 0 || transmissionNode ? metalness.max(transmission) : metalness;
  return imaging.mul(smoothstep(0.15, 0.35, roughness).oneMinus());
}

/** Temporal anti-aliasing. The camera is jittered only while the scene is drawn, so the application never sees that. */
export class Temporal implements Antialiasing {
  readonly #pass: PassNode;
  readonly #isStill: () => boolean;
  readonly #drawn: Texture[];
  /** Each has the colours and their state. The first is the one that was drawn last. */
  readonly #targets = [0, 1].map(() => new RenderTarget(1, 1, { depthBuffer: false, type: HalfFloatType, count: 2 }));
  readonly #view_from_clip = new Matrix4();
  readonly #unjittered = new Matrix4();
  readonly #previous_view_from_world = new Matrix4();
  #resolver: TaaPass | undefined;
  #frames = 0;

  /** `isStill` says whether a frame shows the same scene from the same place as the last, as far as is known. */
  constructor(pass: PassNode, isStill: () => boolean) {
    this.#pass = pass;
    this.#isStill = isStill;
    this.#drawn = ['output', 'velocity', 'depth'].map((name) => pass.getTexture(name));
  }

  compile(renderer: WebGPURenderer): Promise<void> {
    return this.#resolverFor(renderer).compile();
  }

  draw(frame: NodeFrame, camera: ViewCamera, drawScene: () => void): Texture {
    const { width, height } = this.#pass.renderTarget;
    const [x, y] = JITTERS[this.#frames % JITTERS.length];
    const clip_from_view = this.#unjittered.copy(camera.projectionMatrix);
    const view_from_clip = this.#view_from_clip.copy(camera.projectionMatrixInverse);
    velocity.setProjectionMatrix(clip_from_view);
    camera.projectionMatrix.premultiply(matrix.makeTranslation((2 * x) / width, (-2 * y) / height, 0));
    camera.projectionMatrixInverse.copy(camera.projectionMatrix).invert();
    try {
      drawScene();
    } finally {
      camera.projectionMatrix.copy(clip_from_view);
      camera.projectionMatrixInverse.copy(view_from_clip);
      velocity.setProjectionMatrix(null);
    }
    return this.#resolve(frame.renderer as WebGPURenderer, camera, [x, y]);
  }

  forget(): void {
    for (const target of this.#targets) target.setSize(1, 1);
    this.#frames = 0;
  }

  dispose(): void {
    for (const owned of [...this.#targets, this.#resolver]) owned?.dispose();
  }

  #resolverFor(renderer: WebGPURenderer): TaaPass {
    return (this.#resolver ??= new TaaPass(deviceOf(renderer)!));
  }

  #resolve(renderer: WebGPURenderer, camera: ViewCamera, jitter: [x: number, y: number]): Texture {
    const { width, height } = this.#pass.renderTarget;
    const [past, next] = this.#targets;
    const hasHistory = this.#frames++ > 0 && past.width === width && past.height === height;
    const isLogarithmic = renderer.logarithmicDepthBuffer && 'isPerspectiveCamera' in camera;
    const { elements } = matrix.multiplyMatrices(this.#previous_view_from_world, camera.matrixWorld);
    const previousDepth = [2, 6, 10, 14].map((i) => -elements[i]);
    this.#previous_view_from_world.copy(camera.matrixWorldInverse);
    const range = [camera.near, camera.far, Number(isLogarithmic), Number(renderer.reversedDepthBuffer)];
    const frame = [Number(hasHistory), Number(this.#isStill()), ...jitter];
    for (const target of this.#targets) {
      target.setSize(width, height);
      if (!gpuTextureOf(renderer, target.texture)) renderer.initRenderTarget(target);
    }
    const onGpu = (textures: Texture[]): GPUTexture[] => textures.map((own) => gpuTextureOf(renderer, own)!);
    const resolver = this.#resolverFor(renderer);
    resolver.inputs.set(this.#view_from_clip.elements.concat(range, previousDepth, frame));
    resolver.draw(onGpu([...this.#drawn, ...past.textures]), onGpu(next.textures));
    this.#targets.reverse();
    return next.texture;
  }
}
