import { Object3D, type Scene, type WebGPURenderer } from 'three/webgpu';

/**
 * Puts `overrides` in place of an object's properties or methods. Returns what gives it its values back, once.
 * An inherited one stays as a non-enumerable copy: `delete` would turn the object into a hash table, and so slow down
 * every later read of it, three's own included.
 */
export function override(target: object, overrides: object): () => void {
  const properties = target as Record<string, unknown>;
  const names = Object.keys(overrides);
  const before = names.map((name) => properties[name]);
  for (const name of names) {
    if (!Object.hasOwn(target, name)) Object.defineProperty(target, name, { writable: true, configurable: true });
    properties[name] = (overrides as Record<string, unknown>)[name];
  }
  return () => {
    for (let i = 0; i < names.length; i++) properties[names[i]] = before[i];
    names.length = 0;
  };
}

/** Runs `work` with `overrides` in place. */
export function withOverrides<Result>(target: object, overrides: object, work: () => Result): Result {
  const restore = override(target, overrides);
  try {
    return work();
  } finally {
    restore();
  }
}

/** Runs `render` with `draw` in place of the renderer's function for each object. */
export const withDrawFunction = <Result>(
  renderer: WebGPURenderer,
  draw: WebGPURenderer['renderObject'],
  render: () => Result,
): Result => withOverrides(renderer, { _renderObjectFunction: draw }, render);

export const nothing = (): void => {};

/** These overrides keep an object's callbacks from running. */
const NO_CALLBACKS = { onBeforeRender: nothing, onAfterRender: nothing };

const STOCK = Object3D.prototype as Record<keyof typeof NO_CALLBACKS, unknown>;

export const hasCallbacks = (object: Object3D): boolean =>
  object.onBeforeRender !== STOCK.onBeforeRender || object.onAfterRender !== STOCK.onAfterRender;

/** Runs `draw` with none of an object's callbacks, but for a BatchedMesh's, which chooses what that draws. */
export function withoutCallbacks(object: Object3D, draw: () => void): void {
  if (!hasCallbacks(object) || 'isBatchedMesh' in object) draw();
  else withOverrides(object, NO_CALLBACKS, draw);
}

/**
 * Runs `render` for a scene whose `onBeforeRender` has run and whose world matrices are up to date, so that neither
 * is done again. A render that a callback starts from inside this one still updates the matrices.
 */
export function asPrepared(scene: Scene, render: () => void): void {
  const restore = override(scene, { matrixWorldAutoUpdate: false });
  try {
    withOverrides(scene, { onBeforeRender: restore }, render);
  } finally {
    restore();
  }
}
