// three builds a material's shaders when it first draws it, which holds the main thread for tens of milliseconds each.
// Its `compileAsync` does that ahead, but it ignores a pass's own way to draw an object, forgets the pass's lighting,
// and never pauses inside a build. So it only lists the draws here, and the steps below compile them.
import { defaultBuildStages, defaultShaderStages } from 'three/webgpu';
import type {
  Camera,
  Light,
  LightsNode,
  Material,
  Mesh,
  Node,
  NodeBuilder,
  NodeMaterial,
  Scene,
  WebGPURenderer,
} from 'three/webgpu';
import { nextTask, type Steps } from '../../util/scheduler.js';
import { findRenderObject, hasShader } from './built-shaders.js';
import type { RenderObject } from './encoded-draw.js';
import { nothing, override, withoutCallbacks, withOverrides } from './overrides.js';
import type { BuilderHook } from './shader-limits.js';

/** A pass sets the renderer up, calls its `render` or `compileAsync`, and puts it back as it was. */
export type Pass = () => unknown;

/** What `compileAsync` lists for one draw. */
interface Item {
  object: Mesh;
  material: Material;
  scene: Scene;
  camera: Camera;
  lightsNode: LightsNode;
  group: unknown;
  clippingContext: unknown;
  passId: string | null;
  renderContext: object;
  precompilationState: { item: Item | null };
}

/** A draw that is yet to be compiled. */
export interface ListedDraw {
  item: Item;
  /** Runs `work` with the renderer as it was for the draw. */
  inPass: <Result>(work: () => Result) => Result;
}

type Updates = Record<'updateForRender', (renderObject: RenderObject) => void>;

interface Internals {
  _compilationPromises: Item[];
  _precompilationState: unknown;
  _createObjectPipeline(...args: unknown[]): void;
  _beginPreCompile(state: Item['precompilationState']): void;
  _finishPreCompile(): void;
  _nodes: Updates &
    Record<'updateBefore' | 'updateAfter', Updates['updateForRender']> & {
      _createNodeBuilder(renderObject: RenderObject, material: Material): StagedBuilder;
    };
  _geometries: Updates;
  _bindings: Updates;
  _pipelines: { getForRender(renderObject: RenderObject, promises: Promise<void>[]): void };
}

type StagedBuilder = NodeBuilder & {
  context: { position?: Node };
  nodes: Set<Node & { updateValue?(): void }>;
  flowNodes: Record<string, Node[]>;
  prebuild(): void;
  setBuildStage(stage: string | null): void;
  setShaderStage(stage: string | null): void;
  flowNode(node: Node): void;
  flowNodeFromShaderStage(stage: string, node: Node): void;
  buildCode(): void;
  buildUpdateNodes(): void;
};

/** More pipelines at once than this hold up the frames. three has the same limit. */
const MAX_COMPILING = 16;

/** After this long, the page gets to run. One more step may take three times as long. */
const SLICE_MS = 8;

/**
 * A slice this long has listed a pass or built a shader. That takes three's code down new paths, so the JIT discards it
 * and the next frame may take three times as long. Such a frame is followed by no slice.
 */
const LONG_SLICE_MS = 12;

/** Draws share pipelines, and three tells only the first of them when one is compiled. */
const compilesByPipeline = new WeakMap<object, Promise<void>>();

const internalsOf = (renderer: WebGPURenderer): Internals => renderer as unknown as Internals;

/** Whether the renderer is only compiling, so that a node's update should draw nothing. */
export const isCompiling = (renderer: WebGPURenderer): boolean => internalsOf(renderer)._precompilationState !== null;

