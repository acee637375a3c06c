// On Linux with no GPU, installs lavapipe into the cache folder, where `rtgi` and the tests look for it.
import { spawnSync } from 'node:child_process';
import { chooseDriver, hasAdapter, lacksGpu } from '../src/node/adapter.js';
import { lavapipe, lavapipeInstallArguments } from '../src/node/drivers.js';

if (lacksGpu() && !hasAdapter(lavapipe()) && spawnSync('micromamba', ['--version']).status === 0) {
  console.log('No GPU found: installing the lavapipe software adapter, once');
  spawnSync('micromamba', [...lavapipeInstallArguments(), '--quiet'], { stdio: 'inherit' });
}

try {
  chooseDriver();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
