/** Where the picture's typical brightness lands. A little over middle grey, since the curve darkens its toe. */
const KEY = 0.24;
/** The shares of darkest and brightest pixels that the meter ignores, so that a lamp or a dark corner does not set the exposure. */
const DARK_SHARE = 0.2;
const BRIGHT_SHARE = 0.03;
/** How far over white the brightest metered pixel may go: trades burnt highlights against a dark picture. */
const HIGHLIGHT_LIMIT = 3;
/** Of a larger picture only this many pixels are metered, since they are sorted. */
const MAX_METERED_PIXELS = 1 << 18;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

export const luminanceOf = (rgb: ArrayLike<number>, pixel: number): number =>
  0.2126 * rgb[3 * pixel] + 0.7152 * rgb[3 * pixel + 1] + 0.0722 * rgb[3 * pixel + 2];

/** The factor that makes linear RGB a well-exposed picture. Black pixels are empty background, and do not count. */
export function autoExposure(rgb: Float32Array): number {
  const stride = Math.ceil(rgb.length / 3 / MAX_METERED_PIXELS);
  // One pixel of each run is taken, at another place each time, so that they do not line up in columns.
  const luminances = new Float32Array(Math.floor(rgb.length / 3 / stride))
    .map((_, i) => luminanceOf(rgb, Math.floor(stride * (i + ((i * GOLDEN_RATIO) % 1)))))
    .filter((luminance) => luminance > 0 && luminance < Infinity)
    .sort();
  const count = luminances.length;
  if (count === 0) return 1;
  const metered = luminances.subarray(Math.floor(DARK_SHARE * count), Math.ceil((1 - BRIGHT_SHARE) * count));
  const typical = Math.exp(metered.reduce((sum, luminance) => sum + Math.log(luminance), 0) / metered.length);
  return Math.min(KEY / typical, HIGHLIGHT_LIMIT / metered[metered.length - 1]);
}
