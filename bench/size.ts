// npm run bench -- size: what a browser downloads of ours, minified and gzipped, to light a plain scene.
import { execSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import * as THREE from 'three/webgpu';
import { createRenderer } from '../src/node/renderer.js';
import { bundle, openPage, type Chunk, type Page } from './bundle.js';
import { describe } from './rig.js';

const FRAMES = 8;
/** A page with an animation loop and a real GPU fetches these after its first frames, whatever its scene. */
const FETCHED_LATER = ['ubershaders'];

const kilobytesOf = (chunks: readonly Chunk[]): number =>
  chunks.reduce((sum, { gzippedBytes }) => sum + gzippedBytes, 0) / 1000;

/** Stock materials, a texture, instances, a see-through pane, an environment, a sun and a point light. */
export function plainScene(): THREE.Scene {
  const map = new THREE.DataTexture(new Uint8Array(4 * 8 * 4).fill(200), 8, 4);
  map.needsUpdate = true;
  const material = (parameters: THREE.MeshStandardMaterialParameters): THREE.Material =>
    new THREE.MeshStandardMaterial(parameters);
  const scene = new THREE.Scene().add(
    new THREE.Mesh(new THREE.PlaneGeometry(50, 50).rotateX(-Math.PI / 2), material({ map })),
    new THREE.Mesh(new THREE.TorusKnotGeometry(), material({ metalness: 1, roughness: 0.1 })),
    new THREE.InstancedMesh(new THREE.BoxGeometry(), material({ emissive: 0x884400 }), 4).translateX(2),
    new THREE.Mesh(new THREE.PlaneGeometry(), material({ transparent: true, opacity: 0.5 })).translateZ(2),
    new THREE.DirectionalLight(),
    new THREE.PointLight().translateY(3),
  );
  scene.environment = Object.assign(map.clone(), { mapping: THREE.EquirectangularReflectionMapping });
  return scene;
}

/** Loads a scene in the page, and draws its first frames. */
export async function light({ RTGI }: Page, renderer: THREE.WebGPURenderer, scene: THREE.Scene): Promise<void> {
  const gi = new RTGI(renderer, scene, new THREE.PerspectiveCamera().translateY(1).translateZ(5));
  const target = new THREE.RenderTarget(16, 16);
  renderer.setRenderTarget(target);
  await gi.ready;
  for (let i = 0; i < FRAMES; i++) {
    renderer.updateFrame();
    gi.render();
    await renderer.readRenderTargetPixelsAsync(target, 0, 0, 1, 1);
  }
  renderer.setRenderTarget(null);
  if (!gi.active) throw new Error('The scene was not lit');
  for (const owned of [gi, target]) owned.dispose();
}

export async function run(): Promise<void> {
  const root = fileURLToPath(new URL('../..', import.meta.url));
  execSync('node scripts/build-package.mjs', { cwd: root, stdio: 'inherit' });
  const { chunks } = await bundle(root);
  const { renderer, dispose } = await createRenderer({ width: 16, height: 16 });
  const page = await openPage(root, chunks);
  await light(page, renderer, plainScene()).finally(() => page.close());
  await dispose();
  const fetched = chunks.filter((chunk) => page.requested.includes(chunk) || FETCHED_LATER.includes(chunk.name));
  console.log(describe({ name: 'a plain scene, gzipped', value: kilobytesOf(fetched), atMost: 120, unit: ' KB' }));
  for (const chunk of chunks) {
    const when = fetched.includes(chunk) ? 'of that' : 'on first use';
    console.log(`     ${when}, ${chunk.name}: ${kilobytesOf([chunk]).toFixed(1)} KB`);
  }
}
