import { expect, test } from 'vitest';
import { Scheduler } from '../../../util/scheduler.js';
import { GeometryCache } from './geometry-cache.js';

/** The states of the geometries of some hidden meshes beside one shown mesh. Sizes are in millions of triangles. */
function statesOfHidden(shown, hidden) {
  const cache = new GeometryCache({ scheduler: new Scheduler() });
  const geometries = [shown, ...hidden].map((millions, i) => {
    const request = { key: String(i), triangleCount: millions * 1e6, *read() {} };
    const user = { isShown: i === 0, followGeometry() {} };
    const cached = cache.acquire(request, user);
    cache.load(cached, request, false);
    cache.followUser(cached, user);
    return cached;
  });
  cache.trim(0);
  expect(geometries[0].state).toBe('loading');
  return geometries.slice(1).map(({ state }) => state);
}

test('hidden meshes are built beside a large scene, and the oldest give way to their own limit and to shown ones', () => {
  expect(statesOfHidden(3, [0.5, 0.5])).toEqual(['loading', 'loading']);
  expect(statesOfHidden(0.1, [1, 1, 1])).toEqual(['unloaded', 'loading', 'loading']);
  expect(statesOfHidden(4, [0.4, 0.4])).toEqual(['unloaded', 'loading']);
});
