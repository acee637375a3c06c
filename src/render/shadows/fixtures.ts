import type { Graph } from '../../gpu/graph.js';
import { lengthOf, relativeTo } from '../../world/description.js';
import type { World } from '../../world/world.js';
import { fitLights, FIXTURE_RAYS, Fixtures } from './fixtures.gen.js';

// The three reaches, as shares of the scene's diagonal. The lesser two are also limited by the camera's near plane,
// since nobody looks into a thing that is hardly larger than that.
const MAX_SHARE = 0.1;
const TINY_SHARE = 0.02;
const SMALL_NEAR_PLANES = 10;
const TINY_NEAR_PLANES = 2;

/** Gives each local light the clearance of the fixture that it is in: all of them if `fitsAll`, or else those that a change bears on. */
export function fitLightsToFixtures(graph: Graph, world: World, near: number, fitsAll: boolean): void {
  const { lights } = world.lightOrder;
  const { bounds } = world.accelerator;
  if (!(fitsAll || world.changes.anything) || lights.every(({ kind }) => kind === 'directional')) return;
  const size = bounds ? lengthOf(relativeTo(bounds.min, bounds.max)) : 0;
  const { bindings } = world;
  graph.pass('fixtures', fitLights, lights.length * FIXTURE_RAYS, {
    ...bindings,
    fittedLights: bindings.lights,
    fixtures: graph.uniform('fixtures', Fixtures, {
      maxReach: MAX_SHARE * size,
      smallReach: SMALL_NEAR_PLANES * near,
      tinyReach: Math.min(TINY_NEAR_PLANES * near, TINY_SHARE * size),
      fitsAll: Number(fitsAll),
    }),
  });
}
