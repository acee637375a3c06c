import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

/** These are optional peers, so that a project that only runs in a browser installs no native code. */
export const NATIVE_PACKAGES = ['webgpu', 'sharp'] as const;

/** The folder for what is installed on first use. It is safe to delete. */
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

/** What Dawn's prebuilt binaries link against. */
const DAWN_NEEDS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'macOS 15 or later',
  linux:
    'x64 or arm64 Linux with glibc 2.34 and the libstdc++ of GCC 12, or later (Ubuntu 22.04, Debian 12; not Alpine)',
  win32: 'x64 or arm64 Windows with the Microsoft Visual C++ 2015-2022 Redistributable',
};

/** The system's loader fails with several lines on a library or a symbol. This says first what the user can do. */
async function importNative(name: (typeof NATIVE_PACKAGES)[number], advice: string): Promise<unknown> {
  const url = nativeUrl(name);
  try {
    return await import(url);
  } catch (cause) {
    const [reason] = (cause as Error).message.split('\n');
    throw new Error(`the package ${name} cannot be loaded: ${advice} (${reason})`, { cause });
  }
}

export async function importDawn(): Promise<typeof import('webgpu')> {
  const needs = DAWN_NEEDS[process.platform] ?? 'Linux, macOS or Windows';
  return (await importNative('webgpu', `it needs ${needs}`)) as typeof import('webgpu');
}

export async function importSharp(): Promise<typeof import('sharp').default> {
  return (
    (await importNative('sharp', 'install it with npm install --include=optional sharp')) as typeof import('sharp')
  ).default;
}
