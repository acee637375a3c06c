import { DataTexture, FloatType, RGBAFormat } from 'three/webgpu';
import type { Settings, Size } from '../../engine/index.js';
import type { ViewCamera } from '../raster/antialiasing.js';
import { rgbaRows, type StillImage } from './image.js';
import { DEFAULT_STILL_SAMPLES, planStill } from './options.js';
import type { StillRenderer } from './still-renderer.js';

/** A still of this many samples is shown first, if that is at most a quarter of the work. */
const PREVIEW_SAMPLES = 64;

function textureOf(image: StillImage): DataTexture {
  const texture = new DataTexture(rgbaRows(image, 0, image.height), image.width, image.height, RGBAFormat, FloatType);
  texture.needsUpdate = true;
  return texture;
}

/** The stills that `refine` shows, each cleaner than the last. */
export async function* refiningStills(
  stills: StillRenderer,
  view: ViewCamera,
  size: Size,
  settings: Settings,
  signal: AbortSignal,
): AsyncGenerator<DataTexture> {
  const most = settings.refine === true ? DEFAULT_STILL_SAMPLES : Number(settings.refine);
  for (const samples of most >= 4 * PREVIEW_SAMPLES ? [PREVIEW_SAMPLES, most] : [most])
    yield textureOf(await stills.render(view, planStill({ samples, signal }, view, size), settings));
}
