import { BOX, clearBox } from '../bvh/boxes.js';
import { lengthened } from '../util/arrays.js';
import { MAX_DIRTY_REGIONS, type Changes } from './changes.gen.js';
import { lengthOf, relativeTo, type Vector } from './description.js';

export interface Sphere {
  center: Vector;
  radius: number;
}

export interface DirtyRegion extends Sphere {
  /** How much of what it holds is different, from 0 to 1. */
  rate: number;
}

/** In an array of numbers, a region is its centre, its radius and its rate. */
export const REGION = 5;
export const RATE = 4;

/** `box` is the least corner, then the greatest. */
export function sphereAround(box: ArrayLike<number>): Sphere {
  const [x, y, z] = [box[3] - box[0], box[4] - box[1], box[5] - box[2]];
  return { center: [box[0] + x / 2, box[1] + y / 2, box[2] + z / 2], radius: lengthOf([x, y, z]) / 2 };
}

function enclose(a: Sphere, b: Sphere): Sphere {
  const step = relativeTo(a.center, b.center);
  const distance = lengthOf(step);
  if (a.radius >= distance + b.radius) return a;
  if (b.radius >= distance + a.radius) return b;
  const radius = (distance + a.radius + b.radius) / 2;
  const t = (radius - a.radius) / distance;
  return { center: [a.center[0] + t * step[0], a.center[1] + t * step[1], a.center[2] + t * step[2]], radius };
}

/** How much larger than either the sphere round both is. */
function growthOf(a: Sphere, b: Sphere): number {
  const x = a.center[0] - b.center[0];
  const y = a.center[1] - b.center[1];
  const z = a.center[2] - b.center[2];
  return Math.max(0, Math.sqrt(x * x + y * y + z * z) - Math.abs(a.radius - b.radius)) / 2;
}

/** Returns at most `most` regions that hold all of the given ones. */
function mergeRegions(regions: readonly DirtyRegion[], most: number): DirtyRegion[] {
  const merged: DirtyRegion[] = [];
  for (const region of regions) {
    if (!Number.isFinite(region.radius + lengthOf(region.center))) continue;
    let nearest = 0;
    let least = Infinity;
    for (let i = 0; i < merged.length; i++) {
      const growth = growthOf(merged[i], region);
      if (growth >= least) continue;
      nearest = i;
      least = growth;
    }
    if (merged.length === most || least < region.radius / 2) {
      const other = merged[nearest];
      const { center, radius } = enclose(other, region);
      const moving = other.rate * other.radius ** 2 + region.rate * region.radius ** 2;
      merged[nearest] = { center, radius, rate: Math.min(1, moving / radius ** 2 || 0) };
    } else merged.push(region);
  }
  return merged;
}

export function changesUniform(regions: readonly DirtyRegion[], lightRate: number, origin: Vector): Changes {
  const merged = mergeRegions(regions, MAX_DIRTY_REGIONS);
  const records = Array.from({ length: MAX_DIRTY_REGIONS }, (_, i) => {
    const { center = origin, radius = 0, rate = 0 } = merged.at(i) ?? {};
    return { sphere: [center[0] - origin[0], center[1] - origin[1], center[2] - origin[2], radius], rate };
  });
  return { count: merged.length, lightRate, regions: records };
}

/** One region that holds any number of others. */
export class RegionUnion {
  readonly #box = new Float64Array(BOX);
  /** The sum of rate times radius squared. */
  #moving = 0;