/** Returns what takes the place of three's handling of a draw, and adds that to `draws`. */
function listingInto(renderer: WebGPURenderer, draws: ListedDraw[]): Internals['_createObjectPipeline'] {
  const internals = internalsOf(renderer);
  const listItem = internals._createObjectPipeline.bind(internals);
  return (...args): void => {
    const items: Item[] = [];
    withOverrides(renderer, { _compilationPromises: items }, () => listItem(...args));
    const [item] = items;
    const { material, lightsNode, precompilationState } = item;
    const { lighting, shadowMap, debug } = renderer;
    const [{ enabled }, { onNodeBuilderCreated }] = [shadowMap, debug as unknown as BuilderHook];
    // The pre-pass sets one of these for the length of a draw, and a QuadMesh the other.
    const { depthWrite, vertexNode } = material as NodeMaterial;
    const { depthBuffer: depth, stencilBuffer: stencil } = renderer.getRenderTarget() ?? {
      depthBuffer: renderer.depth,
      stencilBuffer: renderer.stencil,
    };
    // Each render of the pass fills this very list anew.
    const lights: Light[] = lightsNode.getLights();
    precompilationState.item = item;
    const inPass = <Result>(work: () => Result): Result => {
      const lightsBefore = lightsNode.getLights();
      internals._beginPreCompile(precompilationState);
      lightsNode.setLights(lights);
      const restore = [
        // three's own method throws while it compiles.
        override(renderer, { lighting, isOccluded: () => false }),
        override(shadowMap, { enabled }),
        override(debug, { onNodeBuilderCreated }),
        override(material, vertexNode ? { depthWrite, vertexNode } : { depthWrite }),
        // `compileAsync` takes the canvas's buffers for those of any target.
        override(item.renderContext, { depth, stencil }),
      ];
      try {
        return work();
      } finally {
        for (const undo of restore) undo();
        lightsNode.setLights(lightsBefore);
        internals._finishPreCompile();
      }
    };
    draws.push({ item, inPass });
  };
}

/** Lists what `draw` would draw. Call it inside a pass. */
export function listDraws(renderer: WebGPURenderer, draw: () => void): ListedDraw[] {
  const draws: ListedDraw[] = [];
  withOverrides(renderer, { _handleObjectFunction: listingInto(renderer, draws) }, draw);
  return draws;
}

/** Lists what the camera sees in a pass. */
export function listPass(renderer: WebGPURenderer, pass: Pass): ListedDraw[] {
  const draws: ListedDraw[] = [];
  const compileAsync = renderer.compileAsync.bind(renderer);
  const renderObject = renderer.renderObject.bind(renderer);
  const listing = {
    renderObject: (...args: Parameters<typeof renderObject>): void => {
      const draw = renderer.getRenderObjectFunction() ?? renderObject;
      // An object's callbacks may draw or copy, as a lens flare's do, and nothing is being drawn.
      withoutCallbacks(args[0], () =>
        withOverrides(renderer, { renderObject }, () => Reflect.apply(draw, renderer, args) as void),
      );
    },
    _createObjectPipeline: listingInto(renderer, draws),
  };
  // The first frame meets the same fault as a listing that fails, and reports it.
  const list: typeof compileAsync = (scene, camera) =>
    withOverrides(renderer, listing, () => compileAsync(scene, camera)).catch(nothing);
  withOverrides(renderer, { render: list, compileAsync: list }, pass);
  return draws;
}

/** All materials share the nodes that read their maps, so a frame leaves another material's textures in them. */
function restoreReferences(builder: StagedBuilder): void {
  for (const node of builder.nodes) {
    if (!node.updateValue) continue;
    node.updateReference(builder);
    node.updateValue();
  }
}

