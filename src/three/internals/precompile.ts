// three builds a material's shaders when it first draws it, which for a whole scene holds the main thread for seconds.
// Its `compileAsync` does that work ahead and a little at a time, but it ignores a pass's own way to draw an object,
// and has forgotten the pass's lighting by the time that it builds the second one.
import type { Material, WebGPURenderer } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { nextTask } from '../../util/scheduler.js';
import { override, withoutCallbacks, withOverrides } from './overrides.js';
import type { BuilderHook } from './shader-limits.js';

/** A pass sets the renderer up, calls its `render` or `compileAsync`, and puts it back as it was. */
export type Pass = () => unknown;

/** One object that `compileAsync` has queued. */
interface Item {
  material: Material;
}

interface Compiler {
  _callDepth: number;
  _compilationPromises: Item[];
  _createObjectPipeline(...args: unknown[]): void;
  _beginPreCompile(state: { item: Item | null }): void;
  _finishPreCompile(): void;
}

/** For each item, what puts back the state that its pass had set when it was queued. That returns what undoes it. */
const passStates = new WeakMap<Item, () => (() => void)[]>();
const hooks = new WeakMap<Compiler, { users: number }>();

function savePassState(renderer: WebGPURenderer, item: Item, onBuild: () => void): void {
  const { lighting, shadowMap, debug } = renderer;
  const [{ enabled }, { depthWrite }, { onNodeBuilderCreated }] = [
    shadowMap,
    item.material,
    debug as unknown as BuilderHook,
  ];
  passStates.set(item, () => {
    onBuild();
    return [
      // three's own method throws while it compiles.
      override(renderer, { lighting, isOccluded: () => false }),
      override(shadowMap, { enabled }),
      override(debug, { onNodeBuilderCreated }),
      override(item.material, { depthWrite }),
    ];
  });
}

/** Has each item compiled in the state of its pass, until the returned function is called. */
function restorePassStates(compiler: Compiler): () => void {
  const hook = getOrCreate(hooks, compiler, () => ({ users: 0 }));
  const own = Object.getPrototypeOf(compiler) as Compiler;
  if (hook.users++ === 0) {
    const entered: (() => void)[][] = [];
    compiler._beginPreCompile = (state): void => {
      own._beginPreCompile.call(compiler, state);
      entered.push((state.item && passStates.get(state.item)?.()) ?? []);
    };
    compiler._finishPreCompile = (): void => {
      for (const undo of entered.pop() ?? []) undo();
      own._finishPreCompile.call(compiler);
    };
  }
  return () => {
    if (--hook.users === 0)
      for (const name of ['_beginPreCompile', '_finishPreCompile']) Reflect.deleteProperty(compiler, name);
  };
}

/** Runs a pass with `compileAsync` in place of `render`. It calls `onBuilt` when it comes to the last material. */
async function compilePass(
  renderer: WebGPURenderer,
  pass: Pass,
  signal: AbortSignal,
  onBuilt: () => void,
): Promise<void> {
  const compiler = renderer as unknown as Compiler;
  const compileAsync = renderer.compileAsync.bind(renderer);
  const renderObject = renderer.renderObject.bind(renderer);
  const queueItem = compiler._createObjectPipeline.bind(compiler);
  let compiled = Promise.resolve();
  let items: Item[] = [];
  const unbuilt = new Set<Material>();
  // `compileAsync` goes on to build the first item before it returns, and that may render. So each override ends early.
  const compile: typeof compileAsync = (scene, camera) => {
    restoreRender();
    const finish = compiler._finishPreCompile.bind(compiler);
    const restoreQueue = override(renderer, {
      // In a frame, our passes run inside the render of a full-screen quad, and three keeps each depth's objects apart.
      _callDepth: 0,
      renderObject: (...args: Parameters<typeof renderObject>): void => {
        const draw = renderer.getRenderObjectFunction() ?? renderObject;
        // An object's callbacks may draw or copy, as a lens flare's do, and nothing is being drawn.
        withoutCallbacks(args[0], () =>
          withOverrides(renderer, { renderObject }, () => Reflect.apply(draw, renderer, args) as void),
        );
      },
      _createObjectPipeline: (...args: unknown[]): void => {
        queueItem(...args);
        items = compiler._compilationPromises;
        const item = items.at(-1)!;
        unbuilt.add(item.material);
        savePassState(renderer, item, () => unbuilt.delete(item.material) && unbuilt.size === 0 && onBuilt());
      },
      _finishPreCompile: (): void => {
        finish();
        restoreQueue();
      },
    });
    compiled = compileAsync(scene, camera);
    restoreQueue();
    return compiled;
  };
  const restoreRender = override(renderer, { render: compile, compileAsync: compile });
  try {
    pass();
  } finally {
    restoreRender();
  }
  const cancel = (): number => (items.length = 0);
  signal.addEventListener('abort', cancel);
  await compiled.finally(() => signal.removeEventListener('abort', cancel));
}

/** Compiles what the camera sees in each pass, until `signal` aborts. They build their shaders in turn, so that a frame waits for one at most. */
export async function precompile(
  renderer: WebGPURenderer,
  passes: readonly Pass[],
  signal: AbortSignal,
): Promise<void> {
  const stop = restorePassStates(renderer as unknown as Compiler);
  const compiling: Promise<void>[] = [];
  for (const pass of passes) {
    await nextTask();
    if (signal.aborted) break;
    await new Promise<void>((next) => {
      compiling.push(compilePass(renderer, pass, signal, next));
      // A failure is thrown below, once every pass has ended.
      compiling.at(-1)!.then(next, () => next());
    });
  }
  await Promise.allSettled(compiling);
  stop();
  await Promise.all(compiling);
}