  constructor() {
    clearBox(this.#box, 0);
  }

  /** Adds the region that starts at `at`. */
  add(regions: Float64Array, at: number): void {
    const box = this.#box;
    const radius = regions[at + 3];
    const x = regions[at];
    const y = regions[at + 1];
    const z = regions[at + 2];
    if (x - radius < box[0]) box[0] = x - radius;
    if (y - radius < box[1]) box[1] = y - radius;
    if (z - radius < box[2]) box[2] = z - radius;
    if (x + radius > box[3]) box[3] = x + radius;
    if (y + radius > box[4]) box[4] = y + radius;
    if (z + radius > box[5]) box[5] = z + radius;
    this.#moving += regions[at + RATE] * radius * radius;
  }

  /** The area that its spheres cover, over that of the largest side of their box. */
  get coverage(): number {
    const [x, y, z] = relativeTo(this.#box, this.#box.subarray(3));
    return (Math.PI * this.#moving) / Math.max(x * y, y * z, z * x);
  }

  /** The union of nothing has no region. */
  get region(): DirtyRegion | undefined {
    if (!(this.#box[0] <= this.#box[3])) return undefined;
    const { center, radius } = sphereAround(this.#box);
    return { center, radius, rate: Math.min(1, this.#moving / radius ** 2 || 0) };
  }
}

/** Of many regions, this many are kept apart. The rest are merged by the quarter of the world that they are in. */
const MAX_KEPT_REGIONS = 12;
const MAX_UNSORTED_REGIONS = 24;

/** Gathers the regions that change in a frame, however many. */
export class DirtyRegions {
  #regions = new Float64Array(64 * REGION);
  #count = 0;

  add(region: Float64Array): void {
    if (!(Math.abs(region[0] + region[1] + region[2] + region[3]) < Infinity)) return;
    const at = REGION * this.#count++;
    if (at === this.#regions.length) this.#regions = lengthened(this.#regions, 2 * at);
    const regions = this.#regions;
    regions[at] = region[0];
    regions[at + 1] = region[1];
    regions[at + 2] = region[2];
    regions[at + 3] = region[3];
    regions[at + 4] = region[4];
  }

  /** Returns a few regions that hold all that were added, finest where they matter most to `eye`. It then starts anew. */
  take(eye: Vector): DirtyRegion[] {
    const [regions, count] = [this.#regions, this.#count];
    this.#count = 0;
    const regionAt = (at: number): DirtyRegion => ({
      center: [regions[at], regions[at + 1], regions[at + 2]],
      radius: regions[at + 3],
      rate: regions[at + RATE],
    });
    if (count <= MAX_UNSORTED_REGIONS) return Array.from({ length: count }, (_, i) => regionAt(i * REGION));
    const quarters = [new RegionUnion(), new RegionUnion(), new RegionUnion(), new RegionUnion()];
    const kept = keepMostImportant(regions, count, eye, quarters);
    return [...kept.map(regionAt), ...quarters.flatMap(({ region }) => region ?? [])];
  }
}

/** Returns where the regions start that matter most to an eye at x, y, z. Each of the others goes to its quarter. */
function keepMostImportant(regions: Float64Array, count: number, [x, y, z]: Vector, quarters: RegionUnion[]): number[] {
  const kept: number[] = [];
  const weights: number[] = [];
  let leastWeight = -1;
  for (let at = 0; at < count * REGION; at += REGION) {
    const area = regions[at + 3] * regions[at + 3];
    const squaredDistance = (regions[at] - x) ** 2 + (regions[at + 1] - y) ** 2 + (regions[at + 2] - z) ** 2;
    const weight = (regions[at + RATE] * area) / (area + squaredDistance) || 0;
    let lost = at;
    if (weight > leastWeight) {
      let rank = kept.length;
      for (; rank > 0 && weights[rank - 1] < weight; rank--) {
        kept[rank] = kept[rank - 1];
        weights[rank] = weights[rank - 1];
      }
      kept[rank] = at;
      weights[rank] = weight;
      if (kept.length <= MAX_KEPT_REGIONS) continue;
      lost = kept.pop()!;
      weights.pop();
      leastWeight = weights[MAX_KEPT_REGIONS - 1];
    }
    quarters[Number(regions[lost] < x) + 2 * Number(regions[lost + 2] < z)].add(regions, lost);
  }
  return kept;
}
