import type { Graph } from '../../gpu/graph.js';
import { lengthOf, relativeTo, scaled } from '../../world/description.js';
import { isSoft } from '../../world/lights/lights.js';
import type { World } from '../../world/world.js';
import { planSunMap, SunMapScene, traceSunTile } from './sun-map-update.gen.js';
import { SUN_MAP_SIZE, SUN_TILE_SIZE, SunMap } from './sun_map.gen.js';

export interface SunMapBindings {
  sunMap: GPUBuffer;
  sunDepths: GPUTexture;
}

/** With fewer diffuse cells than this, a tile of the map takes more rays in a frame than the map saves. */
export const MIN_CELLS_FOR_SUN_MAP = 3 * SUN_TILE_SIZE ** 2;

/** Traces the next stale tile. There is a map only for a sun with hard shadows. */
export function updateSunMap(graph: Graph, world: World, probeGrid: GPUBuffer, enabled: boolean): SunMapBindings {
  const { lights, sunCount } = world.lightOrder;
  const exists = enabled && sunCount > 0 && lights[0].shadowed && !isSoft(lights[0]);
  const traced = exists ? graph.whenCompiled(() => traceNextTile(graph, world, probeGrid)) : undefined;
  return (
    traced ?? {
      sunMap: graph.buffer('no sun map', SunMap.bytes),
      sunDepths: graph.texture('no sun depths', 'r32float', [1, 1]),
    }
  );
}

function traceNextTile(graph: Graph, world: World, probeGrid: GPUBuffer): SunMapBindings {
  const { bounds } = world.accelerator;
  const sunMap = graph.buffer('sun map', SunMap.bytes);
  const sunDepths = graph.texture('sun depths', 'r32float', [SUN_MAP_SIZE, SUN_MAP_SIZE]);
  const [min, max] = [bounds?.min ?? world.origin, bounds?.max ?? world.origin];
  const half = scaled(relativeTo(min, max), 0.5);
  const sunMapScene = graph.uniform('sun map scene', SunMapScene, {
    bounds: [...relativeTo(half, relativeTo(world.origin, max)), lengthOf(half)],
    isRebased: Number(world.changes.rebased),
  });
  const bindings = {
    ...world.bindings,
    probeGrid,
    sunMapScene,
    sunMap,
    plannedSunMap: sunMap,
    sunDepthsOut: sunDepths,
  };
  graph.pass('sun map', planSunMap, 1, bindings);
  graph.pass('sun map', traceSunTile, [SUN_TILE_SIZE, SUN_TILE_SIZE], bindings);
  return { sunMap, sunDepths };
}
