import { existsSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { cacheFolder } from './native.js';

/** A Vulkan driver that runs on the CPU, for a Linux machine with no usable GPU. */
export interface SoftwareDriver {
  /** The ICD manifest. */
  manifest: string;
  /** The Vulkan loader that came with it, for a machine that has none. */
  loader: string;
}

const CHROMIUM_FOLDERS = [
  '/usr/lib/chromium',
  '/usr/lib/chromium-browser',
  '/usr/lib64/chromium-browser',
  '/opt/google/chrome',
  '/opt/microsoft/msedge',
];

/** Where `npm start` and `npm test` install conda-forge's lavapipe. */
function lavapipeFolder(): string {
  return path.join(cacheFolder(), 'lavapipe');
}

/** For micromamba. */
export function lavapipeInstallArguments(): string[] {
  return ['create', '-y', '-p', lavapipeFolder(), '-c', 'conda-forge', 'mesa-lavapipe', 'libvulkan-loader'];
}

export function lavapipe(): SoftwareDriver {
  return {
    manifest: path.join(lavapipeFolder(), `share/vulkan/icd.d/lvp_icd.${os.machine()}.json`),
    loader: path.join(lavapipeFolder(), 'lib/libvulkan.so.1'),
  };
}

/** The installed ones, fastest first. */
export function softwareDrivers(): SoftwareDriver[] {
  const swiftShaders = CHROMIUM_FOLDERS.map((folder) => ({
    manifest: path.join(folder, 'vk_swiftshader_icd.json'),
    loader: path.join(folder, 'libvulkan.so.1'),
  }));
  return [lavapipe(), ...swiftShaders].filter(({ manifest }) => existsSync(manifest));
}
