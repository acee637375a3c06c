import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { nextTask, Scheduler, waitFor } from './scheduler.js';

afterEach(() => void vi.restoreAllMocks());

/** A task whose steps each take a millisecond of a simulated clock. */
function slowTasks() {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  return function* (log, name, steps) {
    for (let i = 0; i < steps; i++) {
      now++;
      log.push(name);
      yield;
    }
  };
}

test('tasks share one budget a frame, in the order that they started, and the progress rises to 1', () => {
  const [scheduler, log, slow] = [new Scheduler(), [], slowTasks()];
  for (const name of 'ab') scheduler.start('loading', slow(log, name, 3));
  const frames = [];
  while (scheduler.pending) {
    const { progress } = scheduler;
    scheduler.step();
    frames.push([progress, log.splice(0).join('')]);
  }
  expect(frames).toEqual([
    [0, 'aa'],
    [0, 'ab'],
    [0.5, 'bb'],
    [0.5, ''],
  ]);
  expect(scheduler.progress).toBe(1);
});

test('a result is applied in the next step, and not when its promise settles', async () => {
  const [scheduler, log] = [new Scheduler(), []];
  scheduler.start(
    'update',
    (function* () {
      log.push(yield* waitFor(Promise.resolve('result')));
      try {
        yield* waitFor(Promise.reject(new Error('failure')));
      } catch (error) {
        log.push(error.message);
      }
    })(),
  );
  for (const expected of [[], ['result'], ['result', 'failure']]) {
    expect(scheduler.pending).toBe(true);
    scheduler.step();
    await nextTask();
    expect(log).toEqual(expected);
  }
  expect(scheduler.pending).toBe(false);
});

test('upkeep runs and is never pending; a cancelled task runs no more; a finished one has run whole', () => {
  const [scheduler, log, slow] = [new Scheduler(), [], slowTasks()];
  scheduler.start('upkeep', slow(log, 'u', 1));
  expect(scheduler.pending).toBe(false);
  scheduler.start('update', slow(log, 'c', 9)).cancel();
  scheduler.start('loading', slow(log, 'f', 5)).finish();
  expect(scheduler.pending).toBe(false);
  scheduler.step();
  expect(log.join('')).toBe('fffffu');
});

test('settling waits for tasks and for the queue that they fill, and passes a failure on', async () => {
  const scheduler = new Scheduler();
  const queue = { loadingCount: 0, pending: false, step: () => (queue.pending = false), settle: nextTask };
  scheduler.addQueue(queue);
  let hasRun = false;
  scheduler.start(
    'loading',
    (function* () {
      yield nextTask();
      queue.pending = hasRun = true;
    })(),
  );
  await scheduler.settle();
  expect([hasRun, queue.pending]).toEqual([true, false]);
  scheduler.start('update', waitFor(Promise.reject(new Error('no shader')))).finish();
  await expect(scheduler.settle()).rejects.toThrow('no shader');
  expect(scheduler.pending).toBe(false);
});

test('in a page, tasks take turns behind a frame that is due, and go on if no frame comes', async () => {
  const callbacks: FrameRequestCallback[] = [];
  vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
  vi.stubGlobal('document', { visibilityState: 'visible' });
  vi.stubGlobal('requestAnimationFrame', (callback: FrameRequestCallback) => callbacks.push(callback));
  onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());
  let turns = 0;
  const turnsAfter = async (ms: number, tasks: number): Promise<number> => {
    for (let i = 0; i < tasks; i++) void nextTask().then(() => turns++);
    await vi.advanceTimersByTimeAsync(ms);
    return turns;
  };
  const endFrame = (ms: number): void => callbacks.shift()!(performance.now() - ms);
  expect(await turnsAfter(2, 1)).toBe(1);
  endFrame(3);
  expect(await turnsAfter(2, 3), 'after a short frame').toBe(4);
  endFrame(20);
  expect(await turnsAfter(2, 3), 'after a long frame').toBe(5);
  endFrame(20);
  expect(await turnsAfter(2, 0)).toBe(6);
  expect(await turnsAfter(40, 0), 'with no frame').toBe(7);
});
