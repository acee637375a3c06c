import type { Graph } from '../../gpu/graph.js';
import { lengthOf, relativeTo } from '../../world/description.js';
import type { World } from '../../world/world.js';
import { Fit, fitLights, FIXTURE_RAYS, Fixtures } from './fixtures.gen.js';

// The three reaches, as shares of the scene's diagonal. The lesser two are also limited by the camera's near plane,
// since nobody looks into a thing that is hardly larger than that.
const MAX_SHARE = 0.1;
const TINY_SHARE = 0.02;
const SMALL_NEAR_PLANES = 10;
const TINY_NEAR_PLANES = 2;

/** A light that things only move past is fitted once in this many frames, since a GPU waits for the slowest of its rays. */
const FRAMES_PER_REFIT = 8;

/**
 * Gives each local light the clearance of the fixture that it is in: all of them if `fitsAll`, or else those that a
 * change bears on. The scene has been the same for `stillFrames`.
 */
export function fitLightsToFixtures(
  graph: Graph,
  world: World,
  near: number,
  fitsAll: boolean,
  stillFrames: number,
): void {
  const { lights } = world.lightOrder;
  const { bounds } = world.accelerator;
  if (lights.every(({ kind }) => kind === 'directional')) return;
  const fits = graph.buffer('light fits', lights.length * Fit.bytes);
  if (!fitsAll && stillFrames > 1) return;
  const size = bounds ? lengthOf(relativeTo(bounds.min, bounds.max)) : 0;
  const { bindings } = world;
  graph.pass('fixtures', fitLights, lights.length * FIXTURE_RAYS, {
    ...bindings,
    fits,
    fittedLights: bindings.lights,
    fixtures: graph.uniform('fixtures', Fixtures, {
      maxReach: MAX_SHARE * size,
      smallReach: SMALL_NEAR_PLANES * near,
      tinyReach: Math.min(TINY_NEAR_PLANES * near, TINY_SHARE * size),
      fitsAll: Number(fitsAll),
      fitsStale: Number(stillFrames > 0 || graph.frame % FRAMES_PER_REFIT === 0),
    }),
  });
}
