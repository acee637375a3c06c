import { expect, test } from 'vitest';
import { Backlog } from './backlog.js';

test('work waits only while the backlog is held, and is then done in order, once for each owner that still wants it', () => {
  const backlog = new Backlog();
  const owners = [{}, {}, {}, {}];
  const done: string[] = [];
  const run = (i: number, name: string) => backlog.run(owners[i], () => done.push(name));
  run(0, 'at once');
  backlog.hold();
  for (const i of owners.keys()) run(i, `held ${i}`);
  run(0, 'replaced');
  backlog.cancel(owners[1]);
  expect([done, backlog.size]).toEqual([['at once'], 3]);
  backlog.workOff(2);
  expect(done).toEqual(['at once', 'replaced', 'held 2']);
  backlog.release();
  run(1, 'again at once');
  expect([done.slice(3), backlog.size]).toEqual([['held 3', 'again at once'], 0]);
});
