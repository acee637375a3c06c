// Translucency and seasons, which three's materials lack. Rays and the raster both read them from here.
import type { Material, Renderer, Texture } from 'three/webgpu';
import type { Rgb, Season } from '../../materials/description.js';
import type { DiffuseTransmissionMaterial } from './diffuse-transmission.js';
import { hasHoles, rgbOf, takesLight, type AnyMaterial } from './kinds.js';
import { settingsOf, type MaterialSettings } from './settings.js';
import { seasonAt } from './seasons.js';

export interface Style {
  translucency?: { share: number; color?: Rgb; shareMap?: Texture | null; colorMap?: Texture | null };
  season?: Season;
  /** Its green is the alpha with no leaves. */
  twigMap?: Texture | null;
}

/** What a material's shaders must hold. */
export type StylePart = 'translucency' | 'seasons' | 'shedding' | 'twigMap' | 'glowsOnly';

/** three shares a shader among materials whose own properties are alike, and does not look at `userData`. */
type Marked = Material & { rtgiStyle?: string };

const NO_STYLE: Style = {};
const styles = new WeakMap<Material, Style>();
const seasons = new WeakMap<Renderer, number>();

/** For the materials that `renderer` draws next. */
export function setSeason(renderer: Renderer, season: number): void {
  seasons.set(renderer, season);
}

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

function readStyle(material: AnyMaterial, settings: MaterialSettings, season: number): Style {
  if (!takesLight(material)) return NO_STYLE;
  const hasTwigMap = typeof settings.seasons === 'object' && settings.seasons.twigs === 'alphaMap';
  return {
    translucency: translucencyOf(material, settings),
    season: settings.seasons && seasonAt(settings.seasons, season),
    twigMap: hasTwigMap ? material.alphaMap : undefined,
  };
}

/** Reads the material's style as it is now, and has three build its shaders anew if they lack a part of it. */
export function followStyle(material: Marked, renderer: Renderer, settings = settingsOf(material)): Style {
  if (!material.userData.rtgi && !material.rtgiStyle && !('diffuseTransmission' in material)) return NO_STYLE;
  const style = readStyle(material, settings, seasons.get(renderer) ?? 1);
  const parts: Record<StylePart, unknown> = {
    translucency: style.translucency,
    seasons: style.season,
    shedding: style.season && hasHoles(material),
    twigMap: style.twigMap,
    glowsOnly: settings.emitsLight === false,
  };
  const mark = Object.entries(parts)
    .flatMap(([name, value]) => (value ? [name] : []))
    .join();
  if (mark !== (material.rtgiStyle ?? '')) Object.assign(material, { rtgiStyle: mark, needsUpdate: true });
  styles.set(material, style);
  return style;
}

/** As it was last followed. */
export const styleOf = (material: Material): Style => styles.get(material) ?? NO_STYLE;

export const hasStyle = (material: Marked, part: StylePart): boolean => material.rtgiStyle?.includes(part) ?? false;
