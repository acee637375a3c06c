// How calm and how quick the light is, on any view that has a sun.
import { Box3, BoxGeometry, Mesh, MeshStandardMaterial, PointLight, Vector3 } from 'three/webgpu';
import type { DirectionalLight, WebGPURenderer } from 'three/webgpu';
import type { RTGIOptions } from '../src/index.js';
import { loadView, type View } from '../src/node/view.js';
import { differences, distance, error, flicker, mean, Rig, shrink, type Figure, type LinearImage } from './rig.js';

const RESPONSE_FRAMES = 30;
const REFERENCE_SAMPLES = 512;
/** 1.4 m/s at 60 frames a second, in the views' metres. */
const WALK_STEP = 1.4 / 60;
const TURN_STEP = (30 * Math.PI) / 180 / 60;

interface Stage extends View {
  start: (options?: RTGIOptions) => Promise<Rig>;
  sun: DirectionalLight;
  bounds: Box3;
  /** Level, and the way that the camera looks. */
  ahead: Vector3;
  right: Vector3;
}

/** The light that we gather, before anti-aliasing. The direct light changes at once, and would flatter the figures. */
const OUR_LIGHT: RTGIOptions = { debug: 'diffuse' };

const box = (size: Vector3): Mesh =>
  new Mesh(new BoxGeometry(...size.toArray()), new MeshStandardMaterial({ color: 0x808080 }));

/** The share of the way from `before` to the settled light that it has come, a short time after a change. */
async function response(rig: Rig, before: LinearImage | undefined): Promise<[share: number, settled: LinearImage]> {
  const soon = shrink(await rig.frames(RESPONSE_FRAMES), 80);
  const settled = await rig.settle();
  const end = shrink(settled, 80);
  const whole = before ? distance(shrink(before, 80), end) : mean(end.data);
  return [1 - distance(soon, end) / whole, settled];
}

/** A slab over the side of the scene that faces the sun. */
function doorFor({ sun, bounds }: Stage): Mesh {
  const toward = sun.position.toArray();
  const axis = toward.map(Math.abs).indexOf(Math.max(...toward.map(Math.abs)));
  const size = bounds.getSize(new Vector3());
  const door = box(size.clone().setComponent(axis, 0.01 * size.length()));
  bounds.getCenter(door.position).setComponent(axis, (toward[axis] > 0 ? bounds.max : bounds.min).getComponent(axis));
  return door;
}

async function* stillAndSwitched(stage: Stage): AsyncGenerator<Figure> {
  const { sun, scene, camera, ahead } = stage;
  const rig = await stage.start(OUR_LIGHT);
  let before: LinearImage | undefined = await rig.settle();
  yield { name: 'flicker, diffuse', value: await flicker(rig), atMost: 0.01 };
  rig.gi.set({ debug: 'specular' });
  yield { name: 'flicker, specular', value: await flicker(rig), atMost: 0.01 };
  rig.gi.set(OUR_LIGHT);

  const door = doorFor(stage);
  const changes: Record<string, () => unknown> = {
    'sun off': () => (sun.visible = false),
    'sun on': () => (sun.visible = true),
    'door closes': () => scene.add(door),
    'door opens': () => scene.remove(door),
    'camera cuts': () => {
      before = undefined;
      camera.position.addScaledVector(
        ahead,
        0.5 * stage.bounds.getSize(new Vector3()).dot(ahead.clone().multiply(ahead)),
      );
      camera.rotateOnWorldAxis(camera.up, Math.PI);
    },
  };
  for (const [name, change] of Object.entries(changes)) {
    change();
    const [value, settled] = await response(rig, before);
    before = settled;
    yield { name: `response, ${name}`, value, atLeast: 0.9 };
  }
  rig.dispose();
}

/** How many frames old the settled picture is that a carried torch's picture looks most like. */
async function* torch({ start, scene, camera, sun, ahead, right }: Stage): AsyncGenerator<Figure> {
  const GAP = 20;
  const light = new PointLight(0xffffff, 20);
  const carry = (frame: number): unknown =>
    light.position
      .copy(camera.position)
      .addScaledVector(ahead, 1 + frame * WALK_STEP)
      .addScaledVector(right, 0.3);
  sun.visible = false;
  scene.add(light);
  carry(0);
  const rig = await start({ antialias: false });
  await rig.settle();
  const moving = shrink(await rig.frames(60, carry), 80).data;
  const now = shrink(await rig.settle(), 80).data;
  carry(60 - GAP);
  const earlier = shrink(await rig.settle(), 80).data;
  const back = now.map((value, i) => earlier[i] - value);
  const lag = (GAP * mean(back.map((step, i) => step * (moving[i] - now[i])))) / mean(back.map((step) => step * step));
  yield { name: 'lag of a carried torch', value: lag, atMost: 2, unit: ' frames' };
  rig.dispose();
}

async function* walk({ start, camera, ahead }: Stage): AsyncGenerator<Figure> {
  const rig = await start();
  await rig.settle();
  const moving = await rig.frames(60, () => {
    camera.position.addScaledVector(ahead, WALK_STEP);
    camera.rotateOnWorldAxis(camera.up, -TURN_STEP);
  });
  const settled = await rig.settle();
  const truth = await rig.reference(REFERENCE_SAMPLES);
  const [inMotion, atRest] = [error(moving, truth), error(settled, truth)];
  const name = `error walking over settled (${(100 * inMotion).toFixed(1)}% over ${(100 * atRest).toFixed(1)}%)`;
  yield { name, value: inMotion / atRest, atMost: 1.5, unit: 'x' };
  rig.dispose();
}

