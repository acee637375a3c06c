// What each refinement of the trees saves: the same rays, with it and without.
import * as THREE from 'three/webgpu';
import { median } from '../src/util/median.js';
import type { Words } from '../src/gpu/struct.js';
import type { Accelerator } from '../src/bvh/accelerator.js';
import type { BlasInfo } from '../src/bvh/blas/mesh.js';
import type { Size } from '../src/gpu/resources.js';
import { bakeModel } from '../src/node/bake.js';
import { RecordingEngine } from '../src/node/recording-engine.js';
import { deviceOf, type HeadlessRenderer } from '../src/node/renderer.js';
import { loadView, type View } from '../src/node/view.js';
import { useBake } from '../src/three/sync/geometry/bakes.js';
import { OurContender } from './trace-ours.js';
import { cameraRays, diffuseRays, meanSteps } from './trace-rays.js';
import { randomFrom } from './world-scenes.js';

interface Variant {
  merges?: boolean;
  /** Takes something from each mesh before it is placed. */
  weaken?: (blas: BlasInfo) => void;
}

function weakenMeshes(accelerator: Accelerator, weaken: (blas: BlasInfo) => void): void {
  const addInstance = accelerator.addInstance.bind(accelerator);
  accelerator.addInstance = (mesh, ...placement): number => {
    const { blas } = mesh as { blas?: BlasInfo };
    if (blas) weaken(blas);
    return addInstance(mesh, ...placement);
  };
}

const VARIANTS: Record<string, Variant> = {
  'as it is': {},
  'with one top entry for each mesh': { weaken: ({ root }) => void (root.children = []) },
  'with box bounds alone': { weaken: ({ hull }) => void (hull.sphereRadius = hull.cylinderRadius = 1e30) },
  'with a BVH for each sub-mesh': { merges: false },
};

/** Large meshes that overlap, among round ones that are turned every way. */
function thicket(): Pick<View, 'scene' | 'camera'> {
  const random = randomFrom(5);
  const scene = new THREE.Scene();
  const material = new THREE.MeshStandardMaterial();
  const scatter = (geometry: THREE.BufferGeometry, count: number, side: number): void => {
    for (let i = 0; i < count; i++) {
      const mesh = new THREE.Mesh(geometry, material);
      mesh.position.set(side * (random() - 0.5), side * (random() - 0.5), side * (random() - 0.5));
      mesh.rotation.set(7 * random(), 7 * random(), 7 * random());
      scene.add(mesh);
    }
  };
  scatter(new THREE.TorusKnotGeometry(12, 0.3, 400, 12), 12, 10);
  scatter(new THREE.IcosahedronGeometry(0.7, 4), 2000, 40);
  const camera = new THREE.PerspectiveCamera(60, 16 / 9);
  camera.translateZ(25).updateMatrixWorld();
  return { scene, camera };
}

export async function reportGains({ renderer, software }: HeadlessRenderer, file?: string): Promise<void> {
  const view = file === undefined ? thicket() : await loadView(file, renderer);
  const size: Size = software ? [160, 90] : [1920, 1080];
  let rays: Words | undefined;
  async function report(name: string, { merges = true, weaken }: Variant): Promise<void> {
    const engine = new RecordingEngine(deviceOf(renderer));
    const { world } = engine;
    if (weaken) weakenMeshes(world.accelerator, weaken);
    await engine.load(view, renderer, { merges });
    const tracerOf = (batch: Words): OurContender =>
      new OurContender(deviceOf(renderer), world.accelerator, batch, size);
    const first = cameraRays(view.camera, size);
    const tracer = tracerOf((rays ??= diffuseRays(first, await tracerOf(first).bounces())));
    const times: number[] = [];
    for (let i = 0; i < (software ? 1 : 31); i++) times.push(await tracer.time(software ? 0 : 5));
    const steps = meanSteps(await tracer.bounces());
    console.log(`${name}: ${steps.toFixed(2)} steps a diffuse ray, ${median(times).toFixed(3)} ms`);
    engine.dispose();
  }
  for (const [name, variant] of Object.entries(VARIANTS)) await report(name, variant);
  useBake(view.scene, (await bakeModel(view.scene.clone(), renderer)).buffer as ArrayBuffer);
  await report('baked', {});
}
