// `npm run bench -- trace VIEW.json`: our closest-hit kernel against three-mesh-bvh's, on the same rays.
import { Accelerator, type TracedInstance } from '../src/bvh/accelerator.js';
import { buildMesh } from '../src/bvh/mesh.js';
import type { Size } from '../src/gpu/resources.js';
import type { Words } from '../src/gpu/struct.js';
import { createRenderer, deviceOf, type HeadlessRenderer } from '../src/node/renderer.js';
import { loadView } from '../src/node/view.js';
import { OurContender } from './trace-ours.js';
import { cameraRays, diffuseRays, RAY_WORDS } from './trace-rays.js';
import { buildRival, rivalContender, type Contender } from './trace-rival.js';
import { sceneMeshes, visibleMeshes, type SceneMesh } from './trace-scene.js';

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
    const medianMs = rounds.map((times) => times[side]).toSorted((a, b) => a - b)[runs >> 1];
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

function meanSteps(bounces: Float32Array): number {
  let steps = 0;
  for (let at = 3; at < bounces.length; at += RAY_WORDS) steps += bounces[at];
  return (steps * RAY_WORDS) / bounces.length;
}

function buildMs(meshes: readonly SceneMesh[]): number {
  const start = performance.now();
  for (const { source } of meshes) buildMesh(source);
  return performance.now() - start;
}

/** Returns the scene's diagonal. GPU space is the world's own, as it is for the rival. */
async function fill(accelerator: Accelerator, meshes: readonly SceneMesh[]): Promise<number> {
  const instances = meshes.flatMap(({ source, transforms }) => {
    const mesh = accelerator.addMesh(source);
    return transforms.map((world_from_object): TracedInstance => ({
      mesh,
      world_from_object,
      mask: 1,
      testedParts: 0,
      payload: [0, 0, 0, 0],
    }));
  });
  await accelerator.settle();
  for (const { mesh } of instances) if (mesh.error) throw mesh.error;
  accelerator.setInstances(instances, [0, 0, 0]);
  const { bounds } = accelerator;
  if (!bounds) throw new Error('the scene has no triangles to trace');
  const triangles = meshes.reduce((total, { source }) => total + source.parts.length, 0);
  const bytesEach = (accelerator.bytes / triangles).toFixed(1);
  console.log(
    `${triangles} triangles in ${meshes.length} meshes, ${instances.length} instances, ${bytesEach} bytes a triangle`,
  );
  return Math.hypot(...bounds.max.map((max, axis) => max - bounds.min[axis]));
}

async function compare(
  file: string,
  { renderer, adapter, software }: HeadlessRenderer,
  accelerator: Accelerator,
): Promise<void> {
  const plan = software ? SOFTWARE_PLAN : GPU_PLAN;
  const { size } = plan;
  const { scene, camera } = await loadView(file, renderer);
  const meshes = visibleMeshes(scene);
  const ourMeshes = sceneMeshes(meshes);
  const ourBuildMs = buildMs(ourMeshes);
  const diagonal = await fill(accelerator, ourMeshes);
  const rivalScene = await buildRival(meshes);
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

  const rays = cameraRays(camera, size);
  const first = await race('camera', rays);
  const second = await race('diffuse', diffuseRays(rays, first.bounces));
  console.log(JSON.stringify({ adapter, camera: first.rates, diffuse: second.rates }));
}

export async function run(args: string[]): Promise<void> {
  if (args.length !== 1) throw new Error('usage: npm run bench -- trace VIEW.json');
  const headless = await createRenderer({ width: GPU_PLAN.size[0], height: GPU_PLAN.size[1] });
  const device = deviceOf(headless.renderer);
  const accelerator = new Accelerator(device);
  try {
    if (!device.features.has('timestamp-query')) throw new Error(`${headless.adapter} has no timestamp queries`);
    await compare(args[0], headless, accelerator);
  } finally {
    accelerator.dispose();
    await headless.dispose();
  }
}
