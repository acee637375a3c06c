import { expect, test } from 'vitest';
import { testDevice } from '../../../test/support/device.js';
import { linkKernels } from '../../../test/support/kernels.js';
import { Graph } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import { buildLightIndex } from './light-index.js';
import { LIGHT_INDEX_ROW, LightIndex } from './light_index.gen.js';
import { World } from '../world.gen.js';

const device = await testDevice();
const { walk } = await linkKernels(/* wgsl */ `
  import package::world::lights::light_index::{NO_LIGHT, nextLight, walkLights};
  var<storage, read> spheres: array<vec4f>;
  var<storage, read> points: array<vec4f>;
  var<storage, read_write> sums: array<vec2u>;
  @compute @workgroup_size(64)
  fn walk(@builtin(global_invocation_id) id: vec3u) {
    var lights = walkLights(points[id.x].xyz, 0u);
    for (var i = nextLight(&lights); i != NO_LIGHT; i = nextLight(&lights)) {
      sums[id.x] += vec2u(select(0u, i * i + 1u, distance(points[id.x].xyz, spheres[i].xyz) < spheres[i].w), 1u);
    }
  }`);

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;

test.each([
  ['grid', 'alike', 1, 0, () => 1 + random()],
  ['tree', 'alike', 1, 0, () => 1 + random()],
  ['grid', 'mixed', 1000, 0, () => 0.01 + 12 * random() ** 12],
  ['auto', 'mixed', 0.001, 0, () => 0.01 + 12 * random() ** 12],
  ['auto', 'alike', 1, 5000, () => 1 + random()],
])(
  'the %s lookup finds each lamp in range once, and few others: %s ranges, unit %d, %d away',
  async (lookup, _, unit, away, range) => {
    const place = () => [40 * random() + away, 4 * random(), 40 * random() - 20].map((value) => value * unit);
    const spheres = Float32Array.from(Array.from({ length: 1000 }, () => [...place(), range() * unit]).flat());
    const points = Float32Array.from(Array.from({ length: 256 }, () => [...place(), 0]).flat());
    const { texels, ...header } = buildLightIndex(spheres, 0, lookup);

    const graph = new Graph(device);
    const size = [LIGHT_INDEX_ROW, texels.u32.length / 4 / LIGHT_INDEX_ROW];
    const lightBoxes = graph.texture('boxes', 'rgba32uint', size);
    device.queue.writeTexture({ texture: lightBoxes }, texels.u32, { bytesPerRow: 16 * LIGHT_INDEX_ROW }, size);
    const sums = graph.buffer('sums', 8 * 256);
    const inputs = {
      spheres: graph.upload('spheres', spheres),
      points: graph.upload('points', points),
      sums,
      lightBoxes,
    };
    const uniforms = {
      lightIndex: graph.uniform('index', LightIndex, header),
      world: graph.buffer('world', World.bytes),
    };
    graph.pass('walk', walk, 256, { ...inputs, ...uniforms }, { HAS_LIGHT_INDEX: true });
    graph.submit();
    const found = new Uint32Array(await readBuffer(device, sums));
    graph.dispose();

    for (let point = 0; point < 256; point++) {
      let sum = 0;
      for (let i = 0; i < 1000; i++) {
        const distance = Math.hypot(...[0, 1, 2].map((axis) => points[4 * point + axis] - spheres[4 * i + axis]));
        if (distance < spheres[4 * i + 3]) sum += i * i + 1;
      }
      expect(found[2 * point]).toBe(sum);
      expect(found[2 * point + 1]).toBeLessThan(50);
    }
  },
);
