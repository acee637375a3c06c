// three builds a material's shaders and uploads its textures when it first draws it, which for a whole scene
// holds the main thread for seconds. This does that work ahead, a little at a time.
import type { Material, Mesh, Scene, Texture, WebGPURenderer } from 'three/webgpu';
import { inSlices } from '../../util/slices.js';

/** Sets the renderer up for a pass, calls its `render` or `compileAsync`, and puts it back as it was. */
export type Pass = () => unknown;

/** Puts `methods` over the renderer's own, and returns how to take them off. */
function shadow(renderer: WebGPURenderer, methods: Partial<Record<keyof WebGPURenderer, unknown>>): () => void {
  const own = Object.keys(methods).map((name) => [name, Reflect.get(renderer, name)] as const);
  Object.assign(renderer, methods);
  return () => Object.assign(renderer, Object.fromEntries(own));
}

/**
 * Starts to compile the first material of `pass` that is not in `seen`. One at a time, because three builds only
 * the first before it returns, and has by then forgotten which lighting the pass had.
 */
function compileNext(renderer: WebGPURenderer, pass: Pass, seen: Set<Material>): Promise<void> {
  let compiled = Promise.resolve();
  let hasFound = false;
  const renderObject: WebGPURenderer['renderObject'] = (...args) => {
    const material = args[4];
    if (hasFound || seen.has(material)) return;
    hasFound = true;
    seen.add(material);
    restore();
    Reflect.apply(renderer.getRenderObjectFunction() ?? renderer.renderObject.bind(renderer), renderer, args);
  };
  const compileAsync = renderer.compileAsync.bind(renderer);
  const compile: typeof compileAsync = (scene, camera) => (compiled = compileAsync(scene, camera));
  const restore = shadow(renderer, { render: compile, compileAsync: compile, renderObject });
  try {
    pass();
  } finally {
    restore();
  }
  return compiled;
}

function texturesOf(scene: Scene): Set<Texture> {
  const textures = new Set<Texture>();
  scene.traverseVisible((object) => {
    for (const value of [(object as Partial<Mesh>).material ?? []]
      .flat()
      .flatMap((material): unknown[] => Object.values(material))) {
      const texture = value as Texture | null;
      if (texture?.isTexture && texture.version > 0 && !texture.isRenderTargetTexture) textures.add(texture);
    }
  });
  return textures;
}

/** For as long as it `isWanted`. */
export function uploadTextures(renderer: WebGPURenderer, scene: Scene, isWanted: () => boolean): Promise<void> {
  return inSlices(texturesOf(scene), (texture) => isWanted() && renderer.initTexture(texture));
}

/** Compiles what the camera sees in each pass, for as long as it `isWanted`. */
export async function warmUp(renderer: WebGPURenderer, passes: Pass[], isWanted: () => boolean): Promise<void> {
  const compiling: Promise<void>[] = [];
  function* steps(): Generator<() => void> {
    for (const pass of passes) {
      const seen = new Set<Material>();
      for (let before = -1; seen.size > before;) {
        before = seen.size;
        yield () => compiling.push(compileNext(renderer, pass, seen));
      }
    }
  }
  await inSlices(steps(), (step) => isWanted() && step());
  await Promise.all(compiling);
}
