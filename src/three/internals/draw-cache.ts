// For each draw, three looks up a render object, checks its material, geometry and pipeline, and in a pass with a
// `velocity` target refreshes all its uniforms. Here three checks one mesh of each material, and the others
// that have neither moved nor changed their geometry are drawn as they were in the last frame.
import { DoubleSide, RenderObjectRefreshType } from 'three/webgpu';
import type { BufferGeometry, Material, Matrix4, Mesh, Object3D, RenderTarget, WebGPURenderer } from 'three/webgpu';
import { getOrCreate, sameItems } from '../../util/maps.js';
import { geometryStampOf } from '../sync/geometry/geometry-check.js';
import { deviceOf, nodeFrameOf } from './backend.js';
import { withPipelinesAtOnce } from './built-shaders.js';
import { EncodedDraw, executeBundles, type PassState, type RecordOf, type RenderObject } from './encoded-draw.js';
import { hasCallbacks } from './overrides.js';
import { lastDrawnMatrix } from './velocity.js';

export type DrawFunction = WebGPURenderer['renderObject'];

/** What a pass feeds to its shaders beyond what three knows of. A draw's uniforms are refreshed when one changes. */
export interface PassInputs {
  ofObject(object: Object3D): number;
  /** NaN, which differs from itself, has the material's draws refreshed in every frame. */
  ofMaterial(material: Material): number;
  /** Whether an earlier pass of the frame has found the material to be as it was, so that three need not look again. */
  isUnchanged?(material: Material): boolean;
  /** Whether the pass gives the material to three as it is, so that three can check it without drawing it. */
  isDrawnAsIs?(object: Object3D, material: Material): boolean;
  /** Hears that the device has refused a pipeline for the material. */
  onFailure(material: Material): void;
}

interface Internals {
  _currentRenderContext: RenderObject['context'];
  _nodes: { needsRefresh: (renderObject: RenderObject) => number };
  _pipelines: { updateForRender(renderObject: RenderObject): void };
  _attributes: { disposeVersion: number };
  backend: {
    draw(renderObject: RenderObject, info: unknown): void;
    get: RecordOf;
    pipelineUtils: { createBundleEncoder(context: RenderObject['context']): GPURenderBundleEncoder };
  };
  info: { update(object: Object3D, vertexCount: number, instanceCount: number): void };
}

/** The last render in which three found a material or a shader to be as it was, or in which a geometry's stamp was read. */
interface Check {
  render: number;
  stamp: number;
}

/** One mesh with one material, as it was when three last handled it. Its fields are flat, since they are read for every draw. */
interface Draw {
  readonly renderObject: RenderObject;
  readonly matrix: Matrix4;
  readonly material: Material;
  readonly context: unknown;
  readonly shaderCheck: Check;
  readonly materialCheck: Check;
  geometryStamp: number;
  clipping: RenderObject['clippingContext'];
  clippingKey: string | undefined;
  pipeline: object | null;
  encoded: EncodedDraw | undefined;
  receiveShadow: boolean;
  objectInput: number;
  materialInput: number;
  /** The last render that drew it. */
  render: number;
  /** Whether three has found it unchanged since it was last refreshed. */
  isSteady: boolean;
  /** The frame of its last move, until it has been refreshed in a later one, which brings its motion back to zero. */
  moveFrame: number | undefined;
  /** The mesh's draw with another material. */
  next: Draw | undefined;
}

/** A rehearsal's render draws this many meshes for the first time, or a sixteenth as many as it knows if that is more. */
export const REHEARSED_MESHES = 128;

/** A render records at most this many bundles, which takes about a millisecond. */
const BUNDLES_PER_RENDER = 32;

const { FULL, NONE } = RenderObjectRefreshType;
const never = (): boolean => false;

/** Whether its transform is all that a mesh has of its own. */
export function isRigid(object: Object3D): boolean {
  const { isMesh, count, morphTargetInfluences } = object as Partial<Mesh>;
  const isSpecial = 'isSkinnedMesh' in object || 'isInstancedMesh' in object || 'isBatchedMesh' in object;
  return isMesh === true && count === 1 && !morphTargetInfluences && !isSpecial;
}

