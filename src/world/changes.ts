import { BOX, clearBox } from '../bvh/boxes.js';
import { lengthened } from '../bvh/tlas/instances.js';
import { MAX_DIRTY_REGIONS, type Changes } from './changes.gen.js';
import { lengthOf, relativeTo, type Vector } from './description.js';

export interface Sphere {
  center: Vector;
  radius: number;
}

export interface ChangedPlace extends Sphere {
  /** How much of what it holds is different, from 0 to 1. */
  rate: number;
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

/** At most `most` that hold all of `places`. */
function mergePlaces(places: readonly ChangedPlace[], most: number): ChangedPlace[] {
  const merged: ChangedPlace[] = [];
  for (const place of places) {
    if (!Number.isFinite(place.radius + lengthOf(place.center))) continue;
    const growth = merged.map((other) => enclose(other, place).radius - Math.max(other.radius, place.radius));
    const nearest = growth.indexOf(Math.min(...growth));
    if (nearest >= 0 && (merged.length === most || growth[nearest] < place.radius / 2)) {
      const both = enclose(merged[nearest], place);
      const moving = [merged[nearest], place].reduce((sum, { rate, radius }) => sum + rate * radius ** 2, 0);
      merged[nearest] = { ...both, rate: Math.min(1, moving / both.radius ** 2 || 0) };
    } else merged.push(place);
  }
  return merged;
}

export function changesUniform(places: readonly ChangedPlace[], lightRate: number, origin: Vector): Changes {
  const merged = mergePlaces(places, MAX_DIRTY_REGIONS);
  const records = Array.from({ length: MAX_DIRTY_REGIONS }, (_, i) => {
    const { center = origin, radius = 0, rate = 0 } = merged.at(i) ?? {};
    return { sphere: [...relativeTo(origin, center), radius], rate };
  });
  return { count: merged.length, lightRate, regions: records };
}

/** One place that holds any number of others. */
export class Lump {
  readonly #box = new Float64Array(BOX);
  /** The sum of rate times radius squared. */
  #moving = 0;

  constructor() {
    clearBox(this.#box, 0);
  }

  /** Adds the sphere whose centre and radius are from `at`. */
  add(spheres: Float64Array, at: number, rate: number): void {
    const box = this.#box;
    const radius = spheres[at + 3];
    for (let axis = 0; axis < 3; axis++) {
      if (spheres[at + axis] - radius < box[axis]) box[axis] = spheres[at + axis] - radius;
      if (spheres[at + axis] + radius > box[axis + 3]) box[axis + 3] = spheres[at + axis] + radius;
    }
    this.#moving += rate * radius * radius;
  }

  /** The area that its spheres cover, over that of the largest side of their box. */
  get coverage(): number {
    const [x, y, z] = this.#sides;
    return (Math.PI * this.#moving) / Math.max(x * y, y * z, z * x);
  }

  /** None if it is empty. */
  get place(): ChangedPlace | undefined {
    const box = this.#box;
    if (!(box[0] <= box[3])) return undefined;
    const radius = lengthOf(this.#sides) / 2;
    const center: Vector = [(box[0] + box[3]) / 2, (box[1] + box[4]) / 2, (box[2] + box[5]) / 2];
    return { center, radius, rate: Math.min(1, this.#moving / radius ** 2 || 0) };
  }

  get #sides(): Vector {
    return relativeTo(this.#box, this.#box.subarray(3));
  }
}

/** A place is its centre, its radius, its rate, and how much it matters to the camera. */
const PLACE = 6;
/** Of many places, this many are kept apart. The rest are lumped by the quarter of the world that they are in. */
const MAX_KEPT_PLACES = 12;
const MAX_UNSORTED_PLACES = 24;

/** Gathers the places that change in a frame, however many. */
export class ChangeLog {
  #places = new Float64Array(64 * PLACE);
  #count = 0;

  /** `sphere` is a centre and a radius. */
  add(sphere: ArrayLike<number>, rate: number): void {
    if (!(Math.abs(sphere[0] + sphere[1] + sphere[2] + sphere[3]) < Infinity)) return;
    const at = PLACE * this.#count++;
    if (at === this.#places.length) this.#places = lengthened(this.#places, 2 * at);
    for (let i = 0; i < 4; i++) this.#places[at + i] = sphere[i];
    this.#places[at + 4] = rate;
  }

  /** A few places that hold all that were added, finest where they matter most to `eye`. Empties the log. */
  take(eye: Vector): ChangedPlace[] {
    const places = this.#places;
    const end = this.#count * PLACE;
    const placeAt = (at: number): ChangedPlace => ({
      center: [places[at], places[at + 1], places[at + 2]],
      radius: places[at + 3],
      rate: places[at + 4],
    });
    const isFew = this.#count <= MAX_UNSORTED_PLACES;
    const kept = isFew ? Array.from({ length: this.#count }, (_, i) => i * PLACE) : this.#weightiest(eye);
    this.#count = 0;
    if (isFew) return kept.map(placeAt);
    const quarters = [new Lump(), new Lump(), new Lump(), new Lump()];
    for (const at of kept) places[at + 5] = -1;
    for (let at = 0; at < end; at += PLACE) {
      if (places[at + 5] < 0) continue;
      quarters[Number(places[at] < eye[0]) + 2 * Number(places[at + 2] < eye[2])].add(places, at, places[at + 4]);
    }
    return [...kept.map(placeAt), ...quarters.flatMap(({ place }) => place ?? [])];
  }

  #weightiest([x, y, z]: Vector): number[] {
    const places = this.#places;
    const kept: number[] = [];
    for (let at = 0; at < this.#count * PLACE; at += PLACE) {
      const area = places[at + 3] * places[at + 3];
      const squaredDistance = (places[at] - x) ** 2 + (places[at + 1] - y) ** 2 + (places[at + 2] - z) ** 2;
      const weight = (places[at + 5] = (places[at + 4] * area) / (area + squaredDistance) || 0);
      let rank = kept.length;
      while (rank > 0 && places[kept[rank - 1] + 5] < weight) rank--;
      if (rank === MAX_KEPT_PLACES) continue;
      kept.splice(rank, 0, at);
      if (kept.length > MAX_KEPT_PLACES) kept.pop();
    }
    return kept;
  }
}
