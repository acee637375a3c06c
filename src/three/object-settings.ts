import type { Object3D } from 'three/webgpu';

/** What `object.userData.rtgi` may hold. A glTF node's extras arrive there. Children inherit all but `indoor`. */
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
}

export type InheritedSettings = Required<Omit<ObjectSettings, 'indoor'>>;

export const DEFAULT_OBJECT_SETTINGS: InheritedSettings = {
  trace: 'auto',
  castShadows: true,
  receiveShadows: true,
  radius: 0,
  angleDegrees: 0,
};

const isFlag = (value: unknown): boolean => typeof value === 'boolean';
const RULES: Record<keyof ObjectSettings, [expected: string, accepts: (value: unknown) => boolean]> = {
  trace: ['auto, always or never', (value) => value === 'auto' || value === 'always' || value === 'never'],
  castShadows: ['true or false', isFlag],
  receiveShadows: ['true or false', isFlag],
  indoor: ['true or false', isFlag],
  radius: ['a number from 0 up', (value) => typeof value === 'number' && value >= 0 && value < Infinity],
  angleDegrees: ['a number from 0 to 90', (value) => typeof value === 'number' && value >= 0 && value <= 90],
};

/** The object's own settings, if it has any. Throws on one that is wrong. */
export function ownSettings(object: Object3D): ObjectSettings | undefined {
  const own: unknown = object.userData.rtgi;
  if (own === undefined) return undefined;
  const place = `userData.rtgi of ${JSON.stringify(object.name || object.type)}`;
  if (typeof own !== 'object' || own === null) throw new TypeError(`${place} must be an object`);
  const given = Object.entries(own).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(RULES, name)) throw new TypeError(`${place} has the unknown setting ${JSON.stringify(name)}`);
    const [expected, accepts] = RULES[name as keyof ObjectSettings];
    if (!accepts(value)) throw new RangeError(`${place}: ${name} must be ${expected}, not ${JSON.stringify(value)}`);
  }
  return Object.fromEntries(given);
}
