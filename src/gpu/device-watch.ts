import { getOrCreate } from '../util/maps.js';

export type DeviceFault = 'device-lost' | 'out-of-memory';
type Listener = (kind: DeviceFault, error: Error) => void;

/** A reaction to `device.lost` cannot be taken back, so there is one for each device, and it holds only this set. */
const listenersByDevice = new WeakMap<GPUDevice, { listeners: Set<Listener>; loss?: Error }>();

function startWatching(device: GPUDevice): { listeners: Set<Listener>; loss?: Error } {
  const watch: ReturnType<typeof startWatching> = { listeners: new Set() };
  void device.lost.then((info) => {
    watch.loss = new Error(`The GPU device was lost: ${info.message}`, { cause: info });
    for (const listener of watch.listeners) listener('device-lost', watch.loss);
  });
  device.addEventListener('uncapturederror', ({ error: cause }) => {
    if (!(cause instanceof GPUOutOfMemoryError)) return;
    const error = new Error(`The GPU is out of memory: ${cause.message}`, { cause });
    for (const listener of watch.listeners) listener('out-of-memory', error);
  });
  return watch;
}

/** Tells `listener` of the device's loss, even an earlier one, and of failed allocations. Returns what stops that. */
export function watchDevice(device: GPUDevice, listener: Listener): () => void {
  const { listeners, loss } = getOrCreate(listenersByDevice, device, () => startWatching(device));
  listeners.add(listener);
  if (loss) queueMicrotask(() => listeners.has(listener) && listener('device-lost', loss));
  return () => void listeners.delete(listener);
}

/** False for a device in compatibility mode. Older browsers do not name the feature, so those are asked by a trial. */
export async function hasCoreFeatures(device: GPUDevice): Promise<boolean> {
  if (device.features.has('core-features-and-limits')) return true;
  device.pushErrorScope('validation');
  device.createTexture({ size: [1, 1], format: 'rg32uint', usage: GPUTextureUsage.STORAGE_BINDING }).destroy();
  return !(await device.popErrorScope());
}
