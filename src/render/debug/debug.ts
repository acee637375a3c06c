import type { LayerSignals } from '../compose/compose.js';
import type { Graph } from '../../gpu/graph.js';
import type { SceneBindings, VolumeBindings } from '../rays/queues.js';
import type { Layer } from '../screen/layer.js';
import { sizeOf } from '../screen/screen.js';
import { Debug } from './output.gen.js';
import { showProbes } from './probes.gen.js';
import { showSignal } from './signals.gen.js';
import { showRaster, showTraced } from './surfaces.gen.js';
import { PROBE_VIEWS, SIGNAL_VIEWS, SURFACE_VIEWS, TRACED_VIEWS, type DebugView } from './views.js';

const GROUPS = [
  [SURFACE_VIEWS, showRaster],
  [TRACED_VIEWS, showTraced],
  [SIGNAL_VIEWS, showSignal],
  [PROBE_VIEWS, showProbes],
] as const;

/** An inner buffer as linear colour. `farDepth` is the depth that shows as white. */
export function debugImage(
  graph: Graph,
  name: DebugView,
  scene: SceneBindings & VolumeBindings,
  { cells, light: { current: light } }: Layer,
  { diffuse, reflections }: LayerSignals,
  farDepth: number,
): GPUTexture {
  const debugOut = graph.texture('debug', 'rgba32float', sizeOf(light));
  const [names, kernel] = GROUPS.find(([group]) => group.some((view) => view === name))!;
  const resources = {
    ...scene,
    ...cells.bindings,
    ...reflections,
    ...(name.startsWith('diffuse-') ? diffuse.rays : { diffuseLinks: diffuse.rays.diffuseLinks }),
    light,
    debugOut,
    debugView: graph.uniform('debug view', Debug, { shown: names.findIndex((view) => view === name), farDepth }),
  };
  graph.pass<keyof typeof resources, string>('debug', kernel as never, sizeOf(light), resources);
  return debugOut;
}
