// How true and how steady reflections are, on scenes made here.
import {
  AmbientLight,
  BoxGeometry,
  Color,
  DirectionalLight,
  Mesh,
  MeshBasicMaterial,
  MeshStandardMaterial,
  PerspectiveCamera,
  PlaneGeometry,
  Scene,
  Vector3,
  type WebGPURenderer,
} from 'three/webgpu';
import type { RTGIOptions } from '../src/index.js';
import { differences, error, flicker, mean, Rig, shrink, type Figure, type LinearImage } from './rig.js';

const REFERENCE_SAMPLES = 512;
const ROUGHNESSES = [0, 0.1, 0.2, 0.4, 0.7];
/** Degrees from the floor's normal. */
const ANGLES = { steep: 30, grazing: 75 };
const WALK_STEP = 1.4 / 60;

type Start = (scene: Scene, camera: PerspectiveCamera, options?: RTGIOptions) => Promise<Rig>;

function metalFloor(roughness: number): Mesh<PlaneGeometry, MeshStandardMaterial> {
  return new Mesh(
    new PlaneGeometry(60, 60).rotateX(-Math.PI / 2),
    new MeshStandardMaterial({ metalness: 1, roughness }),
  );
}

function cameraAt(position: Vector3, target: Vector3, fov: number): PerspectiveCamera {
  const camera = new PerspectiveCamera(fov, 16 / 9, 0.05, 200);
  camera.position.copy(position);
  camera.lookAt(target);
  return camera;
}

/**
 * A glowing wall at z = -2 that is blue all over, red left of x = 0 and green below `height`. In its reflection,
 * red over blue is the blur across, and green over blue the blur along.
 */
function edgeWall(height: number): Mesh[] {
  return [0, 1, 2, 3].map((i) => {
    const [isLeft, isLow] = [i % 2 === 0, i < 2];
    const material = new MeshBasicMaterial({ color: new Color(Number(isLeft), Number(isLow), 1) });
    const panel = new Mesh(new PlaneGeometry(30, isLow ? height : 30), material);
    panel.position.set(isLeft ? -15 : 15, isLow ? height / 2 : height + 15, -2);
    return panel;
  });
}

/** The share of the light in `channel` at each step across its edge, averaged along the edge. */
function edgeProfile({ width, data }: LinearImage, channel: number, xs: number[], ys: number[]): number[] {
  const [across, along] = channel === 0 ? [xs, ys] : [ys, xs];
  const sum = (a: number, c: number): number =>
    mean(along.map((b) => data[3 * (channel === 0 ? b * width + a : a * width + b) + c]));
  return across.map((a) => Math.min(1, sum(a, channel) / sum(a, 2)));
}

/** In pixels: the width of the logistic curve with the same area in its tails, or its slope if they are out of view. */
function edgeWidth(profile: number[], isWide: boolean): number {
  const half = profile.length >> 1;
  if (isWide) return half / Math.abs(mean(profile.slice(0, half)) - mean(profile.slice(half)));
  // A pixel's own width is part of any edge.
  return 1 + 4 * profile.reduce((total, p) => total + p * (1 - p), 0);
}

const range = (center: number, half: number): number[] =>
  Array.from({ length: 2 * Math.floor(half) }, (_, i) => Math.floor(center) - Math.floor(half) + i);

function edgeFigures(image: LinearImage, isWide = false): { across: number; along: number; energy: number } {
  const { width, height, data } = image;
  const blues = range(height / 2, height / 8).flatMap((y) =>
    range(width / 2, width / 4).map((x) => data[3 * (y * width + x) + 2]),
  );
  return {
    across: edgeWidth(edgeProfile(image, 0, range(width / 2, width / 2), range(height / 2, height / 40)), isWide),
    along: edgeWidth(edgeProfile(image, 1, range(width / 2, width / 16), range(height / 2, height / 2)), isWide),
    energy: mean(blues),
  };
}

async function* blur(start: Start): AsyncGenerator<Figure> {
  for (const [name, degrees] of Object.entries(ANGLES)) {
    const angle = (degrees * Math.PI) / 180;
    const floor = metalFloor(0);
    const scene = new Scene().add(floor, ...edgeWall(2 / Math.tan(angle)));
    // The lens is long enough to show the floor alone.
    const camera = cameraAt(
      new Vector3(0, 3 * Math.cos(angle), 3 * Math.sin(angle)),
      new Vector3(),
      Math.min(30, 0.75 * (90 - degrees)),
    );
    const rig = await start(scene, camera, { antialias: false });
    for (const roughness of ROUGHNESSES) {
      floor.material.roughness = roughness;
      const ours = edgeFigures(await rig.settle(), roughness > 0.3);
      const truth = edgeFigures(await rig.reference(REFERENCE_SAMPLES), roughness > 0.3);
      const off = (key: keyof typeof ours): number => Math.abs(ours[key] / truth[key] - 1);
      const widths = (['across', 'along'] as const)
        .map((key) => `${ours[key].toFixed(1)} for ${truth[key].toFixed(1)}`)
        .join(', ');
      yield {
        name: `blur, ${name}, roughness ${roughness} (pixels: ${widths})`,
        value: Math.max(off('across'), off('along')),
        atMost: 0.2,
      };
      yield { name: `energy, ${name}, roughness ${roughness}`, value: off('energy'), atMost: 0.05 };
    }
    rig.dispose();
  }
}

