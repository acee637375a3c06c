import { haltonSequence } from 'three/addons/math/Halton.js';
import {
  float,
  metalness,
  outputStruct,
  roughness,
  sampler,
  smoothstep,
  texture,
  transmission,
  uniform,
  uv,
  velocity,
} from 'three/tsl';
import { HalfFloatType, Matrix4, NodeMaterial, QuadMesh, RendererUtils, RenderTarget, Vector4 } from 'three/webgpu';
import type {
  Material,
  MeshPhysicalNodeMaterial,
  Node,
  NodeFrame,
  PassNode,
  Texture,
  TextureNode,
  WebGPURenderer,
} from 'three/webgpu';
import type { Antialiasing, ViewCamera } from './antialiasing.js';
import { code } from './taa.gen.js';
import { wgslLibrary } from './wgsl-library.js';

/** How many pixels each frame is drawn to the right and down. */
const JITTERS = haltonSequence(2, 3, 32).map(([x, y]) => [0.5 - x, 0.5 - y] as const);
const matrix = new Matrix4();

const resolveFn = wgslLibrary(
  'taa',
  code,
)(`fn resolve(
  colors: texture_2d<f32>, velocities: texture_2d<f32>, depths: texture_depth_2d, history: texture_2d<f32>, bilinear: sampler,
  states: texture_2d<f32>, uv: vec2f, view_from_clip: mat4x4f, range: vec4f, previousDepth: vec4f, frame: vec4f
) -> mat4x4f {
  return antialiased(colors, velocities, depths, history, bilinear, states, uv, view_from_clip, range, previousDepth, frame);
}`);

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
  readonly #quad = new QuadMesh(new NodeMaterial());
  /** Each has the colours and their state. The first is the one that was drawn last. */
  readonly #targets = [0, 1].map(() => new RenderTarget(1, 1, { depthBuffer: false, type: HalfFloatType, count: 2 }));
  readonly #history: TextureNode[] = this.#targets[0].textures.map((own) => texture(own));
  readonly #view_from_clip = uniform(new Matrix4());
  readonly #range = uniform(new Vector4());
  readonly #previousDepth = uniform(new Vector4());
  readonly #frame = uniform(new Vector4());
  readonly #unjittered = new Matrix4();
  readonly #previous_view_from_world = new Matrix4();
  #frames = 0;

  /** `isStill` says whether a frame shows the same scene from the same place as the last, as far as is known. */
  constructor(pass: PassNode, isStill: () => boolean) {
    this.#pass = pass;
    this.#isStill = isStill;
    const [colors, states] = this.#history;
    const columns = resolveFn(
      ...['output', 'velocity', 'depth'].map((name) => texture(pass.getTexture(name))),
      colors,
      sampler(colors),
      states,
      uv(),
      this.#view_from_clip,
      this.#range,
      this.#previousDepth,
      this.#frame,
    ) as Node<'mat4'>;
    const resolved = columns.toVar() as unknown as { element(column: number): Node };
    const fragmentNode = outputStruct(resolved.element(0), resolved.element(1));
    Object.assign(this.#quad.material, { name: 'RTGI anti-aliasing', fragmentNode });
  }

  draw(frame: NodeFrame, camera: ViewCamera, drawScene: () => void): Texture {
    const { width, height } = this.#pass.renderTarget;
    const [x, y] = JITTERS[this.#frames % JITTERS.length];
    const clip_from_view = this.#unjittered.copy(camera.projectionMatrix);
    const view_from_clip = this.#view_from_clip.value.copy(camera.projectionMatrixInverse);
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
    for (const owned of [...this.#targets, this.#quad.material as NodeMaterial]) owned.dispose();
  }

  #resolve(renderer: WebGPURenderer, camera: ViewCamera, jitter: [x: number, y: number]): Texture {
    const { width, height } = this.#pass.renderTarget;
    const [past, next] = this.#targets;
    const hasHistory = this.#frames++ > 0 && past.width === width && past.height === height;
    const isLogarithmic = renderer.logarithmicDepthBuffer && 'isPerspectiveCamera' in camera;
    const { elements } = matrix.multiplyMatrices(this.#previous_view_from_world, camera.matrixWorld);
    this.#previousDepth.value.set(elements[2], elements[6], elements[10], elements[14]).negate();
    this.#previous_view_from_world.copy(camera.matrixWorldInverse);
    this.#range.value.set(camera.near, camera.far, Number(isLogarithmic), Number(renderer.reversedDepthBuffer));
    this.#frame.value.set(Number(hasHistory), Number(this.#isStill()), ...jitter);
    for (const [i, node] of this.#history.entries()) node.value = past.textures[i];
    for (const target of this.#targets) target.setSize(width, height);

    const state = RendererUtils.resetRendererState(renderer, undefined as never);
    renderer.setRenderTarget(next);
    this.#quad.render(renderer);
    RendererUtils.restoreRendererState(renderer, state);
    this.#targets.reverse();
    return next.texture;
  }
}