/** Does what `NodeBuilder.build` does, with pauses. It gives up, and returns false, if the nodes are not `accepted`. */
function* buildInStages(builder: StagedBuilder, accepts?: Acceptor): Generator<void, boolean> {
  builder.prebuild();
  for (const stage of defaultBuildStages) {
    yield;
    restoreReferences(builder);
    if (stage === 'generate' && accepts?.(builder) === false) return false;
    builder.setBuildStage(stage);
    if (builder.context.position?.isNode) builder.flowNodeFromShaderStage('vertex', builder.context.position);
    for (const shader of defaultShaderStages) {
      builder.setShaderStage(shader);
      for (const node of builder.flowNodes[shader]) {
        if (stage === 'generate') builder.flowNode(node);
        else node.build(builder);
      }
    }
  }
  builder.setBuildStage(null);
  builder.setShaderStage(null);
  builder.buildCode();
  builder.buildUpdateNodes();
  return true;
}

/** Whether a shader whose nodes have been set up is wanted. */
export type Acceptor = (builder: NodeBuilder) => boolean;

/** Returns the compile of the draw's pipeline, if that is in the background. */
function* compileItem(
  renderer: WebGPURenderer,
  item: Item,
  accepts?: Acceptor,
): Generator<void, Promise<void> | undefined> {
  const { _nodes: nodes, _geometries, _bindings, _pipelines } = internalsOf(renderer);
  const { object, material, scene, camera, lightsNode, renderContext, clippingContext, passId } = item;
  const find = (): RenderObject =>
    findRenderObject(renderer, object, material, scene, camera, lightsNode, renderContext, clippingContext, passId);
  const renderObject = find();
  if (!hasShader(renderer, renderObject)) {
    const key = renderObject.getCacheKey();
    const builder = nodes._createNodeBuilder(renderObject, material);
    const isBuilt = yield* buildInStages(builder, accepts);
    // The material or the lights may have been edited in a pause.
    if (!isBuilt || find() !== renderObject || renderObject.getCacheKey() !== key) return undefined;
    const built = { _createNodeBuilder: (): unknown => Object.assign(builder, { build: nothing }) };
    withOverrides(nodes, built, () => renderObject.getMonitor());
    yield;
    if (find() !== renderObject) return undefined;
  }
  Object.assign(renderObject, { drawRange: object.geometry.drawRange, group: item.group });
  const compiles: Promise<void>[] = [];
  nodes.updateBefore(renderObject);
  for (const updates of [_geometries, nodes, _bindings]) updates.updateForRender(renderObject);
  _pipelines.getForRender(renderObject, compiles);
  nodes.updateAfter(renderObject);
  if (compiles.length > 0) compilesByPipeline.set(renderObject.pipeline!, compiles[0]);
  return compilesByPipeline.get(renderObject.pipeline!);
}

/** Builds the draws' shaders and compiles their pipelines. A draw that fails is left to three, which reports it. */
export function* compileDraws(renderer: WebGPURenderer, draws: Iterable<ListedDraw>, accepts?: Acceptor): Steps {
  const compiling = new Set<Promise<void>>();
  for (const { item, inPass } of draws) {
    const steps = compileItem(renderer, item, accepts);
    let step: ReturnType<typeof steps.next>;
    do {
      yield;
      try {
        step = inPass(() => steps.next());
      } catch {
        step = { done: true, value: undefined };
      }
    } while (!step.done);
    const compile = step.value;
    if (compile && !compiling.has(compile)) {
      compiling.add(compile);
      void compile.then(() => compiling.delete(compile));
    }
    if (compiling.size >= MAX_COMPILING) yield Promise.race(compiling);
  }
  yield Promise.all(compiling);
}

/** Runs steps in slices between the page's other tasks, until `signal` aborts. */
export async function runInSlices(steps: Steps, signal: AbortSignal): Promise<void> {
  let sliceMs = 0;
  for (let step: ReturnType<Steps['next']> | undefined; !step?.done;) {
    await (step?.value ?? nextTask());
    // The second wait ends at once, unless the frame in between was slow.
    if (sliceMs > LONG_SLICE_MS) await nextTask();
    if (signal.aborted) return;
    const start = performance.now();
    do {
      step = steps.next();
      sliceMs = performance.now() - start;
    } while (!step.done && !step.value && sliceMs < SLICE_MS);
  }
}
