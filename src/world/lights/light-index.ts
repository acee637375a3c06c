import { Words } from '../../gpu/struct.js';
import { LIGHT_INDEX_ROW, NO_LIGHT, type LightIndex } from './light_index.gen.js';

export type LightLookup = 'auto' | 'grid' | 'tree' | 'loop';

export interface BuiltLightIndex extends LightIndex {
  /** Whole rows, as `light_index.wesl` reads them. */
  texels: Words;
}

/** Each light is its position in GPU space and its range. */
type Spheres = Float32Array;

/** A grid suits lights whose longest range is within this many of the median. A larger light would be in too many cells. */
const GRID_RANGE_SPREAD = 4;
/** A box grows by this share of its coordinates, which covers the rounding of a point's cell and distance. */
const BOX_SLACK = 2 ** -20;
/** Keeps a cell wider than that slack, however far its lights are from the origin. */
const MAX_CELLS_FROM_ORIGIN = 2 ** 16;
const HASH_FACTORS = [73856093, 19349663, 83492791];

const texelsFor = (count: number): Words => new Words(16 * LIGHT_INDEX_ROW * Math.ceil(count / LIGHT_INDEX_ROW));

/** A corner of a light's box along one axis: the least for a `side` of -1, the greatest for 1. */
function bound(spheres: Spheres, light: number, axis: number, side: number): number {
  const centre = spheres[4 * light + axis];
  const range = spheres[4 * light + 3];
  return centre + side * (range + BOX_SLACK * (range + Math.abs(centre)));
}

function writeLeaf({ f32, u32 }: Words, texel: number, spheres: Spheres, light: number, firstIndexed: number): void {
  for (let axis = 0; axis < 3; axis++) {
    f32[4 * texel + axis] = bound(spheres, light, axis, -1);
    f32[4 * texel + 4 + axis] = bound(spheres, light, axis, 1);
  }
  u32[4 * texel + 3] = texel + 2;
  u32[4 * texel + 7] = firstIndexed + light;
}

function buildBvh(spheres: Spheres, firstIndexed: number): BuiltLightIndex {
  const count = spheres.length / 4;
  const texels = texelsFor(1 + 4 * count);
  const { f32, u32 } = texels;

  /** Writes a subtree from `texel` on, and returns where it ends. */
  function write(lights: Uint32Array, texel: number): number {
    if (lights.length === 1) {
      writeLeaf(texels, texel, spheres, lights[0], firstIndexed);
      return texel + 2;
    }
    const sides = [0, 1, 2].map((axis) => {
      const least = lights.reduce((low, light) => Math.min(low, bound(spheres, light, axis, -1)), Infinity);
      const greatest = lights.reduce((high, light) => Math.max(high, bound(spheres, light, axis, 1)), -Infinity);
      [f32[4 * texel + axis], f32[4 * texel + 4 + axis]] = [least, greatest];
      const centres = Float32Array.from(lights, (light) => spheres[4 * light + axis]);
      return Math.max(...centres) - Math.min(...centres);
    });
    const widest = sides.indexOf(Math.max(...sides));
    lights.sort((a, b) => spheres[4 * a + widest] - spheres[4 * b + widest]);
    const half = lights.length >> 1;
    u32[4 * texel + 7] = NO_LIGHT;
    return (u32[4 * texel + 3] = write(lights.subarray(half), write(lights.subarray(0, half), texel + 2)));
  }
  u32.set([
    1,
    count > 0
      ? write(
          Uint32Array.from({ length: count }, (_, i) => i),
          1,
        )
      : 1,
  ]);
  return { texels, firstIndexed, cellsPerUnit: 0, runMask: 0 };
}

function buildGrid(spheres: Spheres, firstIndexed: number, cellSize: number): BuiltLightIndex {
  const count = spheres.length / 4;
  const cellsPerUnit = Math.fround(1 / cellSize);
  const runs = Array.from({ length: 2 ** Math.ceil(Math.log2(8 * count)) }, (): number[] | undefined => undefined);
  const runMask = runs.length - 1;
  let entries = 0;
  for (let light = 0; light < count; light++) {
    const cell = (axis: number, side: number): number => Math.floor(bound(spheres, light, axis, side) * cellsPerUnit);
    for (let x = cell(0, -1); x <= cell(0, 1); x++) {
      for (let y = cell(1, -1); y <= cell(1, 1); y++) {
        for (let z = cell(2, -1); z <= cell(2, 1); z++) {
          const hash = Math.imul(x, HASH_FACTORS[0]) ^ Math.imul(y, HASH_FACTORS[1]) ^ Math.imul(z, HASH_FACTORS[2]);
          const run = (runs[(hash >>> 4) & runMask] ??= []);
          // Two of its cells may share a run, and it must not count twice.
          if (run.at(-1) === light) continue;
          run.push(light);
          entries++;
        }
      }
    }
  }
  const texels = texelsFor(runs.length + 2 * entries);
  let next = runs.length;
  runs.forEach((run = [], i) => {
    texels.u32[4 * i] = next;
    run.forEach((light, place) => writeLeaf(texels, next + 2 * place, spheres, light, firstIndexed));
    texels.u32[4 * i + 1] = next += 2 * run.length;
  });
  return { texels, firstIndexed, cellsPerUnit, runMask };
}

/** Indexes the lights from `firstIndexed` on, whose spheres are given. */
export function buildLightIndex(spheres: Spheres, firstIndexed: number, lookup: LightLookup): BuiltLightIndex {
  const ranges = spheres.filter((_, i) => i % 4 === 3).sort();
  const [median, longest] = [ranges[ranges.length >> 1], ranges[ranges.length - 1]];
  const suitsGrid = lookup === 'grid' || (lookup === 'auto' && longest <= GRID_RANGE_SPREAD * median);
  if (ranges.length === 0 || !suitsGrid) return buildBvh(spheres, firstIndexed);
  const farthest = spheres.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const cellSize = Math.max(2 * median, (2 * longest) / GRID_RANGE_SPREAD, farthest / MAX_CELLS_FROM_ORIGIN);
  return buildGrid(spheres, firstIndexed, cellSize);
}
