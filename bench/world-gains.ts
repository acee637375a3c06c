// What each refinement of the trees saves: the same rays, with it and without.
import type { Words } from '../src/gpu/struct.js';
import type { Accelerator } from '../src/bvh/accelerator.js';
import type { MeshShape } from '../src/bvh/mesh.js';
import type { Size } from '../src/gpu/resources.js';
import { bakeModel } from '../src/node/bake.js';
import { fillWorld } from '../src/node/recording-world.js';
import { deviceOf, type HeadlessRenderer } from '../src/node/renderer.js';
import { loadView } from '../src/node/view.js';
import { useBake } from '../src/three/bakes.js';
import { World } from '../src/world/world.js';
import { median } from './rig.js';
import { OurContender } from './trace-ours.js';
import { cameraRays, diffuseRays, meanSteps } from './trace-rays.js';

interface Variant {
  merges?: boolean;
  /** Takes something from each mesh before it is placed. */
  weaken?: (shape: MeshShape) => void;
}

function weakenMeshes(accelerator: Accelerator, weaken: (shape: MeshShape) => void): void {
  const addInstance = accelerator.addInstance.bind(accelerator);
  accelerator.addInstance = (mesh, ...placement): number => {
    const { shape } = mesh as { shape?: MeshShape };
    if (shape) weaken(shape);
    return addInstance(mesh, ...placement);
  };
}

const VARIANTS: Record<string, Variant> = {
  'as it is': {},
  'with one top entry for each mesh': { weaken: ({ root }) => void (root.children = []) },
  'with box bounds alone': { weaken: ({ hull }) => void (hull.sphereRadius = hull.cylinderRadius = 1e30) },
  'with a tree for each sub-mesh': { merges: false },
};

export async function reportGains({ renderer, software }: HeadlessRenderer, file: string): Promise<void> {
  const view = await loadView(file, renderer);
  const size: Size = software ? [160, 90] : [1920, 1080];
  let rays: Words | undefined;
  async function report(name: string, { merges = true, weaken }: Variant): Promise<void> {
    const world = new World(deviceOf(renderer));
    if (weaken) weakenMeshes(world.accelerator, weaken);
    await fillWorld(world, view, renderer, { merges });
    const tracerOf = (batch: Words): OurContender =>
      new OurContender(deviceOf(renderer), world.accelerator, batch, size);
    const first = cameraRays(view.camera, size);
    const tracer = tracerOf((rays ??= diffuseRays(first, await tracerOf(first).bounces())));
    const times: number[] = [];
    for (let i = 0; i < (software ? 1 : 31); i++) times.push(await tracer.time(software ? 0 : 5));
    const steps = meanSteps(await tracer.bounces());
    console.log(`${name}: ${steps.toFixed(2)} steps a diffuse ray, ${median(times).toFixed(3)} ms`);
    world.dispose();
  }
  for (const [name, variant] of Object.entries(VARIANTS)) await report(name, variant);
  useBake(view.scene, (await bakeModel(view.scene.clone(), renderer)).buffer as ArrayBuffer);
  await report('baked', {});
}
