// The main thread's time, and memory, with very many instances.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Object3D, WebGPURenderer } from 'three/webgpu';
import { median } from '../src/util/median.js';
import { mean, type Figure } from './rig.js';
import { instancedCountry, makeSpecies, staticCountry, streamedCountry, traffic, WORLD_SIDE } from './world-scenes.js';
import { WorldStage } from './world-stage.js';

const [INSTANCES, MESHES, MOVERS] = [100_000, 2000, 1000];
const WARM_UP_FRAMES = 200;
const FRAMES = 600;
const STREAMING_FRAMES = 10_000;
/** Metres a frame: 430 km/h, so that sectors stream and the origin moves all the time. */
const SPEED = 2;

async function travel(
  stage: WorldStage,
  movers: ReturnType<typeof traffic> | undefined,
  from: number,
  count: number,
): Promise<number[]> {
  const times: number[] = [];
  for (let frame = from; frame < from + count; frame++) {
    stage.camera.position.set(SPEED * frame, 5, WORLD_SIDE / 2);
    movers?.animate(frame);
    times.push(await stage.frame(movers?.object));
  }
  return times;
}

async function timeFrames(
  renderer: WebGPURenderer,
  country: Object3D,
  movers?: ReturnType<typeof traffic>,
): Promise<number[]> {
  movers?.animate(0);
  const stage = new WorldStage(renderer, movers ? [country, movers.object] : [country]);
  await stage.load();
  const times = await travel(stage, movers, 0, WARM_UP_FRAMES + FRAMES);
  stage.dispose();
  return times.slice(WARM_UP_FRAMES);
}

export async function measureInstances(renderer: WebGPURenderer): Promise<Figure[]> {
  const species = makeSpecies(MESHES);
  const figures: Figure[] = [];
  for (const [kind, make] of [
    ['instanced', instancedCountry],
    ['static', staticCountry],
  ] as const) {
    const times = await timeFrames(renderer, make(species, INSTANCES), traffic(species, MOVERS));
    const few = await timeFrames(renderer, make(species, INSTANCES / 10));
    const many = await timeFrames(renderer, make(species, INSTANCES));
    figures.push(
      { name: `${kind}, 1,000 moving: median frame`, value: median(times), atMost: 2, unit: ' ms' },
      { name: `${kind}, 1,000 moving: mean frame`, value: mean(times), atMost: 2, unit: ' ms' },
      {
        name: `${kind}, none moving: ten times the instances`,
        value: median(many) / median(few),
        atMost: 2,
        unit: 'x',
      },
    );
  }
  return figures;
}

function heldBytes(): number {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  // The second frees the buffers whose owners the first did.
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

export async function measureStreaming(renderer: WebGPURenderer): Promise<Figure[]> {
  const species = makeSpecies(MESHES);
  const [sectors, movers] = [streamedCountry(species, INSTANCES), traffic(species, MOVERS)];
  const stage = new WorldStage(renderer, [sectors, movers.object]);
  stage.camera.position.set(0, 5, WORLD_SIDE / 2);
  await sectors.fill(stage.camera);
  await stage.load();
  const settling = STREAMING_FRAMES / 10;
  await travel(stage, movers, 0, settling);
  const before = { cpu: heldBytes(), gpu: stage.world.bytes, instances: stage.world.instances.count };
  // The collections that were forced for that figure leave sweeping to do.
  await travel(stage, movers, settling, WARM_UP_FRAMES);
  const times = (await travel(stage, movers, settling + WARM_UP_FRAMES, STREAMING_FRAMES)).toSorted((a, b) => a - b);
  const after = { cpu: heldBytes(), gpu: stage.world.bytes, instances: stage.world.instances.count };
  stage.dispose();
  const describe = ({ cpu, gpu, instances }: typeof before): string =>
    `${instances} instances, ${(cpu / 1e6).toFixed(0)} MB of heap and ${(gpu / 1e6).toFixed(0)} MB on the GPU`;
  console.log(`streaming began with ${describe(before)}, and ended with ${describe(after)}`);
  return [
    { name: 'streaming: median frame', value: median(times), atMost: 2, unit: ' ms' },
    { name: 'streaming: 99 frames in 100', value: times[Math.floor(0.99 * times.length)], atMost: 8, unit: ' ms' },
    { name: 'streaming: worst of 10,000 frames', value: times.at(-1)!, atMost: 8, unit: ' ms' },
    { name: 'streaming: heap at the end over the start', value: after.cpu / before.cpu, atMost: 1.15, unit: 'x' },
    { name: 'streaming: GPU memory likewise', value: after.gpu / before.gpu, atMost: 1.15, unit: 'x' },
  ];
}
