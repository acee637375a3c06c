import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { Euler, MathUtils, Vector3 } from 'three/webgpu';
import type { Content } from './content.js';

export type NavigationMode = 'orbit' | 'walk';

export function hintFor(mode: NavigationMode): string {
  if (mode === 'walk') return 'Drag to look, W A S D to move, E and Q for up and down, scroll for speed';
  return matchMedia('(pointer: coarse), (width < 720px)').matches
    ? 'Drag to turn, pinch to zoom, two fingers to move'
    : 'Drag to turn, scroll to zoom, right-drag to move';
}

const KEYS: Record<string, [right: number, up: number, back: number] | undefined> = {
  KeyW: [0, 0, -1],
  KeyS: [0, 0, 1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
  ArrowUp: [0, 0, -1],
  ArrowDown: [0, 0, 1],
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
};
const RADIANS_PER_PIXEL = 0.004;
const MAX_PITCH = 0.49 * Math.PI;
const RUNNING_FACTOR = 4;
/** At first, a walk takes this long to reach what the camera looked at. */
const SECONDS_TO_TARGET = 4;
const UP = new Vector3(0, 1, 0);

/** Moves a content's camera and target by the pointer and the keys. */
export class Navigation {
  readonly #content: Content;
  readonly #orbit: OrbitControls;
  readonly #held = new Set<string>();
  readonly #listening = new AbortController();
  readonly #onMove: () => void;
  #mode: NavigationMode | 'locked' = 'orbit';
  #speed: number;

  constructor(content: Content, canvas: HTMLCanvasElement, onMove: () => void) {
    const { camera, target } = content;
    this.#content = content;
    this.#onMove = onMove;
    this.#speed = target.distanceTo(camera.position) / SECONDS_TO_TARGET;
    // OrbitControls would stand a rolled camera upright before the user has touched it.
    const [position, quaternion] = [camera.position.clone(), camera.quaternion.clone()];
    this.#orbit = new OrbitControls(camera, canvas);
    this.#orbit.target = target;
    this.#orbit.update();
    camera.position.copy(position);
    camera.quaternion.copy(quaternion);
    this.#orbit.addEventListener('change', onMove);

    const options = { signal: this.#listening.signal };
    canvas.addEventListener('keydown', ({ code }) => this.#held.add(code), options);
    canvas.addEventListener('keyup', ({ code }) => this.#held.delete(code), options);
    canvas.addEventListener('blur', () => this.#held.clear(), options);
    canvas.addEventListener('pointerdown', () => canvas.focus(), options);
    canvas.addEventListener('pointermove', (event) => this.#look(event), options);
    canvas.addEventListener('wheel', (event) => this.#changeSpeed(event), { ...options, passive: true });
  }

  set mode(mode: NavigationMode | 'locked') {
    this.#mode = mode;
    this.#orbit.enabled = mode === 'orbit';
  }

  update(seconds: number): void {
    if (this.#mode !== 'walk') return;
    const step = new Vector3();
    for (const code of this.#held) step.add(new Vector3(...(KEYS[code] ?? [0, 0, 0])));
    if (step.lengthSq() === 0) return;
    const { camera, target, groundHeight } = this.#content;
    const isRunning = this.#held.has('ShiftLeft') || this.#held.has('ShiftRight');
    step.applyAxisAngle(UP, this.#angles().y).setLength(this.#speed * seconds * (isRunning ? RUNNING_FACTOR : 1));
    const { x, z } = camera.position;
    if (groundHeight) step.y += groundHeight(x + step.x, z + step.z) - groundHeight(x, z);
    camera.position.add(step);
    target.add(step);
    this.#onMove();
  }

  dispose(): void {
    this.#listening.abort();
    this.#orbit.dispose();
  }

  #angles(): Euler {
    return new Euler().setFromQuaternion(this.#content.camera.quaternion, 'YXZ');
  }

  #look({ buttons, movementX, movementY }: PointerEvent): void {
    if (this.#mode !== 'walk' || buttons === 0) return;
    const { camera, target } = this.#content;
    const { x, y } = this.#angles();
    const pitch = MathUtils.clamp(x - movementY * RADIANS_PER_PIXEL, -MAX_PITCH, MAX_PITCH);
    camera.quaternion.setFromEuler(new Euler(pitch, y - movementX * RADIANS_PER_PIXEL, 0, 'YXZ'));
    const distance = target.distanceTo(camera.position);
    camera.getWorldDirection(target).multiplyScalar(distance).add(camera.position);
    this.#onMove();
  }

  #changeSpeed({ deltaY }: WheelEvent): void {
    if (this.#mode === 'walk') this.#speed *= 1.2 ** -Math.sign(deltaY);
  }
}
