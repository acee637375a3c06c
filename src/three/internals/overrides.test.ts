import { setFlagsFromString } from 'node:v8';
import { runInThisContext } from 'node:vm';
import { Scene } from 'three/webgpu';
import { expect, test } from 'vitest';
import { asPrepared, hasCallbacks, nothing, override, withOverrides } from './overrides.js';

test('an override ends with the values and the keys that the object had', () => {
  const scene = new Scene();
  const keys = Object.keys(scene);
  const state = () => [scene.visible, hasCallbacks(scene)];
  expect(withOverrides(scene, { visible: false, onAfterRender: nothing }, state)).toEqual([false, true]);
  expect(state()).toEqual([true, false]);
  expect(Object.keys(scene)).toEqual(keys);

  scene.onAfterRender = nothing;
  withOverrides(scene, { onAfterRender: () => {} }, nothing);
  expect(scene).toHaveProperty('onAfterRender', nothing);
});

test('an override is undone only once', () => {
  const scene = new Scene();
  const restore = override(scene, { name: 'overridden' });
  restore();
  scene.name = 'edited';
  restore();
  expect(scene.name).toBe('edited');
});

test('an override of an inherited method does not make V8 turn the object into a hash table', () => {
  setFlagsFromString('--allow-natives-syntax');
  const hasFastProperties = runInThisContext('(object) => %HasFastProperties(object)');
  const scene = new Scene();
  const restore = override(scene, { onAfterRender: nothing, onBeforeShadow: nothing });
  asPrepared(scene, nothing);
  restore();
  expect(hasFastProperties(scene)).toBe(true);

  Reflect.deleteProperty(scene, 'name');
  expect(hasFastProperties(scene)).toBe(false);
});
