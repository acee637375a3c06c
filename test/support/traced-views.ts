// Checks of the traced world against the raster, on a shot from `openStudio`.
import { expect } from 'vitest';
import { engines } from '../../src/three/bridge.js';

/** More than quantising and a different mip level explain. */
const TOLERANCE = 0.05;
/** Rays and the rasteriser may take a pixel on an edge either way. */
const EDGE_SHARE = 0.01;

export function shareDiffering({ data }, other = { data: [] }) {
  let count = 0;
  for (let i = 0; i < data.length; i += 3)
    count += Number([i, i + 1, i + 2].some((at) => !(Math.abs(data[at] - (other.data[at] ?? 0)) < TOLERANCE)));
  return count / (data.length / 3);
}

/** Draws the frame that finds new triangles, and waits for their BLASes, which are built in the background. */
export async function untilBuilt(shot) {
  await shot.frames(1);
  await engines.get(shot.gi).scheduler.settle();
}

/** The rays must agree with the raster in the very next frame. */
export async function expectAgreement(shot, what = 'as loaded') {
  const mismatch = await shot.view('material-mismatch');
  const channels = ['colour', 'depth', 'normal'].filter(
    (_, channel) => shareDiffering({ data: mismatch.data.map((value, i) => (i % 3 === channel ? value : 0)) }) > 0,
  );
  expect.soft(shareDiffering(mismatch), `${what}: ${channels.join(', ')}`).toBeLessThan(EDGE_SHARE);
  expect.soft(shareDiffering(await shot.view('depth')), `${what}: covered`).toBeGreaterThan(0.05);
}