/** How much still shows of the picture of a third of a second ago, where a box has changed it since. */
async function* trail({ start, scene, camera, ahead, right }: Stage): AsyncGenerator<Figure> {
  const crate = box(new Vector3(0.5, 1, 0.5));
  const push = (frame: number): unknown =>
    crate.position
      .copy(camera.position)
      .addScaledVector(ahead, 3)
      .addScaledVector(right, (frame - 30) * WALK_STEP)
      .setY(camera.position.y - 1);
  scene.add(crate);
  push(0);
  const rig = await start({ antialias: false });
  await rig.settle();
  const moving = await rig.frames(60, push);
  const settled = await rig.settle();
  push(40);
  const earlier = await rig.settle();
  const vacated = differences(earlier, settled).data;
  const [ofNow, ofThen] = [moving, earlier].map((image) => {
    const [levels, settledLevels] = [shrink(image, 80).data, shrink(settled, 80).data];
    const signed = differences(image, settled).data.map((gap, i) => gap * Math.sign(levels[i] - settledLevels[i]));
    return signed.filter((_, i) => vacated[i] > 0.1);
  });
  const value = mean(ofNow.map((gap, i) => gap * ofThen[i])) / mean(ofThen.map((gap) => gap * gap));
  const name = `trail of a moving box (all error there, noise included, ${(100 * mean(ofNow.map(Math.abs))).toFixed(1)}%)`;
  yield { name, value, atMost: 0.05 };
  rig.dispose();
}

/** The whole light may trail a fast sun a little; a patch is a tile that trails unlike the tiles around it. */
async function* day({ start, sun }: Stage): AsyncGenerator<Figure> {
  const FRAMES = 300;
  const { intensity } = sun;
  const azimuth = sun.position.clone().setY(0).normalize();
  const setTime = (frame: number): void => {
    const angle = (Math.PI * frame) / FRAMES;
    sun.position.copy(azimuth).multiplyScalar(Math.cos(angle)).setY(Math.sin(angle));
    sun.intensity = intensity * Math.sqrt(Math.sin(angle));
  };
  setTime(0);
  const rig = await start(OUR_LIGHT);
  await rig.settle();
  const patches: number[] = [];
  for (const first of [0, 60, 120, 180]) {
    const passing = shrink(await rig.frames(60, (frame) => setTime(first + frame)), 16);
    const { data, width, height } = shrink(await rig.settle(), 16);
    const floor = 0.05 * mean(data);
    const ratio = (x: number, y: number): number =>
      (passing.data[3 * (y * width + x) + 1] + floor) / (data[3 * (y * width + x) + 1] + floor);
    for (let y = 1; y < height - 1; y++) {
      for (let x = 1; x < width - 1; x++) {
        patches.push(
          Math.abs(ratio(x, y) / mean([ratio(x - 1, y), ratio(x + 1, y), ratio(x, y - 1), ratio(x, y + 1)]) - 1),
        );
      }
    }
  }
  yield { name: 'patches in a 5-second day, mean tile', value: mean(patches), atMost: 0.05 };
  rig.dispose();
}

/** The same picture in other units, and far from the origin. Lamps, whose strength depends on units, stay as they are. */
async function* elsewhere({ start, scene, camera }: Stage): AsyncGenerator<Figure> {
  const models = scene.children.filter((child) => !('isLight' in child));
  const { near, far } = camera;
  const eye = camera.position.clone();
  async function picture(scale: number, away: number, seed = 0): Promise<LinearImage> {
    for (const model of models) model.scale.setScalar(scale);
    for (const model of models) model.position.set(away, 0, 0);
    camera.position.copy(eye).multiplyScalar(scale).x += away;
    Object.assign(camera, { near: scale * near, far: scale * far }).updateProjectionMatrix();
    const rig = await start({ seed });
    const image = await rig.settle();
    rig.dispose();
    return image;
  }
  const others = {
    'scaled by 0.01': await picture(0.01, 0),
    'scaled by 1000': await picture(1000, 0),
    'moved 5 km': await picture(1, 5000),
  };
  const itself = await picture(1, 0);
  const noise = `another seed gives ${(100 * error(await picture(1, 0, 1), itself)).toFixed(1)}%`;
  for (const [name, image] of Object.entries(others))
    yield { name: `${name} (${noise})`, value: error(image, itself), atMost: 0.02 };
}

export async function* diffuseFigures(
  file: string,
  renderer: WebGPURenderer,
  options: RTGIOptions,
): AsyncGenerator<Figure> {
  const { scene, camera } = await loadView(file, renderer);
  const sun = scene.getObjectByProperty('isDirectionalLight', true) as DirectionalLight | undefined;
  if (!sun) throw new Error(`${file}: this benchmark needs a view with a sun`);
  const ahead = camera.getWorldDirection(new Vector3()).setY(0).normalize();
  const bounds = new Box3().setFromObject(scene);
  const original = { camera: camera.clone(), sun: sun.clone(), children: new Set(scene.children) };
  const start = (more?: RTGIOptions): Promise<Rig> => Rig.start(renderer, scene, camera, { ...options, ...more });
  for (const measure of [stillAndSwitched, torch, walk, trail, day, elsewhere]) {
    yield* measure({ scene, camera, sun, ahead, right: ahead.clone().cross(camera.up), bounds, start });
    camera.position.copy(original.camera.position);
    camera.quaternion.copy(original.camera.quaternion);
    sun.copy(original.sun);
    scene.remove(...scene.children.filter((child) => !original.children.has(child)));
  }
}
