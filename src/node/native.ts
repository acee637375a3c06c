import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

/** Optional peers, so that a project that only runs in a browser installs no native code. */
export const NATIVE_PACKAGES = ['webgpu', 'sharp'] as const;

/** Holds what is installed on first use. It is safe to delete. */
export function cacheFolder(): string {
  return path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'three-rtgi');
}

/** Where to import a native package from. Unlike a bare `import`, this also searches NODE_PATH. */
export function nativeUrl(name: (typeof NATIVE_PACKAGES)[number]): string {
  try {
    return pathToFileURL(createRequire(import.meta.url).resolve(name)).href;
  } catch (cause) {
    throw new Error(`rendering in Node needs two more packages: npm install ${NATIVE_PACKAGES.join(' ')}`, { cause });
  }
}

export async function importDawn(): Promise<typeof import('webgpu')> {
  return (await import(nativeUrl('webgpu'))) as typeof import('webgpu');
}

export async function importSharp(): Promise<typeof import('sharp').default> {
  return ((await import(nativeUrl('sharp'))) as typeof import('sharp')).default;
}
