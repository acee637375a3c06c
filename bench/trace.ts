// `npm run bench -- trace VIEW.json`: our closest-hit kernel against three-mesh-bvh's, on the same rays.
import { median } from '../src/util/median.js';
import type { MeshSource } from '../src/bvh/blas/mesh.js';
import { buildMesh } from '../src/bvh/blas/stages.js';
import type { Size } from '../src/gpu/resources.js';
import type { Words } from '../src/gpu/struct.js';
import { createRenderer, deviceOf, type HeadlessRenderer } from '../src/node/renderer.js';
import { loadView } from '../src/node/view.js';
import { OurContender } from './trace-ours.js';
import { cameraRays, diffuseRays, meanSteps } from './trace-rays.js';
import { buildRival, rivalContender, type Contender } from './trace-rival.js';
import { RecordingEngine } from '../src/node/recording-engine.js';

interface Plan {
  size: Size;
  /** A GPU lowers its clock when it idles. So it is warmed up first, and each timed run follows `leadIn` others. */
  warmUpMs: number;
  leadIn: number;
  runs: number;
}

/** In million rays a second. */
interface Rates {
  ours: number;
  rival: number;
}

const GPU_PLAN: Plan = { size: [1920, 1080], warmUpMs: 1500, leadIn: 5, runs: 30 };
const SOFTWARE_PLAN: Plan = { size: [160, 90], warmUpMs: 0, leadIn: 0, runs: 3 };

/** Two distances agree within this share of the scene's diagonal. */
const DISTANCE_TOLERANCE = 1e-4;
/** The share of rays that may differ: those along an edge or a plane, where the two triangle tests round apart. */
const MAX_DISAGREEMENT = 2e-3;

/** The two take turns, so that both meet the same clock. */
async function measure(ours: Contender, rival: Contender, { size, warmUpMs, leadIn, runs }: Plan): Promise<Rates> {
  const round = async (): Promise<Rates> => ({ ours: await ours.time(leadIn), rival: await rival.time(leadIn) });
  await round();
  for (const start = performance.now(); performance.now() - start < warmUpMs;) await round();
  const rounds: Rates[] = [];
  for (let i = 0; i < runs; i++) rounds.push(await round());
  const rate = (side: keyof Rates): number => {
    const medianMs = median(rounds.map((times) => times[side]));
    return Number(((size[0] * size[1]) / 1000 / medianMs).toPrecision(4));
  };
  return { ours: rate('ours'), rival: rate('rival') };
}

async function checkAgreement(ours: Contender, rival: Contender, tolerance: number): Promise<number> {
  const [a, b] = [await ours.distances(), await rival.distances()];
  const share =
    a.filter((distance, i) => distance < 0 !== b[i] < 0 || !(Math.abs(distance - b[i]) <= tolerance)).length / a.length;
  if (share > MAX_DISAGREEMENT) throw new Error(`the two tracers disagree on ${(100 * share).toFixed(2)}% of the rays`);
  return 1 - share;
}

function buildMs(sources: readonly MeshSource[]): number {
  const start = performance.now();
  for (const source of sources) buildMesh(source);
  return performance.now() - start;
}

async function compare(
  file: string,
  { renderer, adapter, software }: HeadlessRenderer,
  engine: RecordingEngine,
): Promise<void> {
  const plan = software ? SOFTWARE_PLAN : GPU_PLAN;
  const { size } = plan;
  const view = await loadView(file, renderer);
  await engine.load(view, renderer);
  const { accelerator, instances } = engine.world;
  const sources = [...engine.sources.values()];
  const { bounds } = accelerator;
  if (!bounds) throw new Error(`${file} has no triangles to trace`);
  const diagonal = Math.hypot(...bounds.max.map((max, axis) => max - bounds.min[axis]));
  const triangles = sources.reduce((total, { parts }) => total + parts.length, 0);
  const bytesEach = (accelerator.bytes / triangles).toFixed(1);
  console.log(`${triangles} triangles of ${bytesEach} bytes, ${sources.length} meshes, ${instances.count} instances`);

  const ourBuildMs = buildMs(sources);
  const rivalScene = await buildRival(view.scene);
  console.log(`build on one thread: ours ${ourBuildMs.toFixed(0)} ms, rival ${rivalScene.buildMs.toFixed(0)} ms`);

  async function race(name: string, rays: Words): Promise<{ rates: Rates; bounces: Float32Array }> {
    const ours = new OurContender(deviceOf(renderer), accelerator, rays, size);
    const rival = rivalContender(renderer, rivalScene, rays, size);
    const rates = await measure(ours, rival, plan);
    const agreement = await checkAgreement(ours, rival, DISTANCE_TOLERANCE * diagonal);
    const bounces = await ours.bounces();
    console.log(
      `${name} rays: ${(rates.ours / rates.rival).toFixed(2)} times the rival, ` +
        `${meanSteps(bounces).toFixed(1)} steps a ray, ${(100 * agreement).toFixed(4)}% of hits agree`,
    );
    return { rates, bounces };
  }

  const rays = cameraRays(view.camera, size);
  const first = await race('camera', rays);
  const second = await race('diffuse', diffuseRays(rays, first.bounces));
  console.log(JSON.stringify({ adapter, camera: first.rates, diffuse: second.rates }));
}

export async function run(args: string[]): Promise<void> {
  if (args.length !== 1) throw new Error('usage: npm run bench -- trace VIEW.json');
  const headless = await createRenderer({ width: GPU_PLAN.size[0], height: GPU_PLAN.size[1] });
  const device = deviceOf(headless.renderer);
  const engine = new RecordingEngine(device);
  try {
    if (!device.features.has('timestamp-query')) throw new Error(`${headless.adapter} has no timestamp queries`);
    await compare(args[0], headless, engine);
  } finally {
    engine.dispose();
    await headless.dispose();
  }
}
