import { spawnSync } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import { lavapipeInstallArguments, softwareDrivers, type SoftwareDriver } from './drivers.js';
import { importDawn, nativeUrl } from './native.js';

/** Linux's flag that keeps a library loaded after it is closed. Node has no name for it. */
const RTLD_NODELETE = 0x1000;

export function noAdapterError(): Error {
  const lavapipe = `micromamba ${lavapipeInstallArguments().join(' ')}`;
  const advice =
    process.platform === 'linux'
      ? `install your GPU's Vulkan driver or, to render on the CPU, install Chromium or run: ${lavapipe}`
      : "update your GPU's driver";
  const chosen = process.env.VK_DRIVER_FILES || process.env.VK_ICD_FILENAMES;
  return new Error(`no WebGPU adapter${chosen ? ` in the Vulkan driver ${chosen}` : `: ${advice}`}`);
}

/**
 * Whether Dawn finds an adapter, with the system's drivers or the one given. It asks in another process, because
 * drivers that were tried and refused print warnings and leave libraries loaded that break the next one.
 */
export function hasAdapter(driver?: SoftwareDriver): boolean {
  const dawn = nativeUrl('webgpu');
  const script = `const gpu = (await import(process.argv[1])).create([]);
    process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  const chosen = driver && { VK_ICD_FILENAMES: driver.manifest, LD_LIBRARY_PATH: path.dirname(driver.loader) };
  const env = { ...process.env, ...chosen };
  return spawnSync(process.execPath, ['--input-type=module', '-e', script, dawn], { env }).status === 0;
}

function useDriver({ manifest, loader }: SoftwareDriver): void {
  process.env.VK_ICD_FILENAMES = manifest;
  try {
    // The library path is fixed once a process runs, but Dawn finds a loader that is already in memory.
    process.dlopen({ exports: {} }, loader, os.constants.dlopen.RTLD_NOW | RTLD_NODELETE);
  } catch {
    // It is no Node addon, so this throws even when it has loaded.
  }
}

/** macOS always has Metal and Windows its own software adapter. A driver that the environment names is taken as given. */
export function lacksGpu(): boolean {
  return process.platform === 'linux' && !process.env.VK_DRIVER_FILES && !process.env.VK_ICD_FILENAMES && !hasAdapter();
}

let driverChosen = false;

/** Turns to an installed software driver where there is no GPU. */
export function chooseDriver(): void {
  if (!driverChosen && lacksGpu()) {
    const driver = softwareDrivers().find(hasAdapter);
    if (!driver) throw noAdapterError();
    useDriver(driver);
  }
  driverChosen = true;
}

/** Starts Dawn and installs WebGPU's constants as globals. Keep the result while its devices are in use. */
export async function createGpu(): Promise<GPU> {
  const { create, globals } = await importDawn();
  chooseDriver();
  Object.assign(globalThis, globals);
  return create(['disable-dawn-features=timestamp_quantization']);
}

export function describeAdapter(info: GPUAdapterInfo): { adapter: string; software: boolean } {
  const adapter = `${info.device.replace(/-+$/, '')} (${info.description})`;
  return { adapter, software: info.isFallbackAdapter || /llvmpipe|swiftshader|basic-render/i.test(adapter) };
}
