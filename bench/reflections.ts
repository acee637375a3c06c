// npm run bench -- reflections [--size WxH]: what each stage of the ray pipeline saves, on twisted iron bars,
// whose rays go every way.
import {
  AmbientLight,
  BoxGeometry,
  DirectionalLight,
  InstancedMesh,
  Matrix4,
  Mesh,
  MeshStandardMaterial,
  PerspectiveCamera,
  Scene,
  Vector3,
  type BufferGeometry,
} from 'three/webgpu';
import type { RTGIOptions } from '../src/index.js';
import { Capture } from '../src/node/capture.js';
import { openBench } from './arguments.js';
import { measureSpeed } from './speed-measures.js';

const BARS_PER_FENCE = 60;
const FENCES = 4;

const VARIANTS: Record<string, RTGIOptions> = {
  defaults: {},
  'variable rate off': { variableRate: false },
  'screen trace on': { screenTrace: true },
};

function twistedBar(): BufferGeometry {
  const bar = new BoxGeometry(0.05, 2.4, 0.05, 1, 160, 1).translate(0, 1.2, 0);
  const positions = bar.getAttribute('position');
  const vertex = new Vector3();
  for (let i = 0; i < positions.count; i++) {
    vertex.fromBufferAttribute(positions, i).applyAxisAngle(new Vector3(0, 1, 0), 14 * vertex.y);
    positions.setXYZ(i, vertex.x, vertex.y, vertex.z);
  }
  bar.computeVertexNormals();
  return bar;
}

function ironYard(): Scene {
  const bars = new InstancedMesh(
    twistedBar(),
    new MeshStandardMaterial({ color: 0x999999, metalness: 1, roughness: 0.15 }),
    BARS_PER_FENCE * FENCES,
  );
  for (let i = 0; i < bars.count; i++) {
    bars.setMatrixAt(
      i,
      new Matrix4()
        .makeRotationY(i)
        .setPosition(0.11 * ((i % BARS_PER_FENCE) - BARS_PER_FENCE / 2), 0, -0.7 * Math.floor(i / BARS_PER_FENCE)),
    );
  }
  const floor = new Mesh(
    new BoxGeometry(8, 0.1, 8).translate(0, -0.05, 0),
    new MeshStandardMaterial({ color: 0x555555, roughness: 0.3 }),
  );
  const wall = new Mesh(
    new BoxGeometry(8, 4, 0.2).translate(0, 2, -3.5),
    new MeshStandardMaterial({ color: 0xaa6644, roughness: 0.45 }),
  );
  const sun = new DirectionalLight(0xffffff, 3);
  sun.position.set(0.6, 1, 0.7);
  return new Scene().add(bars, floor, wall, sun, new AmbientLight(0xaaccff, 1));
}

export async function run(args: string[]): Promise<void> {
  const { renderer, options, dispose } = await openBench(args, '1920x1080');
  const camera = new PerspectiveCamera(55, 16 / 9, 0.05, 100);
  camera.position.set(0.5, 1.3, 2.6);
  camera.lookAt(0, 1, 0);
  const scene = ironYard();
  for (const [name, variant] of Object.entries(VARIANTS)) {
    const speed = await measureSpeed(
      { renderer, scene, camera, pathFrames: 40, drawer: (output) => new Capture(renderer, output) },
      { ...options, ...variant },
    );
    console.log(`${name.padEnd(20)}${speed.lightingMs.toFixed(2)} ms, ${speed.rays.reflection} reflection rays`);
  }
  await dispose();
}
