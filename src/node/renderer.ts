import { WebGPURenderer } from 'three/webgpu';
import { createGpu, describeAdapter, noAdapterError } from './adapter.js';
import { HeadlessCanvas } from './canvas.js';
import { collectFaults, throwFault } from './faults.js';

export interface HeadlessRenderer {
  renderer: WebGPURenderer;
  /** The GPU's name and driver. */
  adapter: string;
  /** Whether the adapter runs on the CPU. */
  software: boolean;
  /** Frees the device, so that the process can end. Rejects with any error that has not been thrown yet. */
  dispose: () => Promise<void>;
}

const FRAME_MS = 1000 / 60;

/** Dawn must outlive its devices. */
const instances = new Set<GPU>();

function installGlobals(gpu: GPU): void {
  const scope = globalThis as Record<string, unknown>;
  scope.self ??= globalThis;
  scope.navigator ??= {};
  scope.requestAnimationFrame ??= (callback: FrameRequestCallback): NodeJS.Timeout =>
    setTimeout(() => callback(performance.now()), FRAME_MS);
  scope.cancelAnimationFrame ??= clearTimeout;
  Object.assign(navigator, { gpu });
}

export function deviceOf(renderer: WebGPURenderer): GPUDevice {
  return (renderer.backend as unknown as { device: GPUDevice }).device;
}

/**
 * three's WebGPURenderer on Dawn, with a device that three made itself. Time stands still between the frames of
 * a `Capture`; to draw without one, call `renderer.updateFrame()` before each frame.
 */
export async function createRenderer({ width, height }: { width: number; height: number }): Promise<HeadlessRenderer> {
  const gpu = await createGpu();
  // three would fall back to WebGL, and fail there with a less helpful message.
  if (!(await gpu.requestAdapter())) throw noAdapterError();
  instances.add(gpu);
  installGlobals(gpu);
  collectFaults();

  const canvas = new HeadlessCanvas() as unknown as HTMLCanvasElement;
  const renderer = new WebGPURenderer({ canvas, powerPreference: 'high-performance' });
  renderer.frameAutoUpdate = false;
  await renderer.init();
  const device = deviceOf(renderer);

  async function dispose(): Promise<void> {
    await device.queue.onSubmittedWorkDone();
    await renderer.dispose();
    instances.delete(gpu);
    if (navigator.gpu === gpu) Object.assign(navigator, { gpu: [...instances].at(-1) });
    throwFault();
  }

  const limit = device.limits.maxTextureDimension2D;
  if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= limit)) {
    await dispose();
    throw new RangeError(`cannot render ${width}x${height}: this device's limit is 1 to ${limit} pixels a side`);
  }
  renderer.setSize(width, height);
  return { renderer, ...describeAdapter(device.adapterInfo), dispose };
}
