import { beforeEach, describe, expect, test, vi } from 'vitest';
import { deviceWith, testDevice } from '../../test/support/device.js';
import { linkKernels } from '../../test/support/kernels.js';
import { Graph } from './graph.js';
import { readBuffer, readTexture } from './readback.js';

const device = await testDevice();
const { age, count, plan } = await linkKernels(`
  import package::gpu::dispatch::{ LINEAR_GROUP, linearGroups, linearIndex };

  override STEP = 1u;
  var previous: texture_2d<u32>;
  var current: texture_storage_2d<r32uint, write>;
  var<storage, read_write> counts: array<u32>;
  var<storage, read_write> groupCounts: vec3u;
  var<uniform> threads: u32;

  @compute @workgroup_size(8, 8) fn age(@builtin(global_invocation_id) id: vec3u) {
    if (any(id.xy >= textureDimensions(current))) { return; }
    textureStore(current, id.xy, textureLoad(previous, id.xy, 0) + STEP);
  }

  @compute @workgroup_size(LINEAR_GROUP)
  fn count(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let i = linearIndex(id, groups);
    if (i < arrayLength(&counts)) { counts[i] += 1u; }
  }

  @compute @workgroup_size(1) fn plan() { groupCounts = linearGroups(threads); }
`);

let graph: Graph;
beforeEach(() => {
  graph = new Graph(device);
  return () => graph.dispose();
});

/** Runs a frame that adds to a history, and returns the distinct values in it. */
async function ageFrame(size, constants?) {
  const history = graph.history('age', 'r32uint', size);
  graph.pass('age', age, size, { ...history }, constants);
  graph.submit();
  return [...new Set(new Uint32Array(await readTexture(device, history.current)))];
}

async function countFrame(counts: GPUBuffer) {
  graph.pass('count', count, counts.size / 4, { counts });
  graph.submit();
  return [...new Uint32Array(await readBuffer(device, counts))];
}

describe('history', () => {
  test('starts at zero and carries every texel from frame to frame', async () => {
    for (const frame of [1, 2, 3, 4]) expect(await ageFrame([13, 9])).toEqual([frame]);
  });

  test('reads the old texture at a new size, and frees it a frame later', async () => {
    await ageFrame([13, 9]);
    await ageFrame([13, 9]);
    expect(await ageFrame([7, 5])).toEqual([3]);
    expect(await ageFrame([7, 5])).toEqual([4]);
    expect(graph.bytes).toBe(2 * 7 * 5 * 4);
  });

  test('in place is one texture, and two only in the frame that resizes it', async () => {
    const first = graph.historyInPlace('age', 'r32uint', [13, 9]);
    expect(first.previous).toBe(first.current);
    graph.pass('age', age, [13, 9], { previous: graph.texture('zero', 'r32uint', [13, 9]), current: first.current });
    graph.submit();
    const resized = graph.historyInPlace('age', 'r32uint', [7, 5]);
    graph.pass('age', age, [7, 5], { ...resized });
    graph.submit();
    expect([...new Set(new Uint32Array(await readTexture(device, resized.current)))]).toEqual([2]);
    expect(graph.bytes).toBe(7 * 5 * 4);
  });

  test('starts again after a reset', async () => {
    await ageFrame([4, 4]);
    graph.reset();
    expect(graph.bytes).toBe(0);
    expect(await ageFrame([4, 4])).toEqual([1]);
  });

  test('is swept by a frame that does not ask for it', async () => {
    await ageFrame([4, 4]);
    graph.submit();
    expect(graph.bytes).toBe(0);
    expect(await ageFrame([4, 4])).toEqual([1]);
  });
});

