import type { Object3D } from 'three/webgpu';
import { AMOUNT, FLAG, number, oneOf, SHARE, type Rule } from '../../util/rules.js';
import { UserSettings } from '../user-settings.js';

/** What `object.userData.rtgi` may hold. A glTF node's extras arrive there. Children inherit all but the volumes. */
export interface ObjectSettings {
  /** `'always'` traces a mesh even while it is invisible, which makes a blocker that only rays see. */
  trace?: 'auto' | 'always' | 'never';
  /** False for a mesh or a light that is to cast no traced shadows. */
  castShadows?: boolean;
  /** False for a mesh that no light's shadow is to fall on. */
  receiveShadows?: boolean;
  /** A point or spot light's radius, which softens its shadows. */
  radius?: number;
  /** A directional light's angular diameter, which softens its shadows. The sun's is 0.53. */
  angleDegrees?: number;
  /** The object's unit cube, -1 to 1, is indoors: light in the probes does not cross its sides. */
  indoor?: boolean;
  /** The same cube is a space under a `Terrain`, where probes would otherwise be taken as buried. */
  underground?: boolean;
  /** What lies under the object does not move or change, and is not looked at in each frame. */
  static?: boolean;
  /** Over the instance budget, its instances may be thinned at random, as trees and stones may and bricks may not. */
  scattered?: boolean;
  /** Rays meet a coarser copy, which differs by at most this share of the mesh's radius. */
  simplify?: number;
  /** Rays meet a grid of 32 voxels a side in place of its triangles. For what is far, such as a level of an `LOD`. */
  impostor?: boolean;
  /** How far the traced surface may be from the drawn one, in the world's units. Rays start this far off it. */
  tolerance?: number;
}

export type InheritedSettings = Required<Omit<ObjectSettings, 'indoor' | 'underground'>>;

/** Whether the object only marks a space, so that rays do not meet it. */
export const isVolume = (own: ObjectSettings | undefined): boolean => Boolean(own?.indoor || own?.underground);

export const DEFAULT_OBJECT_SETTINGS: InheritedSettings = {
  trace: 'auto',
  castShadows: true,
  receiveShadows: true,
  radius: 0,
  angleDegrees: 0,
  static: false,
  scattered: false,
  simplify: 0,
  impostor: false,
  tolerance: 0,
};

const RULES: Record<keyof ObjectSettings, Rule> = {
  trace: oneOf('auto', 'always', 'never'),
  castShadows: FLAG,
  receiveShadows: FLAG,
  indoor: FLAG,
  underground: FLAG,
  static: FLAG,
  impostor: FLAG,
  scattered: FLAG,
  simplify: SHARE,
  tolerance: AMOUNT,
  radius: AMOUNT,
  angleDegrees: number(0, 90),
};

export const nameOf = ({ name, type }: Object3D): string => JSON.stringify(name || type);

export const objectSettings = new UserSettings<Object3D, ObjectSettings>(RULES, nameOf);

/**
 * Adds settings to an object's `userData.rtgi`, with their types checked. `undefined` takes one away.
 * If one is wrong it throws, and none changes.
 *
 * ```ts
 * setObjectSettings(glowstick, { castShadows: false });
 * ```
 */
export function setObjectSettings(object: Object3D, settings: ObjectSettings): void {
  objectSettings.add(object, settings);
}
