import type { Material } from 'three/webgpu';

/** Linear. */
type Color = readonly [r: number, g: number, b: number];

/** Each list is for spring, summer, autumn and winter. */
export interface SeasonSettings {
  /** The hue that leaves take, times their own luminance; `null` leaves them as they are. */
  tints?: readonly (Color | null)[];
  /** The share of a cut-out's leaves that are on, from 0 to 1. */
  leaves?: readonly number[];
  /** What stays when leaves fall: all that is not green, or what the green channel of `alphaMap` covers. */
  twigs?: 'notGreen' | 'alphaMap';
}

/** What rays see in place of the material's own factor, map or node. */
export interface TracedValues {
  color?: Color;
  emissive?: Color;
  roughness?: number;
  metalness?: number;
  opacity?: number;
}

/** What `material.userData.rtgi` may hold. A glTF material's extras arrive there. */
export interface MaterialSettings {
  /** The share of the diffuse light that comes out at the other side, as with leaves and paper. */
  translucency?: number;
  /** That light's colour. By default, the material's own. */
  translucencyColor?: Color;
  /** Makes it follow the `season` option. */
  seasons?: 'deciduous' | 'evergreen' | 'grass' | SeasonSettings;
  /** False for an emitter that is to glow in the picture and in mirrors, and light nothing. */
  emitsLight?: boolean;
  /** The most radiance that rays see it give off. */
  maxEmission?: number;
  /** How rays see its nodes: by their mean, baked into a texture, or run at each hit of a sharp reflection. */
  graph?: 'auto' | 'mean' | 'baked' | 'exact';
  traced?: TracedValues;
}

type Rule = [expected: string, accepts: (value: unknown) => boolean, fields?: Record<string, Rule>];

const isAmount = (value: unknown): value is number => typeof value === 'number' && value >= 0;
const isShare = (value: unknown): boolean => isAmount(value) && value <= 1;
const isRecord = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isList = (value: unknown, length: number, accepts: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.length === length && value.every(accepts);
const isColor = (value: unknown): boolean => isList(value, 3, (item) => isAmount(item) && item < Infinity);
const oneOf = (...names: string[]): Rule => [`one of ${names.join(', ')}`, (value) => names.includes(value as string)];

const SHARE: Rule = ['a number from 0 to 1', isShare];
const COLOR: Rule = ['three numbers from 0 up', isColor];
const [PRESET_NAMES, isPreset] = oneOf('deciduous', 'evergreen', 'grass');

const RULES: Record<keyof MaterialSettings, Rule> = {
  translucency: SHARE,
  translucencyColor: COLOR,
  seasons: [
    `${PRESET_NAMES}, or an object`,
    (value) => isPreset(value) || isRecord(value),
    {
      tints: ['four colours or nulls', (value) => isList(value, 4, (item) => item === null || isColor(item))],
      leaves: ['four numbers from 0 to 1', (value) => isList(value, 4, isShare)],
      twigs: oneOf('notGreen', 'alphaMap'),
    },
  ],
  emitsLight: ['true or false', (value) => typeof value === 'boolean'],
  maxEmission: ['a number from 0 up', isAmount],
  graph: oneOf('auto', 'mean', 'baked', 'exact'),
  traced: [
    'an object',
    isRecord,
    { color: COLOR, emissive: COLOR, roughness: SHARE, metalness: SHARE, opacity: SHARE },
  ],
};

const NONE: MaterialSettings = {};

function check(settings: object, rules: Record<string, Rule>, place: string, prefix: string): void {
  for (const [name, value] of Object.entries(settings) as [string, unknown][]) {
    if (value === undefined) continue;
    if (!Object.hasOwn(rules, name))
      throw new TypeError(`${place} has the unknown setting ${JSON.stringify(prefix + name)}`);
    const [expected, accepts, fields] = rules[name];
    if (!accepts(value)) {
      const shown = typeof value === 'number' ? value : JSON.stringify(value);
      throw new RangeError(`${place}: ${prefix}${name} must be ${expected}, not ${shown}`);
    }
    if (fields && isRecord(value)) check(value, fields, place, `${name}.`);
  }
}

export const nameOf = (material: Material): string => JSON.stringify(material.name || material.type);

/** Throws on a setting that is wrong. */
export function settingsOf(material: Material): MaterialSettings {
  const own: unknown = material.userData.rtgi;
  if (own === undefined) return NONE;
  const place = `userData.rtgi of the material ${nameOf(material)}`;
  if (!isRecord(own)) throw new TypeError(`${place} must be an object`);
  check(own, RULES, place, '');
  return own;
}
