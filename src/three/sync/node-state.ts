import type { Mesh, Object3D } from 'three/webgpu';
import { ownSettings, type InheritedSettings, type ObjectSettings } from './object-settings.js';

/** Copies `from`, and says whether it differs from what was there. */
export function copyMatrix(from: ArrayLike<number>, to: Float64Array | number[]): boolean {
  let i = 0;
  while (i < 16 && (from[i] === to[i] || (from[i] !== from[i] && to[i] !== to[i]))) i++;
  if (i === 16) return false;
  for (; i < 16; i++) to[i] = from[i];
  return true;
}

function isSame(a: unknown, b: Record<string, unknown> | undefined): boolean {
  if (!b || typeof a !== 'object' || a === null) return a === b;
  for (const key in a) if ((a as Record<string, unknown>)[key] !== b[key]) return false;
  for (const key in b) if (!(key in a)) return false;
  return true;
}

/** What was last seen of an object of the scene. */
export class Sighting {
  readonly object: Object3D;
  readonly isHelper: boolean;
  /** It holds other objects or is a plain mesh, and nothing is read from it in each frame. */
  readonly isInert: boolean;
  readonly isMesh: boolean;
  parent: Sighting | undefined;
  children: Sighting[] = [];
  /** The children that are visited even while it is static. */
  watched: Sighting[] = [];
  own: ObjectSettings | undefined;
  /** None before the first visit. */
  settings: InheritedSettings | undefined;
  isVisible = false;
  isDrawn = false;
  /** It is a mesh that draws particles. */
  isParticles = false;
  material: Mesh['material'] | undefined;
  geometry: Mesh['geometry'] | undefined;
  #given: Record<string, unknown> | undefined;
  #inherited: InheritedSettings | undefined;
  #matrix: Float64Array | undefined;

  constructor(object: Object3D) {
    this.object = object;
    this.isHelper =
      object.type.endsWith('Helper') || 'isTransformControlsRoot' in object || 'isLineSegments2' in object;
    this.isMesh = 'isMesh' in object;
    this.isInert = this.isMesh || ['Group', 'Object3D', 'Scene', 'Bone'].includes(object.type);
  }

  /** Reads its settings. True if they differ from the last. Throws on one that is wrong. */
  resolve(inherited: InheritedSettings): boolean {
    const given: unknown = this.object.userData.rtgi;
    if (this.settings && inherited === this.#inherited && isSame(given, this.#given)) return false;
    this.own = ownSettings(this.object);
    this.#given = this.own && { ...(given as object) };
    this.#inherited = inherited;
    this.settings = this.own ? { ...inherited, ...this.own } : inherited;
    return true;
  }

  hasMoved(): boolean {
    return copyMatrix(this.object.matrixWorld.elements, (this.#matrix ??= new Float64Array(16)));
  }

  /** Children are only ever added at the end, so the last one and their number tell. */
  hasOtherChildren(): boolean {
    const { children } = this.object;
    const count = children.length;
    return count !== this.children.length || (count > 0 && children[count - 1] !== this.children[count - 1].object);
  }
}
