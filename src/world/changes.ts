import { lengthOf, relativeTo, transformPoint, type InstanceDescription, type Vector } from './description.js';

export interface Sphere {
  center: Vector;
  radius: number;
}

interface Seen {
  version: number;
  frame: number;
  bounds: Sphere;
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

/** How many spheres of change the shaders take. */
const MAX_CHANGED_PLACES = 16;

/** At most `count` spheres that hold all of `spheres`. */
function mergeSpheres(spheres: readonly Sphere[], count: number): Sphere[] {
  const merged: Sphere[] = [];
  for (const sphere of spheres) {
    if (!Number.isFinite(sphere.radius + lengthOf(sphere.center))) continue;
    const growth = merged.map((other) => enclose(other, sphere).radius - Math.max(other.radius, sphere.radius));
    const nearest = growth.indexOf(Math.min(...growth));
    if (nearest >= 0 && (merged.length === count || growth[nearest] < sphere.radius / 2)) {
      merged[nearest] = enclose(merged[nearest], sphere);
    } else merged.push(sphere);
  }
  return merged;
}

/** `spheres` as the shaders take them. */
export function changedPlaces(spheres: readonly Sphere[], origin: Vector): { placeCount: number; places: number[][] } {
  const merged = mergeSpheres(spheres, MAX_CHANGED_PLACES);
  const places = Array.from({ length: MAX_CHANGED_PLACES }, (_, i) =>
    i < merged.length ? [...relativeTo(origin, merged[i].center), merged[i].radius] : [0, 0, 0, 0],
  );
  return { placeCount: merged.length, places };
}

/** Finds the instances that came, moved or went since the last frame. */
export class InstanceChanges {
  readonly #seen = new Map<InstanceDescription, Seen>();
  #frame = 0;

  /** Where they were and where they are. */
  find(instances: readonly InstanceDescription[]): Sphere[] {
    const frame = ++this.#frame;
    const places: Sphere[] = [];
    for (const instance of instances) {
      const seen = this.#seen.get(instance);
      if (seen?.version === instance.version) {
        seen.frame = frame;
        continue;
      }
      const bounds = boundsOf(instance);
      places.push(seen ? enclose(seen.bounds, bounds) : bounds);
      this.#seen.set(instance, { version: instance.version, frame, bounds });
    }
    if (this.#seen.size === instances.length) return places;
    for (const [instance, seen] of this.#seen) {
      if (seen.frame === frame) continue;
      places.push(seen.bounds);
      this.#seen.delete(instance);
    }
    return places;
  }
}
