import { Graph } from '../../src/gpu/graph.js';
import { readBuffer } from '../../src/gpu/readback.js';
import { testDevice } from './device.js';
import { linkKernels } from './kernels.js';

/**
 * Compiles `body`, a WESL function from `input: array<vec4f, 4>` to a `vec4f`, after `imports`. The result runs it on
 * rows of up to 16 numbers, each `repeats` times in a row. Every run has its `index`, and its own seed for `random()`.
 */
export async function shaderFunction(imports: string, body: string) {
  const device = await testDevice();
  const { run } = await linkKernels(/* wgsl */ `
    import package::shading::random::{random, random2, seedRandom};
    ${imports}
    var<storage, read> inputs: array<array<vec4f, 4>>;
    var<storage, read_write> outputs: array<vec4f>;
    fn evaluate(input: array<vec4f, 4>, index: u32) -> vec4f { ${body} }
    @compute @workgroup_size(64)
    fn run(@builtin(global_invocation_id) id: vec3u) {
      if (id.x >= arrayLength(&outputs)) { return; }
      seedRandom(id.xy, 1u);
      outputs[id.x] = evaluate(inputs[id.x / (arrayLength(&outputs) / arrayLength(&inputs))], id.x);
    }`);

  return async (rows: number[][], repeats = 1) => {
    const packed = new Float32Array(16 * rows.length);
    rows.forEach((row, i) => packed.set(row, 16 * i));
    const graph = new Graph(device);
    const count = rows.length * repeats;
    const outputs = graph.buffer('outputs', 16 * count);
    graph.pass('run', run, count, { inputs: graph.upload('inputs', packed), outputs });
    graph.submit();
    const values = new Float32Array(await readBuffer(device, outputs));
    graph.dispose();
    return Array.from({ length: count }, (_, i) => [...values.subarray(4 * i, 4 * i + 4)]);
  };
}

/**
 * How many standard deviations Pearson's statistic lies above its mean (Wilson and Hilferty 1931). `bins` has each
 * sample's bin, and `shares` each bin's chance. Rare bins, and samples in none, are pooled.
 */
export function chiSquareScore(bins: number[], shares: number[]) {
  const counts = shares.map(() => 0);
  for (const bin of bins) if (bin >= 0 && bin < counts.length) counts[bin]++;
  const common = counts.map((count, i) => [count, shares[i] * bins.length]).filter(([, expected]) => expected >= 10);
  const rest = [0, 1].map((column) => common.reduce((left, cell) => left - cell[column], bins.length));
  const statistic = [...common, rest].reduce((sum, [count, mean]) => sum + (count - mean) ** 2 / Math.max(mean, 10), 0);
  const variance = 2 / (9 * common.length);
  return (Math.cbrt(statistic / common.length) - 1 + variance) / Math.sqrt(variance);
}
