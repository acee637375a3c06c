import type { Material } from 'three/webgpu';
import { AMOUNT, FLAG, isRecord, number, oneOf, SHARE, type FaultListener, type Rule } from '../../util/rules.js';
import { UserSettings } from '../user-settings.js';

/** A linear colour. */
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

const listOf = (length: number, expected: string, accepts: Rule['accepts']): Rule => ({
  expected,
  accepts: (value) => Array.isArray(value) && value.length === length && value.every(accepts),
});

const COLOR = listOf(3, 'three numbers from 0 up', AMOUNT.accepts);
const PRESET = oneOf('deciduous', 'evergreen', 'grass');

const RULES: Record<keyof MaterialSettings, Rule> = {
  translucency: SHARE,
  translucencyColor: COLOR,
  seasons: {
    expected: `${PRESET.expected}, or an object`,
    accepts: (value) => PRESET.accepts(value) || isRecord(value),
    fields: {
      tints: listOf(4, 'four colours or nulls', (item) => item === null || COLOR.accepts(item)),
      leaves: listOf(4, 'four numbers from 0 to 1', SHARE.accepts),
      twigs: oneOf('notGreen', 'alphaMap'),
    },
  },
  emitsLight: FLAG,
  maxEmission: number(0, Infinity),
  graph: oneOf('auto', 'mean', 'baked', 'exact'),
  traced: {
    expected: 'an object',
    accepts: isRecord,
    fields: { color: COLOR, emissive: COLOR, roughness: SHARE, metalness: SHARE, opacity: SHARE },
  },
};

const NONE: MaterialSettings = {};

export const nameOf = (material: Material): string => JSON.stringify(material.name || material.type);

const materialSettings = new UserSettings<Material, MaterialSettings>(
  RULES,
  (material) => `the material ${nameOf(material)}`,
);

/** The material's settings, but for the wrong ones, which `onFault` hears of. */
export const settingsOf = (material: Material, onFault: FaultListener): MaterialSettings =>
  materialSettings.read(material, onFault) ?? NONE;

/**
 * Adds settings to a material's `userData.rtgi`, with their types checked. `undefined` takes one away.
 * If one is wrong it throws, and none changes.
 *
 * ```ts
 * setMaterialSettings(leaves, { translucency: 0.4, seasons: 'deciduous' });
 * ```
 */
export function setMaterialSettings(material: Material, settings: MaterialSettings): void {
  materialSettings.add(material, settings);
}
