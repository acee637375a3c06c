// What whole frames of light cost in large scenes.
import * as THREE from 'three/webgpu';
import { ClusteredLighting } from 'three/addons/lighting/ClusteredLighting.js';
import type { RTGIOptions } from '../src/index.js';
import { Capture } from '../src/node/capture.js';
import { loadView } from '../src/node/view.js';
import { createShowcase } from '../demo/showcase/showcase.js';
import type { Figure } from './rig.js';
import { measureSpeed, type Speed, type Stage } from './speed-measures.js';

function timeOf(
  renderer: THREE.WebGPURenderer,
  subject: Pick<Stage, 'scene' | 'camera' | 'pathLength'>,
  options: RTGIOptions = {},
): Promise<Speed> {
  return measureSpeed(
    { ...subject, renderer, pathFrames: 40, drawer: (output) => new Capture(renderer, output) },
    options,
  );
}

const msOf = ({ passes }: Speed, names: RegExp): number =>
  passes.reduce((sum, { name, ms }) => sum + (names.test(name) ? ms : 0), 0);

export async function measureShowcase(renderer: THREE.WebGPURenderer): Promise<Figure[]> {
  const { scene, camera, update } = createShowcase();
  const figures: Figure[] = [];
  for (const hour of [15.8, 22]) {
    update({ hour });
    let seconds = 0;
    const drawer: Stage['drawer'] = (output) => {
      const capture = new Capture(renderer, output);
      return {
        frame: () => (update({ seconds: (seconds += 1 / 60) }), capture.frame()),
        dispose: () => capture.dispose(),
      };
    };
    const speed = await measureSpeed({ renderer, scene, camera, drawer, pathLength: 3, pathFrames: 40 }, {});
    for (const { name, ms } of speed.passes) if (ms > 0.1) console.log(`  ${name.padEnd(32)}${ms.toFixed(2)} ms`);
    figures.push({ name: `the showcase's lighting at hour ${hour}`, value: speed.lightingMs, atMost: 6, unit: ' ms' });
  }
  return figures;
}

/** A hall with small lamps all over its floor. */
function hall(lamps: number): Pick<Stage, 'scene' | 'camera'> {
  const walls = new THREE.MeshStandardMaterial({ side: THREE.BackSide, roughness: 0.4 });
  const scene = new THREE.Scene().add(new THREE.Mesh(new THREE.BoxGeometry(80, 4, 80).translate(0, 2, 0), walls));
  for (let i = 0; i < lamps; i++) {
    const lamp = new THREE.PointLight(0xffffff, 2, 2.5);
    lamp.position.set(78 * (((i * 0.7548777) % 1) - 0.5), 1 + (i % 3), 78 * (((i * 0.5698403) % 1) - 0.5));
    scene.add(lamp);
  }
  const camera = new THREE.PerspectiveCamera(60, 16 / 9, 0.1, 200);
  camera.position.set(0, 1.7, 20);
  return { scene, camera };
}

export async function measureLights(renderer: THREE.WebGPURenderer): Promise<Figure[]> {
  const { lighting } = renderer;
  const times: number[] = [];
  for (const lamps of [10, 1000]) {
    renderer.lighting = new ClusteredLighting();
    const speed = await timeOf(renderer, hall(lamps));
    times.push(msOf(speed, /hits|shadow rays/));
    console.log(`  ${lamps} lamps: hits ${times.at(-1)!.toFixed(2)} ms, all ${speed.lightingMs.toFixed(2)} ms`);
  }
  for (const lightLookup of ['grid', 'tree'] as const) {
    renderer.lighting = new ClusteredLighting();
    const speed = await timeOf(renderer, hall(1000), { lightLookup });
    console.log(`  1000 lamps by the ${lightLookup}: hits ${msOf(speed, /hits|shadow rays/).toFixed(2)} ms`);
  }
  renderer.lighting = lighting;
  return [{ name: 'lighting hits with 1,000 lamps, over 10', value: times[1] / times[0], atMost: 2, unit: 'x' }];
}

export async function measureAlphaMethods(renderer: THREE.WebGPURenderer, file: string): Promise<Figure[]> {
  const view = await loadView(file, renderer);
  const times = new Map<string, number>();
  for (const alphaMethod of ['exact', 'dithered', 'shrunk', 'auto'] as const) {
    const speed = await timeOf(renderer, view, { alphaMethod });
    times.set(alphaMethod, msOf(speed, /rays in the world/));
    console.log(
      `  ${alphaMethod}: rays ${times.get(alphaMethod)!.toFixed(2)} ms, all ${speed.lightingMs.toFixed(2)} ms`,
    );
  }
  return [
    { name: 'shrunk triangles, over true tests', value: times.get('shrunk')! / times.get('exact')!, atMost: 0.6 },
  ];
}