/** The draws of one pass, from one frame to the next. */
export class DrawCache {
  readonly #renderer: WebGPURenderer;
  readonly #internals: Internals;
  readonly #target: RenderTarget;
  readonly #inputs: PassInputs;
  readonly #draws = new WeakMap<RenderObject, Draw>();
  /** The first of each rigid mesh's draws that three has found unchanged. */
  readonly #steadyDraws = new WeakMap<Object3D, Draw>();
  readonly #checks = new WeakMap<object, Check>();
  #shared: readonly unknown[] = [];
  #render = 0;
  /** The pass of this render, once three has drawn in it, unless that holds occlusion queries. */
  #pass: PassState | undefined;
  #passContext: unknown;
  #bundlesLeft = 0;
  /** The draw that three has just found unchanged, if it has. */
  #unchanged: Draw | undefined;
  /** The draw that three is refreshing for the first time, after a gap or after a move. */
  #returning: Draw | undefined;
  /** In a rehearsal, it says whether to draw an object. */
  #admits: ((object: Object3D) => boolean) | undefined;

  constructor(renderer: WebGPURenderer, target: RenderTarget, inputs: PassInputs) {
    this.#renderer = renderer;
    this.#internals = renderer as unknown as Internals;
    this.#target = target;
    this.#inputs = inputs;
  }

