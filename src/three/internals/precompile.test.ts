import { expect, onTestFinished, test, vi } from 'vitest';
import { nextTask } from '../../util/scheduler.js';
import { runInSlices } from './precompile.js';

test('no slice follows a frame that is slow after a long slice', async () => {
  const callbacks: FrameRequestCallback[] = [];
  let now = 0;
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  vi.stubGlobal('performance', { now: () => now });
  vi.stubGlobal('document', { visibilityState: 'visible' });
  vi.stubGlobal('requestAnimationFrame', (callback: FrameRequestCallback) => callbacks.push(callback));
  onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());
  let slices = 0;
  function* steps() {
    for (const ms of [9, 9, 20, 20, 9]) {
      now += ms;
      slices++;
      yield;
    }
  }
  async function slicesAfterFrame(ms: number): Promise<number> {
    callbacks.shift()!(now);
    now += ms;
    await vi.advanceTimersByTimeAsync(5);
    return slices;
  }
  const disposal = new AbortController();
  onTestFinished(() => disposal.abort());
  // Tasks learn when frames are due from the first frame after one of them.
  await Promise.all([nextTask(), vi.advanceTimersByTimeAsync(5)]);
  void runInSlices(steps(), disposal.signal);
  expect(await slicesAfterFrame(30)).toBe(1);
  expect(await slicesAfterFrame(30), 'a slow frame after a short slice').toBe(2);
  expect(await slicesAfterFrame(30), 'and another').toBe(3);
  expect(await slicesAfterFrame(30), 'a slow frame after a long slice').toBe(3);
  expect(await slicesAfterFrame(30), 'the frame after that').toBe(4);
  expect(await slicesAfterFrame(2), 'a quick frame after a long slice').toBe(5);
});