describe('passes', () => {
  test('a buffer keeps its contents, and a zeroed one does not', async () => {
    await countFrame(graph.buffer('counts', 8));
    expect(await countFrame(graph.buffer('counts', 8))).toEqual([2, 2]);
    expect(await countFrame(graph.zeroedBuffer('counts', 8))).toEqual([1, 1]);
  });

  test('each set of constants gets its own pipeline', async () => {
    expect(await ageFrame([2, 2], { STEP: 10 })).toEqual([10]);
    expect(await ageFrame([2, 2])).toEqual([11]);
  });

  test('compiling runs nothing', async () => {
    const counts = graph.buffer('counts', 4);
    graph.pass('count', count, 1, { counts });
    await graph.compile();
    expect(await countFrame(counts)).toEqual([1]);
  });

  test('a missing resource is named', () => {
    expect(() => graph.pass('count', count, 1, {})).toThrow(/count.*"counts"/);
  });
});

describe('scratch textures', () => {
  const SIZE = [5, 3] as const;
  const TEXTURE_BYTES = 5 * 3 * 4;
  const add = (STEP: number, previous, current = graph.scratch(`plus ${STEP}`, 'r32uint', SIZE)) => {
    graph.pass(`add ${STEP}`, age, SIZE, { previous, current }, { STEP });
    return current;
  };
  const kept = (name: string) => graph.texture(name, 'r32uint', SIZE);
  const valuesOf = async (texture) => [...new Set(new Uint32Array(await readTexture(device, texture)))];

  test('a chain of any length takes two textures', async () => {
    const sum = add(1, add(10, add(10, add(10, add(10, add(10, kept('zero')))))), kept('sum'));
    graph.submit();
    expect(await valuesOf(sum)).toEqual([51]);
    expect(graph.bytes).toBe((2 + 2) * TEXTURE_BYTES);
  });

  test('one that a late pass reads is not given to the passes between', async () => {
    const early = add(1, kept('zero'));
    const between = add(1, add(10, add(10, kept('zero'))), kept('between'));
    const late = add(1, early, kept('late'));
    graph.submit();
    expect([await valuesOf(between), await valuesOf(late)]).toEqual([[21], [2]]);
    expect(graph.bytes).toBe((3 + 3) * TEXTURE_BYTES);
  });

  test('one that no pass binds takes no memory', () => {
    graph.scratch('unused', 'r32uint', SIZE);
    graph.submit();
    expect(graph.bytes).toBe(0);
  });

  test('a read before the first write is refused by name, and the next frame runs', async () => {
    const late = graph.scratch('late', 'r32uint', SIZE);
    add(1, late, kept('sum'));
    add(10, kept('zero'), late);
    expect(() => graph.submit()).toThrow(/"add 1" reads the scratch texture "late" before/);
    expect(await ageFrame([2, 2])).toEqual([1]);
  });
});

test('a measured frame reads its time with no second submit', async () => {
  const timed = await deviceWith('timestamp-query');
  const submit = vi.spyOn(timed.queue, 'submit');
  const measured = Object.assign(new Graph(timed), { timing: true });
  measured.pass('count', count, 65536, { counts: measured.buffer('counts', 4 * 65536) });
  const ms = await measured.submitMeasured();
  expect(submit).toHaveBeenCalledOnce();
  expect(ms).toBeGreaterThan(0);
  expect(await measured.times()).toEqual([{ name: 'count', ms }]);
});

// The last count needs more than the 65,535 workgroups that one side of a dispatch holds.
describe.each([1, 65, 64 * 32768, 64 * 32768 + 1, 64 * 65536 + 7])('a dispatch of %i threads', (threads) => {
  async function notRunOnce(counts: GPUBuffer) {
    graph.submit();
    return new Uint32Array(await readBuffer(device, counts)).filter((runs) => runs !== 1).length;
  }

  test('runs each once', async () => {
    const counts = graph.buffer('counts', 4 * threads);
    graph.pass('count', count, threads, { counts });
    expect(await notRunOnce(counts)).toBe(0);
  });

  test('runs each once when an earlier pass sets the count', async () => {
    const counts = graph.buffer('counts', 4 * threads);
    const groupCounts = graph.buffer('groups', 16);
    graph.pass('plan', plan, 1, { groupCounts, threads: graph.upload('threads', new Uint32Array([threads])) });
    graph.pass('count', count, { indirect: groupCounts, offset: 0 }, { counts });
    expect(await notRunOnce(counts)).toBe(0);
  });
});
