import { MAX_CHANGED_PLACES, type Changes } from './changes.gen.js';
import { lengthOf, relativeTo, transformPoint, type InstanceDescription, type Vector } from './description.js';

export interface Sphere {
  center: Vector;
  radius: number;
}

export interface ChangedPlace extends Sphere {
  /** How much of what it holds is different, from 0 to 1. */
  rate: number;
}

interface Seen {
  version: number;
  frame: number;
  bounds: Sphere;
  matrix: ArrayLike<number>;
}

export function boundsOf({ geometry, world_from_object: m }: InstanceDescription): Sphere {
  const scale = Math.max(Math.hypot(m[0], m[1], m[2]), Math.hypot(m[4], m[5], m[6]), Math.hypot(m[8], m[9], m[10]));
  return { center: transformPoint(m, ...geometry.center), radius: geometry.radius * scale };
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

/** At most `MAX_CHANGED_PLACES` that hold all of `places`. */
function mergePlaces(places: readonly ChangedPlace[]): ChangedPlace[] {
  const merged: ChangedPlace[] = [];
  for (const place of places) {
    if (!Number.isFinite(place.radius + lengthOf(place.center))) continue;
    const growth = merged.map((other) => enclose(other, place).radius - Math.max(other.radius, place.radius));
    const nearest = growth.indexOf(Math.min(...growth));
    if (nearest >= 0 && (merged.length === MAX_CHANGED_PLACES || growth[nearest] < place.radius / 2)) {
      const both = enclose(merged[nearest], place);
      const moving = [merged[nearest], place].reduce((sum, { rate, radius }) => sum + rate * radius ** 2, 0);
      merged[nearest] = { ...both, rate: Math.min(1, moving / both.radius ** 2 || 0) };
    } else merged.push(place);
  }
  return merged;
}

export function changesUniform(places: readonly ChangedPlace[], lightRate: number, origin: Vector): Changes {
  const merged = mergePlaces(places);
  const records = Array.from({ length: MAX_CHANGED_PLACES }, (_, i) => {
    const { center = origin, radius = 0, rate = 0 } = merged.at(i) ?? {};
    return { sphere: [...relativeTo(origin, center), radius], rate };
  });
  return { count: merged.length, lightRate, places: records };
}

/** A mesh that changes without moving is being deformed or tinted, most often a little in every frame. */
const RESHAPING_RATE = 0.03;

function rateOfChange(seen: Seen, { geometry, world_from_object: m }: InstanceDescription, bounds: Sphere): number {
  const turn = Math.max(...[0, 4, 8].map((i) => Math.hypot(...[i, i + 1, i + 2].map((k) => m[k] - seen.matrix[k]))));
  const motion = lengthOf(relativeTo(seen.bounds.center, bounds.center)) + turn * geometry.radius;
  return Math.min(1, motion / bounds.radius) || RESHAPING_RATE;
}

/** Finds the instances that came, moved or went since the last frame. */
export class InstanceChanges {
  readonly #seen = new Map<InstanceDescription, Seen>();
  #frame = 0;

  /** Them, with where they were and where they are. */
  find(instances: readonly InstanceDescription[]): (ChangedPlace & { instance: InstanceDescription })[] {
    const frame = ++this.#frame;
    const places: (ChangedPlace & { instance: InstanceDescription })[] = [];
    for (const instance of instances) {
      const seen = this.#seen.get(instance);
      if (seen?.version === instance.version) {
        seen.frame = frame;
        continue;
      }
      const bounds = boundsOf(instance);
      const rate = seen ? rateOfChange(seen, instance, bounds) : 1;
      places.push({ ...(seen ? enclose(seen.bounds, bounds) : bounds), rate, instance });
      this.#seen.set(instance, { version: instance.version, frame, bounds, matrix: instance.world_from_object });
    }
    if (this.#seen.size === instances.length) return places;
    for (const [instance, seen] of this.#seen) {
      if (seen.frame === frame) continue;
      places.push({ ...seen.bounds, rate: 1, instance });
      this.#seen.delete(instance);
    }
    return places;
  }
}
