// Frames are drawn in half floats, which end at 65,504. A lamp of 1,000 W is past that on anything near it. Light is
// linear, so such a scene is drawn with all its sources dimmed by a power of two, and the picture is multiplied back.
// A scene too faint for half floats, such as one in millimetres, is brightened in the same way.
import type { Color, Light, Material, MeshStandardMaterial, Scene } from 'three/webgpu';
import { luminanceOf } from '../three/exposure/metering.js';
import { materialsIn } from './gltf/materials.js';

/** A pixel this bright has been clipped, or has been blended with one that was. */
export const CLIPPED = 60_000;
const MAX_PEAK = 2 ** 14;
const WANTED_PEAK = 2 ** 11;
/** Surfaces out of view, such as the ceiling over a lamp, can be a thousand times brighter than the picture's median. */
const MAX_MEDIAN = 2 ** 5;
const MIN_MEDIAN = 2 ** -6;
/** No level that matters is dimmed under this, where half floats soon lose their precision. */
const MIN_LEVEL = 2 ** -10;
/** Only a scene whose own median is under this is drawn brighter than it is, and by no more than `MAX_SCALE`. */
const FAINT_MEDIAN = 2 ** -11;
const MAX_SCALE = 2 ** 40;
/** The shares of a picture's pixels that are darker than its shadows, its median and its broad highlights. */
const SHARES = [0.1, 0.5, 0.97];
const SAMPLES = 1 << 14;

interface RayEmission {
  maxEmission?: unknown;
  traced?: { emissive?: unknown };
}

function scaleMaterial(
  material: Material & Partial<Pick<MeshStandardMaterial, 'color' | 'emissiveIntensity'>>,
  factor: number,
): void {
  // A material that cannot emit is unlit, and its colour is its light.
  if (material.emissiveIntensity === undefined) material.color?.multiplyScalar(factor);
  else material.emissiveIntensity *= factor;
  const forRays = (material.userData.rtgi ?? {}) as RayEmission;
  if (typeof forRays.maxEmission === 'number') forRays.maxEmission *= factor;
  if (Array.isArray(forRays.traced?.emissive))
    forRays.traced.emissive = forRays.traced.emissive.map((value: number) => value * factor);
}

/** Multiplies every source of light in a scene of glTF models. */
export function scaleLight(scene: Scene, factor: number): void {
  if (factor === 1) return;
  for (const light of scene.getObjectsByProperty('isLight', true) as Light[]) light.intensity *= factor;
  for (const material of materialsIn(scene)) scaleMaterial(material, factor);
  scene.environmentIntensity *= factor;
  scene.backgroundIntensity *= factor;
  if (scene.background && 'isColor' in scene.background) (scene.background as Color).multiplyScalar(factor);
}

export function peakOf(rgb: Float32Array): number {
  let peak = 0;
  for (let i = 0; i < rgb.length; i++) if (rgb[i] > peak) peak = rgb[i];
  return peak;
}

/**
 * The light scale at which a picture that was drawn at `scale` fits half floats: `scale` itself if it does.
 * Give `brightest`, its largest value, if small highlights matter too. On a screen they are white either way.
 */
export function fittingLightScale(scale: number, rgb: Float32Array, brightest = 0): number {
  const step = Math.ceil(rgb.length / 3 / SAMPLES) | 1;
  const levels = Float32Array.from({ length: Math.ceil(rgb.length / 3 / step) }, (_, i) => luminanceOf(rgb, i * step))
    .filter((level) => level > 0)
    .sort();
  const [shadows, median, highlights] = SHARES.map((share) =>
    Math.min(CLIPPED, levels[Math.floor(share * levels.length)] ?? brightest),
  );
  const peak = Math.min(CLIPPED, Math.max(brightest, highlights));
  if (peak === 0) return scale;
  const dimmer = Math.min(
    median > MAX_MEDIAN ? Math.max(1 / median, MIN_LEVEL / shadows) : 1,
    peak > MAX_PEAK ? Math.max(WANTED_PEAK / peak, MIN_LEVEL / median) : 1,
  );
  if (dimmer < 1) return scale * 2 ** Math.ceil(Math.log2(dimmer));
  const brighter = Math.min(1 / median, WANTED_PEAK / peak);
  if (median >= MIN_MEDIAN || brighter < 4) return scale;
  const most = median / scale < FAINT_MEDIAN ? MAX_SCALE : Math.max(1, scale);
  return Math.min(most, scale * 2 ** Math.floor(Math.log2(brighter)));
}
