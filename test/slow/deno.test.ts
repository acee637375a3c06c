// A second implementation of WebGPU. `.ci/run` installs Deno.
import { execFile, spawnSync } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { readModules } from '../../scripts/shaders/link.js';
import { lavapipe } from '../../src/node/drivers.js';
import { expectNear } from '../support/measures.js';

test('wgpu and naga compile every kernel, and light a scene with glass', async ({ skip }) => {
  skip(spawnSync('deno', ['--version']).status !== 0, 'There is no `deno` on the PATH');
  const { manifest, loader } = lavapipe();
  const env = { ...process.env, VK_DRIVER_FILES: manifest, LD_LIBRARY_PATH: path.dirname(loader) };
  const flags = ['--unstable-webgpu', '--allow-read', '--allow-env', '--no-lock'];
  const { stdout } = await promisify(execFile)('deno', ['run', ...flags, 'test/deno/render.js'], { env });
  const { kernels, errors, isActive, behindGlass, inTheOpen } = JSON.parse(stdout.trim().split('\n').at(-1));
  expect(kernels).toHaveLength(
    Object.values(readModules())
      .join('\n')
      .match(/^@compute/gm).length,
  );
  expect({ errors, isActive }).toEqual({ errors: [], isActive: true });
  // The pane lets half of the sunlight through and tints that by half. It also hides half of the floor.
  expectNear([behindGlass, inTheOpen], [0.125, 1], 0.02);
});
