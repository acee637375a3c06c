// The speed measurements. They use nothing of Node's, so that a page can run them too.
import { Box3, Group, Vector3 } from 'three/webgpu';
import type { Camera, Mesh, Node, Scene, WebGPURenderer } from 'three/webgpu';
import { pass } from 'three/tsl';
import { median } from '../src/util/median.js';
import { RTGI, type RTGIOptions, type RTGIStats } from '../src/index.js';

export interface Stage {
  renderer: WebGPURenderer;
  scene: Scene;
  camera: Camera;
  /** How far the camera goes, if not a share of the scene's size. */
  pathLength?: number;
  /** The frames that this takes. Half as many frames come first, to warm up. */
  pathFrames?: number;
  /** Makes something that draws `output` once a call. The work before its promise is the frame's main-thread time. */
  drawer: (output: Node) => { frame(): Promise<void>; dispose(): void };
}

export interface Speed {
  /** Medians over the path. */
  passes: RTGIStats['passes'];
  lightingMs: number;
  slowestMs: number;
  /** Of the whole frame, three's part included. */
  mainThreadMs: number;
  rays: RTGIStats['raysByKind'];
  memoryBytes: number;
  /** From `new RTGI` to the end of the first lit frame, and the longest that the main thread was held in that time. */
  firstFrameMs: number;
  longestTaskMs: number;
}

const PATH_FRAMES = 120;
/** The path is a walk of this share of the scene's size, with a look to each side. */
const PATH_SHARE = 0.08;
const PATH_TURN_RADIANS = 0.35;

/** Draws the frames of the path, calling `after` for each, and returns their median main-thread time. */
async function walk(stage: Stage, frame: () => Promise<void>, after?: () => void): Promise<number> {
  const { scene, camera, pathFrames = PATH_FRAMES } = stage;
  const start = camera.clone();
  const length = stage.pathLength ?? PATH_SHARE * new Box3().setFromObject(scene).getSize(new Vector3()).length();
  const step = camera
    .getWorldDirection(new Vector3())
    .setY(0)
    .setLength(length / pathFrames);
  const times: number[] = [];
  for (let i = -(pathFrames >> 1); i < pathFrames; i++) {
    camera.position.copy(start.position).addScaledVector(step, Math.max(0, i));
    camera.quaternion.copy(start.quaternion);
    camera.rotateOnWorldAxis(camera.up, PATH_TURN_RADIANS * Math.sin((2 * Math.PI * Math.max(0, i)) / pathFrames));
    const began = performance.now();
    const drawn = frame();
    if (i >= 0) {
      times.push(performance.now() - began);
      after?.();
    }
    await drawn;
  }
  camera.position.copy(start.position);
  camera.quaternion.copy(start.quaternion);
  return median(times);
}

/** The main-thread time of a frame of three's own, with no RTGI. */
export async function measurePlain(stage: Stage): Promise<number> {
  const scenePass = pass(stage.scene, stage.camera);
  const drawer = stage.drawer(scenePass);
  const ms = await walk(stage, () => drawer.frame());
  drawer.dispose();
  scenePass.dispose();
  return ms;
}

export async function measureSpeed(stage: Stage, options: RTGIOptions): Promise<Speed> {
  const began = performance.now();
  let [lastTick, longestTaskMs] = [began, 0];
  const ticker = setInterval(() => {
    longestTaskMs = Math.max(longestTaskMs, performance.now() - lastTick);
    lastTick = performance.now();
  });
  const gi = new RTGI(stage.renderer, stage.scene, stage.camera, { targetMs: null, ...options, timing: true });
  const drawer = stage.drawer(gi.outputNode);
  await gi.ready;
  await drawer.frame();
  await gi.stats();
  const firstFrameMs = performance.now() - began;
  await new Promise((resolve) => setTimeout(resolve, 5));
  clearInterval(ticker);

  // The figures are read without waiting for them: a GPU that is left idle drops its clock.
  const reading: Promise<RTGIStats>[] = [];
  await walk(
    stage,
    () => drawer.frame(),
    () => reading.push(gi.stats()),
  );
  const frames = await Promise.all(reading);
  gi.set({ timing: false });
  const mainThreadMs = await walk(stage, () => drawer.frame());
  drawer.dispose();
  gi.dispose();
  const [{ passes, memoryBytes }] = frames;
  const totals = frames.map(({ lightingMs }) => lightingMs);
  return {
    passes: passes.map(({ name }) => ({
      name,
      ms: median(frames.map((frame) => frame.passes.find((timed) => timed.name === name)?.ms ?? 0)),
    })),
    lightingMs: median(totals),
    slowestMs: Math.max(...totals),
    rays: frames[frames.length >> 1].raysByKind,
    mainThreadMs,
    memoryBytes,
    firstFrameMs,
    longestTaskMs,
  };
}

/** Adds copies of the scene's meshes, each with triangles of its own, in a row beside it, to `times` as many. */
export function multiplyTriangles(scene: Scene, times: number): void {
  const width = new Box3().setFromObject(scene).getSize(new Vector3()).z;
  const copies = new Group();
  for (let i = 1; i < times; i++) {
    const copy = new Group().add(
      ...scene.children.filter((child) => !('isLight' in child)).map((child) => child.clone()),
    );
    copy.traverse((object) => {
      if ('isMesh' in object) (object as Mesh).geometry = (object as Mesh).geometry.clone();
    });
    copies.add(copy.translateZ(width * Math.ceil(i / 2) * (i % 2 ? 1 : -1)));
  }
  scene.add(copies);
}
