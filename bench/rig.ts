// Drives an RTGI frame by frame, and measures pictures.
import type { Camera, Scene, WebGPURenderer } from 'three/webgpu';
import { median } from '../src/util/median.js';
import { RTGI, type RTGIOptions } from '../src/index.js';
import { Capture, type LinearImage } from '../src/node/capture.js';

export type { LinearImage };

/** As many frames as the accuracy check renders. */
export const SETTLE_FRAMES = 128;

export class Rig {
  readonly gi: RTGI;
  readonly #capture: Capture;

  private constructor(renderer: WebGPURenderer, gi: RTGI) {
    this.gi = gi;
    this.#capture = new Capture(renderer, gi.outputNode);
  }

  static async start(renderer: WebGPURenderer, scene: Scene, camera: Camera, options: RTGIOptions): Promise<Rig> {
    const gi = new RTGI(renderer, scene, camera, options);
    await gi.ready;
    return new Rig(renderer, gi);
  }

  /** Renders `count` frames, calling `before` with each one's number from 1, and returns the last. */
  async frames(count: number, before?: (frame: number) => void): Promise<LinearImage> {
    for (let frame = 1; frame <= count; frame++) {
      before?.(frame);
      await this.#capture.frame();
    }
    return this.#capture.read();
  }

  settle(): Promise<LinearImage> {
    return this.frames(SETTLE_FRAMES);
  }

  /** The path tracer's picture of the scene as it stands. All history is lost. */
  async reference(samples: number): Promise<LinearImage> {
    this.gi.set({ reference: true });
    const image = await this.frames(samples);
    this.gi.set({ reference: false });
    return image;
  }

  dispose(): void {
    this.#capture.dispose();
    this.gi.dispose();
  }
}

export const mean = (values: ArrayLike<number>): number =>
  Float64Array.from(values).reduce((sum, v) => sum + v, 0) / values.length;

/** The image averaged down to `columns` across. */
export function shrink({ width, height, data }: LinearImage, columns: number): LinearImage {
  const side = Math.max(1, Math.floor(width / columns));
  const small = { width: Math.floor(width / side), height: Math.floor(height / side) };
  const sums = new Float32Array(small.width * small.height * 3);
  for (let y = 0; y < small.height * side; y++) {
    for (let i = 0; i < small.width * side * 3; i++) {
      sums[(Math.floor(y / side) * small.width + Math.floor(i / 3 / side)) * 3 + (i % 3)] +=
        data[y * width * 3 + i] / side ** 2;
    }
  }
  return { ...small, data: sums };
}

/** For each channel at 80 across, |a - b| / (max(a, b) + 5% of b's median): dark corners count as much as bright ones. */
export function differences(image: LinearImage, truth: LinearImage): LinearImage {
  const [a, b] = [shrink(image, 80), shrink(truth, 80)];
  const floor = 0.05 * (median(b.data) || mean(b.data));
  return { ...b, data: a.data.map((value, i) => Math.abs(value - b.data[i]) / (Math.max(value, b.data[i]) + floor)) };
}

export const error = (image: LinearImage, truth: LinearImage): number => mean(differences(image, truth).data);

export const distance = (a: LinearImage, b: LinearImage): number =>
  mean(a.data.map((value, i) => Math.abs(value - b.data[i])));

/** The mean change from frame to frame over the mean. */
export async function flicker(rig: Rig): Promise<number> {
  const changes: number[] = [];
  let last = await rig.frames(1);
  for (let i = 0; i < 8; i++) {
    const next = await rig.frames(1);
    changes.push(distance(last, next) / (mean(next.data) || 1));
    last = next;
  }
  return mean(changes);
}

export interface Figure {
  name: string;
  value: number;
  /** One of the two. */
  atMost?: number;
  atLeast?: number;
  unit?: '%' | 'x' | ' frames' | ' ms' | ' bytes' | ' KB';
}

export const holds = ({ value, atMost = Infinity, atLeast = -Infinity }: Figure): boolean =>
  value <= atMost && value >= atLeast;

export function describe(figure: Figure): string {
  const { name, value, atMost, atLeast, unit = '%' } = figure;
  const show = (number: number): string => (unit === '%' ? (100 * number).toFixed(1) : number.toFixed(2)) + unit;
  const limit = atMost === undefined ? `at least ${show(atLeast!)}` : `at most ${show(atMost)}`;
  return `${holds(figure) ? 'ok  ' : 'OVER'} ${name}: ${show(value)} (${limit})`;
}
