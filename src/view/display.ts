// From linear light to the colours of a screen or a PNG.
import { mix, sRGBTransferOETF, toneMapping, uniform, vec3, vec4 } from 'three/tsl';
import {
  ACESFilmicToneMapping,
  AgXToneMapping,
  CineonToneMapping,
  Color,
  LinearToneMapping,
  NeutralToneMapping,
  ReinhardToneMapping,
  Vector3,
  type Node,
  type WebGPURenderer,
} from 'three/webgpu';
import type { LinearImage } from '../three/stills/image.js';
import { shadePixels } from '../three/stills/pixels.js';

export const TONE_MAPPINGS = {
  neutral: NeutralToneMapping,
  agx: AgXToneMapping,
  aces: ACESFilmicToneMapping,
  reinhard: ReinhardToneMapping,
  cineon: CineonToneMapping,
  linear: LinearToneMapping,
};

export type ToneMappingName = keyof typeof TONE_MAPPINGS;

/** `'sky'`, `'transparent'`, a colour in sRGB hex, or a linear one. */
export type Background = string | [number, number, number];

export function backgroundColor(background: Background = 'sky'): Color | undefined {
  if (background === 'sky' || background === 'transparent') return undefined;
  return typeof background === 'string' ? new Color(background) : new Color(...background);
}

/**
 * Exposes and tone maps premultiplied `light`, and returns sRGB with straight alpha. `behind` is a linear colour to put
 * behind it, which is not exposed or tone mapped, so that white stays white.
 */
export function displayColor(
  light: Node<'vec4'>,
  exposure: Node<'float'>,
  curve: ToneMappingName,
  behind: 'sky' | 'transparent' | Node<'vec3'>,
): Node<'vec4'> {
  const mapped = (color: Node<'vec3'>): Node<'vec3'> =>
    (toneMapping(TONE_MAPPINGS[curve], exposure, vec4(color.max(0), 1)) as unknown as Node<'vec4'>).rgb;
  const encoded = (color: Node<'vec3'>): Node<'vec3'> => vec3(sRGBTransferOETF(color.clamp()) as Node<'vec3'>);
  if (behind === 'sky') return vec4(encoded(mapped(light.rgb)), 1);
  const alpha = light.a.clamp();
  const color = mapped(light.rgb.div(alpha.max(1e-6)));
  return behind === 'transparent' ? vec4(encoded(color), alpha) : vec4(encoded(mix(behind, color, alpha)), 1);
}

/** The bytes of an image as `displayColor` shows it. */
export function displayPixels(
  renderer: WebGPURenderer,
  image: LinearImage,
  look: { exposure: number; toneMapping: ToneMappingName; background: Background },
): Promise<Uint8ClampedArray<ArrayBuffer>> {
  const color = backgroundColor(look.background);
  const behind = color ? uniform(new Vector3().setFromColor(color)) : (look.background as 'sky' | 'transparent');
  return shadePixels(renderer, image, (light) => displayColor(light, uniform(look.exposure), look.toneMapping, behind));
}