/** Coloured pillars in daylight on a glossy floor. The last of them is returned, for moving. */
function courtyard(roughness: number): { scene: Scene; camera: PerspectiveCamera; pillar: Mesh } {
  const sun = new DirectionalLight(0xffffff, 3);
  sun.position.set(0.5, 1, 0.8);
  const scene = new Scene().add(metalFloor(roughness), sun, new AmbientLight(0x88aaff, 1));
  scene.background = new Color(0x88aaff).multiplyScalar(1 / Math.PI);
  const pillars = [-3, -1.5, 1.5, 3, 0].map((x, i) => {
    const pillar = new Mesh(
      new BoxGeometry(0.6, 2, 0.6),
      new MeshStandardMaterial({ color: new Color().setHSL(i / 5, 0.8, 0.5) }),
    );
    pillar.position.set(x, 1, i === 4 ? -1 : -3);
    return pillar;
  });
  return {
    scene: scene.add(...pillars),
    camera: cameraAt(new Vector3(0, 1.5, 4), new Vector3(0, 0, 0), 50),
    pillar: pillars[4],
  };
}

async function* steadiness(start: Start): AsyncGenerator<Figure> {
  for (const roughness of [0, 0.25]) {
    const { scene, camera, pillar } = courtyard(roughness);
    const rig = await start(scene, camera, { debug: 'specular' });
    const inWorld = await rig.settle();
    yield { name: `flicker, roughness ${roughness}`, value: await flicker(rig), atMost: 0.01 };
    rig.gi.set({ screenTrace: true });
    yield {
      name: `screen trace on against off, roughness ${roughness}`,
      value: error(await rig.settle(), inWorld),
      atMost: 0.03,
    };
    rig.gi.set({ screenTrace: undefined });
    for (const [name, moved] of [
      ['strafing camera', camera],
      ['moving pillar', pillar],
    ] as const) {
      const step = (): number => (moved.position.x += WALK_STEP);
      const earlier = await rig.settle();
      const moving = await rig.frames(20, step);
      const settled = await rig.settle();
      const changed = differences(earlier, settled).data;
      const smear = mean(differences(moving, settled).data.filter((_, i) => changed[i] > 0.1));
      yield { name: `smear, ${name}, roughness ${roughness}`, value: smear, atMost: 0.08 };
    }
    rig.dispose();
  }
}

/** The camera tilts down until a pillar has left the screen, while a point of its reflection is followed. */
async function* slidingOff(start: Start): AsyncGenerator<Figure> {
  const { scene, camera, pillar } = courtyard(0);
  const rig = await start(scene, camera, { screenTrace: true });
  await rig.settle();
  const image = new Vector3(pillar.position.x, -1.5, pillar.position.z + 0.3);
  const levels: number[] = [];
  for (let i = 0; i < 30; i++) {
    const { width, height, data } = shrink(await rig.frames(2, () => camera.rotateX(-0.005)), 80);
    const { x, y } = image.clone().project(camera);
    const at = 3 * (Math.floor(((1 - y) / 2) * height) * width + Math.floor(((x + 1) / 2) * width));
    levels.push(mean(data.subarray(at, at + 3)));
  }
  yield {
    name: 'reflection of a pillar that slides off screen, spread',
    value: (Math.max(...levels) - Math.min(...levels)) / mean(levels),
    atMost: 0.05,
  };
  rig.dispose();
}

/** A lamp's edge, carried toward a glossy wall with the camera, must sharpen as the path tracer's does. */
async function* approach(start: Start): AsyncGenerator<Figure> {
  const wall = metalFloor(0.2).rotateX(Math.PI / 2);
  const camera = cameraAt(new Vector3(0, 0, 1.5), new Vector3(), 30);
  const panels = edgeWall(30).map((panel) => panel.rotateY(Math.PI).translateY(-30).translateZ(-2.1));
  const scene = new Scene().add(wall, camera.add(...panels));
  const rig = await start(scene, camera, { antialias: false });
  const onWall = (image: LinearImage): number => edgeFigures(image).across * camera.position.z;
  const far = onWall(await rig.settle());
  const near = onWall(await rig.frames(42, () => (camera.position.z -= WALK_STEP)));
  const truth = onWall(await rig.reference(REFERENCE_SAMPLES));
  yield { name: 'blur on a wall after walking up to it, over before', value: near / far, atMost: 0.5, unit: 'x' };
  yield { name: 'the same blur against the path tracer', value: Math.abs(near / truth - 1), atMost: 0.2 };
  rig.dispose();
}

export async function* reflectionFigures(renderer: WebGPURenderer, options: RTGIOptions): AsyncGenerator<Figure> {
  const start: Start = (scene, camera, more) => Rig.start(renderer, scene, camera, { ...options, ...more });
  for (const measure of [blur, steadiness, slidingOff, approach]) yield* measure(start);
}
