// Checks of the traced world against the raster, on a shot from `openStudio`.
import { expect } from 'vitest';

/** More than quantising and a different mip level explain. */
const TOLERANCE = 0.05;
/** Rays and the rasteriser may take a pixel on an edge either way. */
const EDGE_SHARE = 0.01;
const MAX_BUILD_FRAMES = 60;

export function shareDiffering({ data }, other = { data: [] }) {
  let count = 0;
  for (let i = 0; i < data.length; i += 3)
    count += Number([i, i + 1, i + 2].some((at) => !(Math.abs(data[at] - (other.data[at] ?? 0)) < TOLERANCE)));
  return count / (data.length / 3);
}

/** The first view of `name` that `isDone` accepts, or the last one tried: new geometry is built in the background. */
export async function viewOnceBuilt(shot, name: string, isDone: (image) => boolean) {
  for (let frame = 1; ; frame++) {
    const image = await shot.view(name);
    if (isDone(image) || frame === MAX_BUILD_FRAMES) return image;
  }
}

export async function expectAgreement(shot, what = 'as loaded') {
  const mismatch = await viewOnceBuilt(shot, 'material-mismatch', (image) => shareDiffering(image) < EDGE_SHARE);
  const channels = ['colour', 'depth', 'normal'].filter(
    (_, channel) => shareDiffering({ data: mismatch.data.map((value, i) => (i % 3 === channel ? value : 0)) }) > 0,
  );
  expect.soft(shareDiffering(mismatch), `${what}: ${channels.join(', ')}`).toBeLessThan(EDGE_SHARE);
  expect.soft(shareDiffering(await shot.view('depth')), `${what}: covered`).toBeGreaterThan(0.05);
}
