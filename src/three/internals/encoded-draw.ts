// What three's backend encodes for one mesh, with everything that it looks up for each draw looked up once.
import { CustomBlending } from 'three/webgpu';
import type { BufferAttribute, BufferGeometry, Material, Object3D, RenderTarget } from 'three/webgpu';

/** Tells three whether a render object's uniforms are stale. There is one for each shader. */
export interface Monitor {
  needsVelocity: unknown;
}

/** three's record of one object with one material in one pass. */
export interface RenderObject {
  object: Object3D;
  material: Material;
  geometry: BufferGeometry;
  context: { renderTarget: RenderTarget | null; occlusionQueryCount: number };
  clippingContext: { cacheKey: string } | null;
  clippingContextCacheKey: string;
  pipeline: object | null;
  group: unknown;
  /** The material's version when its shader was chosen. */
  version: number;
  initialCacheKey: number;
  _bindings: object[] | null;
  _nodeBuilderState: object | null;
  onDispose: () => void;
  getCacheKey(): number;
  getMonitor(): Monitor;
  getBindings(): object[];
  getVertexBuffers(): object[];
  getIndex(): BufferAttribute | null;
  getDrawParameters(): { vertexCount: number; firstVertex: number } | null;
}

/** The render pass that is being encoded, and what is bound in it. */
export interface PassState {
  currentPass: GPURenderPassEncoder;
  currentSets: { pipeline: unknown; bindingGroups: unknown[]; index: unknown; attributes: Record<number, unknown> };
  /** three executes these when the pass ends. */
  renderBundles: GPURenderBundle[];
}

const nothingBound = (): PassState['currentSets'] => ({
  attributes: {},
  bindingGroups: [],
  pipeline: null,
  index: null,
});

/** Executes the bundles that have been put off, so that what is encoded next comes after them. */
export function executeBundles(pass: PassState): void {
  if (pass.renderBundles.length === 0) return;
  pass.currentPass.executeBundles(pass.renderBundles);
  pass.renderBundles.length = 0;
  pass.currentSets = nothingBound();
}

/** What the backend holds for a pipeline, a bind group, an attribute or a pass. */
export interface BackendRecord extends PassState {
  pipeline: GPURenderPipeline | undefined;
  error?: boolean;
  group: GPUBindGroup;
  buffer: GPUBuffer;
}

export type RecordOf = (key: object) => BackendRecord;

/** A draw gets a bundle once its bind groups have been the same so many times. */
const DRAWS_BEFORE_BUNDLE = 8;

/**
 * The commands that draw a mesh. They hold for as long as its pipeline, its geometry and its render object do. Each mesh
 * has a bundle of its own, so that three's culling and order stay, and a run of such draws is one call.
 */
export class EncodedDraw {
  readonly vertexCount: number;
  readonly #firstVertex: number;
  readonly #pipeline: GPURenderPipeline;
  /** Records and not bind groups, since three may replace one that many meshes share. */
  readonly #groups: BackendRecord[];
  readonly #attributes: object[];
  readonly #buffers: GPUBuffer[];
  readonly #index: BufferAttribute | null;
  readonly #indexBuffer: GPUBuffer | undefined;
  readonly #indexFormat: GPUIndexFormat;
  readonly #lastGroups: GPUBindGroup[] = [];
  #sameDraws = 0;
  #bundle: GPURenderBundle | undefined;

  private constructor(renderObject: RenderObject, recordOf: RecordOf) {
    const { vertexCount, firstVertex } = renderObject.getDrawParameters()!;
    [this.vertexCount, this.#firstVertex] = [vertexCount, firstVertex];
    this.#pipeline = recordOf(renderObject.pipeline!).pipeline!;
    this.#groups = renderObject.getBindings().map(recordOf);
    this.#attributes = renderObject.getVertexBuffers();
    this.#buffers = this.#attributes.map((attribute) => recordOf(attribute).buffer);
    this.#index = renderObject.getIndex();
    this.#indexBuffer = this.#index ? recordOf(this.#index).buffer : undefined;
    this.#indexFormat = this.#index?.array instanceof Uint16Array ? 'uint16' : 'uint32';
  }

  /** There is none for a draw that sets more of the pass's state, whose count is on the GPU, or that draws nothing. */
  static of(renderObject: RenderObject, recordOf: RecordOf): EncodedDraw | undefined {
    const { material, geometry, pipeline, group } = renderObject;
    const isSpecial = material.stencilWrite || material.blending === CustomBlending;
    if (isSpecial || group || geometry.indirect || 'isInstancedBufferGeometry' in geometry) return undefined;
    const isReady = pipeline && recordOf(pipeline).pipeline && !recordOf(pipeline).error;
    return isReady && renderObject.getDrawParameters() ? new EncodedDraw(renderObject, recordOf) : undefined;
  }

  /** `newEncoder` returns nothing if no more bundles are to be recorded for now. */
  draw(pass: PassState, newEncoder: () => GPURenderBundleEncoder | undefined): void {
    const groups = this.#groups;
    const lastGroups = this.#lastGroups;
    for (let i = 0; i < groups.length; i++) {
      if (groups[i].group === lastGroups[i]) continue;
      lastGroups[i] = groups[i].group;
      [this.#bundle, this.#sameDraws] = [undefined, 0];
    }
    const encoder = !this.#bundle && ++this.#sameDraws >= DRAWS_BEFORE_BUNDLE && newEncoder();
    if (encoder) {
      this.#encode(encoder, nothingBound());
      this.#bundle = encoder.finish();
    }
    if (this.#bundle) return void pass.renderBundles.push(this.#bundle);
    executeBundles(pass);
    this.#encode(pass.currentPass, pass.currentSets);
  }

  #encode(pass: GPURenderCommandsMixin & GPUBindingCommandsMixin, bound: PassState['currentSets']): void {
    if (bound.pipeline !== this.#pipeline) pass.setPipeline((bound.pipeline = this.#pipeline));
    const [groups, attributes] = [this.#groups, this.#attributes];
    for (let i = 0; i < groups.length; i++) {
      const { group } = groups[i];
      if (bound.bindingGroups[i] !== group) pass.setBindGroup(i, (bound.bindingGroups[i] = group));
    }
    for (let i = 0; i < attributes.length; i++) {
      if (bound.attributes[i] === attributes[i]) continue;
      bound.attributes[i] = attributes[i];
      pass.setVertexBuffer(i, this.#buffers[i]);
    }
    if (!this.#indexBuffer) return pass.draw(this.vertexCount, 1, this.#firstVertex);
    if (bound.index !== this.#index) pass.setIndexBuffer(this.#indexBuffer, this.#indexFormat);
    bound.index = this.#index;
    pass.drawIndexed(this.vertexCount, 1, this.#firstVertex);
  }
}
