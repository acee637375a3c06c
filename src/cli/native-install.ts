import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cacheFolder, NATIVE_PACKAGES, nativeUrl } from '../node/native.js';
import { manifest } from './manifest.js';
import { note } from './report.js';

function projectHasThem(): boolean {
  try {
    return NATIVE_PACKAGES.every(nativeUrl);
  } catch {
    return false;
  }
}

function install(folder: string): void {
  const names = NATIVE_PACKAGES.join(' ');
  const dependencies = Object.fromEntries(NATIVE_PACKAGES.map((name) => [name, manifest.peerDependencies[name]]));
  note(`installing the packages ${names} into ${folder}, once`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
  // Windows starts npm only through a shell.
  const { status } = spawnSync('npm install --prefix . --include=optional --no-audit --no-fund', {
    cwd: folder,
    shell: true,
  });
  if (status !== 0) throw new Error(`that failed; add them to your project with: npm install ${names}`);
}

/** The environment in which Dawn and sharp can be found: the project's own, or a copy in the cache folder. */
export function nativeEnvironment(): NodeJS.ProcessEnv {
  if (projectHasThem()) return {};
  const folder = path.join(cacheFolder(), `native-${manifest.version}`);
  const modules = path.join(folder, 'node_modules');
  // Whether npm writes a lock file depends on the user's settings, so a finished install gets a mark of its own.
  const mark = path.join(modules, '.rtgi-installed');
  if (!existsSync(mark)) {
    install(folder);
    writeFileSync(mark, '');
  }
  return { NODE_PATH: modules };
}
