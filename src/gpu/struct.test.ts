import { transformWithOxc } from 'vite';
import { expect, test } from 'vitest';
import { linkModule } from '../../scripts/shaders/link.js';
import { structSource } from '../../scripts/shaders/structs.js';
import { testDevice } from '../../test/support/device.js';
import { linkKernels } from '../../test/support/kernels.js';
import { Graph } from './graph.js';
import { readBuffer } from './readback.js';
import { packStructs } from './struct.js';

// Every rule of WGSL's layout: a scalar in a vec3's tail, padded matrix columns, nesting and array strides.
const source = `
  struct Inner { weight: f32, cell: vec3i }
  struct Sample {
    direction: vec3f, id: u32, offset: i32, size: vec2u, basis: mat3x3f, shear: mat2x2f,
    inner: array<Inner, 2>, mask: vec2<u32>, last: f32,
  }
  var<storage> samples: array<Sample>;
  var<storage, read_write> seen: array<f32>;
  var<private> at: u32;

  fn see(value: f32) { seen[at] = value; at++; }
  fn see2(v: vec2f) { see(v.x); see(v.y); }
  fn see3(v: vec3f) { see2(v.xy); see(v.z); }

  @compute @workgroup_size(1) fn list() {
    for (var i = 0u; i < arrayLength(&samples); i++) {
      let s = samples[i];
      see3(s.direction); see(f32(s.id)); see(f32(s.offset)); see2(vec2f(s.size));
      see3(s.basis[0]); see3(s.basis[1]); see3(s.basis[2]); see2(s.shear[0]); see2(s.shear[1]);
      for (var k = 0; k < 2; k++) { see(s.inner[k].weight); see3(vec3f(s.inner[k].cell)); }
      see2(vec2f(s.mask)); see(s.last);
    }
  }
`;

const { reflection } = await linkModule({ 'test.wesl': source }, 'test.wesl');
const { code } = await transformWithOxc(structSource(reflection.structs.find(({ name }) => name === 'Sample')), 'a.ts');
const { Sample } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

function sample(n: number) {
  const run = (from, length) => Array.from({ length }, (_, i) => n + from + i);
  return {
    direction: run(0.5, 3),
    id: 2 ** 31 + 256 * n,
    offset: -n,
    size: run(10, 2),
    basis: run(20.25, 9),
    shear: run(30.25, 4),
    inner: [40, 50].map((from) => ({ weight: n + from + 0.5, cell: run(from + 1, 3).map((x) => -x) })),
    mask: run(60, 2),
    last: n + 70.75,
  };
}

const numbersOf = (value) => (typeof value === 'number' ? [value] : Object.values(value).flatMap(numbersOf));

test('a shader reads each member of each struct as the generated writer stored it', async () => {
  const graph = new Graph(await testDevice());
  const values = [100, 200, 300].map(sample);
  const expected = numbersOf(values);
  const seen = graph.buffer('seen', 4 * expected.length);
  const { list } = await linkKernels(source);
  graph.pass('list', list, 1, { samples: graph.upload('samples', packStructs(Sample, values)), seen });
  graph.submit();
  expect([...new Float32Array(await readBuffer(graph.device, seen))]).toEqual(expected);
});

test('an empty array still fills a binding', () => {
  expect(packStructs(Sample, [])).toEqual(new Uint32Array(Sample.bytes / 4));
});
