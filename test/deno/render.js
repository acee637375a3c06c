// Run by Deno, whose WebGPU is wgpu and naga, as Firefox's is. It prints what it finds as JSON.
import { readdirSync } from 'node:fs';
import * as THREE from 'three/webgpu';
import { shapeCode } from '../../dist/bvh/procedural/code.gen.js';
import { provideShapeCode } from '../../dist/gpu/kernel.js';
import { pipelineFor } from '../../dist/gpu/pipelines.js';
import { RTGI } from '../../dist/index.js';
import { HeadlessCanvas } from '../../dist/node/canvas.js';
import { Capture } from '../../dist/node/capture.js';
import { collectFaults } from '../../dist/node/faults.js';

const DIST = new URL('../../dist/', import.meta.url);
const SIDE = 32;

globalThis.requestAnimationFrame ??= (callback) => setTimeout(() => callback(performance.now()), 16);
globalThis.cancelAnimationFrame ??= clearTimeout;
collectFaults();
const renderer = new THREE.WebGPURenderer({ canvas: new HeadlessCanvas() });
renderer.frameAutoUpdate = false;
await renderer.init();
renderer.setSize(SIDE, SIDE);
const { device } = renderer.backend;

/** Compiles every kernel with all its switches on, and returns their names. A refused one throws. */
async function compileKernels() {
  const names = [];
  provideShapeCode(shapeCode);
  for (const file of readdirSync(DIST, { recursive: true }).filter((name) => name.endsWith('.gen.js'))) {
    for (const kernel of Object.values(await import(new URL(file, DIST))).filter((value) => value?.entry)) {
      const switches = kernel.code.flatMap((text) => /^override (HAS_\w+)/.exec(text)?.[1] ?? []);
      await pipelineFor(device, kernel, Object.fromEntries(switches.map((name) => [name, true]))).compile();
      names.push(kernel.entry);
    }
  }
  return names;
}

/** A white floor under a sun. A half-clear black pane lies between it and both the sun and the camera, on the left. */
async function renderGlass() {
  const plane = (material) => new THREE.Mesh(new THREE.PlaneGeometry(2, 2).rotateX(-Math.PI / 2), material);
  const pane = plane(new THREE.MeshLambertMaterial({ color: 0, transparent: true, opacity: 0.5 }));
  const floor = plane(new THREE.MeshLambertMaterial());
  const scene = new THREE.Scene().add(
    floor,
    pane.translateX(-1).translateY(0.1),
    new THREE.DirectionalLight(0xffffff, Math.PI),
  );
  const camera = new THREE.PerspectiveCamera(30, 1, 0.1, 10).translateY(1).rotateX(-Math.PI / 2);
  const gi = new RTGI(renderer, scene, camera, { probeDensity: 1, probeBudget: 16, targetMs: null });
  const errors = [];
  gi.addEventListener('error', ({ error }) => errors.push(error.message));
  await gi.ready;
  const capture = new Capture(renderer, gi.outputNode);
  for (let i = 0; i < 8; i++) await capture.frame();
  const { data } = await capture.read();
  const redAt = (x) => data[3 * (SIDE * (SIDE / 2) + x)];
  return { errors, isActive: gi.active, behindGlass: redAt(4), inTheOpen: redAt(SIDE - 4) };
}

console.log(JSON.stringify({ kernels: await compileKernels(), ...(await renderGlass()) }));
Deno.exit();
