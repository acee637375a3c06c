// Translucency and seasons, which three's materials lack. Rays and the raster both read them from here.
import type { Material, Texture } from 'three/webgpu';
import type { Rgb, Season } from '../../engine/index.js';
import { setShaderKey, shaderKeyOf } from '../internals/material-key.js';
import type { DiffuseTransmissionMaterial } from './diffuse-transmission.js';
import { hasHoles, rgbOf, takesLight, type AnyMaterial } from './kinds.js';
import type { MaterialSettings } from './settings.js';
import { seasonAt } from './seasons.js';

export interface Style {
  translucency?: { share: number; color?: Rgb; shareMap?: Texture | null; colorMap?: Texture | null };
  season?: Season;
  /** Its green is the alpha with no leaves. */
  twigMap?: Texture | null;
  /** The parts that the material's shaders must hold, with commas between them. */
  shaderKey: string;
}

/** What a material's shaders must hold. */
export type StylePart = 'translucency' | 'seasons' | 'shedding' | 'twigMap' | 'glowsOnly';

export const NO_STYLE: Style = { shaderKey: '' };
const styles = new WeakMap<Material, Style>();

function translucencyOf(
  material: Material,
  { translucency, translucencyColor }: MaterialSettings,
): Style['translucency'] {
  const loaded = material as Partial<DiffuseTransmissionMaterial>;
  const share = translucency ?? loaded.diffuseTransmission ?? 0;
  if (!(share > 0)) return undefined;
  return {
    share: Math.min(1, share),
    color: translucencyColor ?? (loaded.diffuseTransmissionColor && rgbOf(loaded.diffuseTransmissionColor)),
    shareMap: loaded.diffuseTransmissionMap,
    colorMap: loaded.diffuseTransmissionColorMap,
  };
}

export function readStyle(material: AnyMaterial, settings: MaterialSettings, time: number): Style {
  const { seasons, emitsLight } = settings;
  const isLit = takesLight(material);
  const translucency = isLit ? translucencyOf(material, settings) : undefined;
  const season = isLit && seasons ? seasonAt(seasons, time) : undefined;
  const twigMap = season && typeof seasons === 'object' && seasons.twigs === 'alphaMap' ? material.alphaMap : undefined;
  const parts: Record<StylePart, unknown> = {
    translucency,
    seasons: season,
    shedding: season && hasHoles(material),
    twigMap,
    glowsOnly: emitsLight === false,
  };
  const shaderKey = Object.keys(parts)
    .filter((name) => parts[name as StylePart])
    .join();
  return shaderKey === '' ? NO_STYLE : { translucency, season, twigMap, shaderKey };
}

/** Has three draw the material in this style from now on. */
export function showStyle(material: Material, style: Style): void {
  setShaderKey(material, style.shaderKey);
  if (style === NO_STYLE) styles.delete(material);
  else styles.set(material, style);
}

export const styleOf = (material: Material): Style => styles.get(material) ?? NO_STYLE;

export const hasStyle = (material: Material, part: StylePart): boolean => shaderKeyOf(material).includes(part);
