import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { manifest } from './manifest.js';

/** three's exports do not include its package.json. */
function installedVersion(): string | undefined {
  const file = createRequire(import.meta.url)
    .resolve.paths('three')
    ?.map((folder) => path.join(folder, 'three/package.json'))
    .find(existsSync);
  return file && (JSON.parse(readFileSync(file, 'utf8')) as { version: string }).version;
}

const releaseOf = (version: string): string | undefined => /\d+\.\d+/.exec(version)?.[0];

/** Each release of three changes its renderer's interfaces, and another one would fail while it is imported. */
export function checkThreeVersion(): void {
  const [wanted, found] = [manifest.peerDependencies.three, installedVersion()];
  if (found !== undefined && releaseOf(found) === releaseOf(wanted)) return;
  const state = found === undefined ? 'three.js is not installed' : `three.js ${found} is not supported`;
  throw new Error(
    `${state}: three-rtgi ${manifest.version} needs ${releaseOf(wanted)} (npm install three@${releaseOf(wanted)})`,
  );
}