  /**
   * Runs `render`, which renders the pass once, with `draw` for each object that cannot be drawn as it was.
   * `shared` lists what all its draws depend on, such as the camera and the textures that they read.
   */
  run<Result>(shared: readonly unknown[], draw: DrawFunction, render: () => Result): Result {
    const [renderer, { _nodes: nodes, _attributes: attributes }] = [this.#renderer, this.#internals];
    const now = [...shared, attributes.disposeVersion];
    // A draw that has missed a render is refreshed, so skipping a number refreshes them all.
    this.#render += sameItems(this.#shared, now) ? 1 : 2;
    this.#shared = now;
    this.#bundlesLeft = BUNDLES_PER_RENDER;
    const [{ needsRefresh }, drawBefore] = [nodes, renderer.getRenderObjectFunction()];
    const askThree = needsRefresh.bind(nodes);
    nodes.needsRefresh = (renderObject): number =>
      renderObject.context.renderTarget === this.#target
        ? this.#needsRefresh(renderObject, askThree)
        : askThree(renderObject);
    // WebGL has no render pass to encode a draw into.
    const canReplay = deviceOf(renderer) !== undefined;
    renderer.setRenderObjectFunction((object, scene, camera, geometry, material, group, lights, clipping, passId) => {
      if (this.#admits?.(object) === false) return;
      if (canReplay && !passId && !scene.overrideMaterial && this.#replay(object, material, group, clipping)) return;
      if (this.#pass && this.#passContext === this.#internals._currentRenderContext) executeBundles(this.#pass);
      this.#unchanged = undefined;
      draw(object, scene, camera, geometry, material, group, lights, clipping, passId);
      this.#noteReturn();
      if (canReplay && !passId) this.#noteUnchanged(object, material);
    });
    try {
      // A draw that three had left out would be missing from the pass, and be replayed with no pipeline.
      return canReplay ? withPipelinesAtOnce(renderer, render) : render();
    } finally {
      this.#pass = undefined;
      nodes.needsRefresh = needsRefresh;
      renderer.setRenderObjectFunction(drawBefore);
    }
  }

  /**
   * A mesh's first two draws cost several times as much as later ones. Each of these steps has `render` draw the pass
   * with some more of the rigid meshes, for nobody to see, so that the first real frame finds them all known.
   */
  *rehearse(render: () => void): Generator<void, void> {
    const known = new Set<Object3D>();
    for (let stepsLeft = 2; stepsLeft > 0; stepsLeft--) {
      const most = known.size + Math.max(REHEARSED_MESHES, known.size / 16);
      this.#admits = (object) => {
        if (known.size < most && isRigid(object) && !hasCallbacks(object)) known.add(object);
        return known.has(object);
      };
      try {
        render();
      } finally {
        this.#admits = undefined;
      }
      if (known.size >= most) stepsLeft = 3;
      yield;
    }
  }

  /** Whether three found a material to be as it was, in the last render. */
  foundUnchanged(material: Material): boolean {
    return this.#checks.get(material)?.render === this.#render;
  }

  readonly #newBundleEncoder = (): GPURenderBundleEncoder | undefined => {
    const { backend, _currentRenderContext: context } = this.#internals;
    return this.#bundlesLeft-- > 0 ? backend.pipelineUtils.createBundleEncoder(context) : undefined;
  };

  #isVouchedFor({ material, materialInput, materialCheck }: Draw): boolean {
    if (!this.#inputs.isUnchanged?.(material) || materialInput !== this.#inputs.ofMaterial(material)) return false;
    materialCheck.render = this.#render;
    return true;
  }

  /** Has three check a draw's material and pipeline, and nothing else. It reports an edit only once, so then the draw is refreshed. */
  #passesCheck(draw: Draw): boolean {
    const { renderObject, material } = draw;
    if (material.version !== renderObject.version || !this.#inputs.isDrawnAsIs?.(renderObject.object, material))
      return false;
    const { _nodes: nodes, _pipelines: pipelines } = this.#internals;
    const isSame = nodes.needsRefresh(renderObject) === NONE;
    if (isSame) pipelines.updateForRender(renderObject);
    if (isSame && renderObject.pipeline === draw.pipeline) draw.materialCheck.render = this.#render;
    else draw.render = -1;
    return draw.render >= 0;
  }

  #replay(object: Object3D, material: Material, group: unknown, clipping: unknown): boolean {
    let draw = this.#steadyDraws.get(object);
    while (draw && draw.material !== material) draw = draw.next;
    const render = this.#render;
    if (!draw || !draw.isSteady || draw.render < render - 1) return false;
    const internals = this.#internals;
    const { geometry, receiveShadow, matrixWorld, count } = object as Mesh;
    const isSame =
      draw.shaderCheck.render === render &&
      draw.context === internals._currentRenderContext &&
      draw.clipping === clipping &&
      draw.clippingKey === draw.clipping?.cacheKey &&
      draw.geometryStamp === this.#stampOf(geometry) &&
      draw.receiveShadow === receiveShadow &&
      count === 1 &&
      !hasCallbacks(object) &&
      draw.objectInput === this.#inputs.ofObject(object) &&
      draw.matrix.equals(matrixWorld) &&
      (draw.materialCheck.render === render || this.#isVouchedFor(draw) || this.#passesCheck(draw));
    if (!isSame) return false;
    if (draw.encoded && this.#pass && !group) {
      draw.encoded.draw(this.#pass, this.#newBundleEncoder);
      internals.info.update(object, draw.encoded.vertexCount, 1);
    } else {
      // Between two frames, a load may have given it another pipeline, which is still compiling.
      if (draw.renderObject.pipeline !== draw.pipeline) return false;
      if (this.#pass) executeBundles(this.#pass);
      draw.renderObject.group = group;
      internals.backend.draw(draw.renderObject, internals.info);
    }
    draw.render = render;
    return true;
  }

  /** three's own answer as if the pass had no motion to keep, unless the draw's motion or the pass's inputs are stale. */
  #needsRefresh(renderObject: RenderObject, askThree: (renderObject: RenderObject) => number): number {
    const { object, material, geometry, pipeline } = renderObject;
    if (pipeline && this.#internals.backend.get(pipeline).error) this.#inputs.onFailure(material);
    const monitor = renderObject.getMonitor();
    const { needsVelocity } = monitor;
    const isStatic = object.static;
    // three checks nothing of a static object, so it could not vouch for the others with its material.
    monitor.needsVelocity = never;
    object.static = false;
    const answer = askThree(renderObject);
    monitor.needsVelocity = needsVelocity;
    object.static = isStatic;

    const draw = this.#draws.get(renderObject) ?? this.#addDraw(renderObject);
    const objectInput = this.#inputs.ofObject(object);
    const materialInput = this.#inputs.ofMaterial(material);
    const { frameId } = nodeFrameOf(this.#renderer);
    const isReturning = draw.render < this.#render - 1;
    if (isReturning || draw.moveFrame !== undefined) {
      this.#returning = draw;
      lastDrawnMatrix().copy(object.matrixWorld);
    }
    const hasChanged =
      answer === FULL ||
      isReturning ||
      draw.objectInput !== objectInput ||
      draw.materialInput !== materialInput ||
      hasCallbacks(object);
    const isStale = hasChanged || draw.moveFrame !== undefined;
    const mayHaveMoved = !draw.matrix.equals(object.matrixWorld) || (hasChanged && !isRigid(object));
    if (mayHaveMoved) draw.moveFrame = frameId;
    else if (draw.moveFrame !== frameId) draw.moveFrame = undefined;
    if (isStale || draw.pipeline !== pipeline) draw.encoded = undefined;
    draw.isSteady &&= !isStale;
    draw.matrix.copy(object.matrixWorld);
    draw.geometryStamp = this.#stampOf(geometry);
    draw.clipping = renderObject.clippingContext;
    draw.clippingKey = draw.clipping?.cacheKey;
    draw.pipeline = pipeline;
    draw.receiveShadow = object.receiveShadow;
    draw.objectInput = objectInput;
    draw.materialInput = materialInput;
    // A mesh with two groups of one material is drawn twice, and any change was found the first time.
    this.#unchanged = isStale || draw.render === this.#render ? undefined : draw;
    draw.render = this.#render;
    return isStale ? FULL : answer;
  }

  /** three may remember the mesh from elsewhere, by another draw. Its motion would then stay in this one for good. */
  #noteReturn(): void {
    const draw = this.#returning;
    this.#returning = undefined;
    if (draw && !lastDrawnMatrix().equals(draw.matrix)) draw.moveFrame = nodeFrameOf(this.#renderer).frameId;
  }

  /** If three has drawn a mesh just as in the last render, then its shader and its material are as they were. */
  #noteUnchanged(object: Object3D, material: Material): void {
    const draw = this.#unchanged;
    if (draw?.renderObject.object !== object || draw.renderObject.material !== material) return;
    // three draws the two sides of such a material one after the other.
    const isDrawnTwice = material.transparent && material.side === DoubleSide && !material.forceSinglePass;
    const { renderObject } = draw;
    draw.isSteady = !isDrawnTwice && isRigid(object) && draw.pipeline === renderObject.pipeline;
    if (!draw.isSteady) return;
    draw.shaderCheck.render = draw.materialCheck.render = this.#render;
    const { backend } = this.#internals;
    this.#pass = renderObject.context.occlusionQueryCount > 0 ? undefined : backend.get(renderObject.context);
    this.#passContext = renderObject.context;
    if (draw.encoded) return;
    draw.encoded = EncodedDraw.of(renderObject, (key) => backend.get(key));
    const others: Draw[] = [];
    for (let other = this.#steadyDraws.get(object); other; other = other.next)
      if (other.material !== material && other.render >= this.#render - 1) others.push(other);
    for (const [i, listed] of [draw, ...others].entries()) listed.next = others[i];
    this.#steadyDraws.set(object, draw);
  }

  #addDraw(renderObject: RenderObject): Draw {
    const { object, material, context, onDispose } = renderObject;
    const draw: Draw = {
      renderObject,
      matrix: object.matrixWorld.clone(),
      material,
      context,
      shaderCheck: this.#checkOf(renderObject.getMonitor()),
      materialCheck: this.#checkOf(material),
      geometryStamp: NaN,
      clipping: null,
      clippingKey: undefined,
      pipeline: null,
      encoded: undefined,
      receiveShadow: false,
      objectInput: NaN,
      materialInput: NaN,
      render: -1,
      isSteady: false,
      moveFrame: undefined,
      next: undefined,
    };
    renderObject.onDispose = (): void => {
      draw.render = -1;
      onDispose();
    };
    this.#draws.set(renderObject, draw);
    return draw;
  }

  /** It reads a geometry once in a render, as three does. */
  #stampOf(geometry: BufferGeometry): number {
    const check = this.#checkOf(geometry);
    if (check.render !== this.#render) check.stamp = geometryStampOf(geometry);
    check.render = this.#render;
    return check.stamp;
  }

  #checkOf(checked: object): Check {
    return getOrCreate(this.#checks, checked, () => ({ render: -1, stamp: 0 }));
  }
}
