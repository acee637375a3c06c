/** Where the picture's typical brightness lands. A little over middle grey, since the curve darkens its toe. */
const KEY = 0.24;
/** The shares of darkest and brightest pixels that the meter ignores, so that a lamp or a cave does not rule it. */
const DARK_SHARE = 0.2;
const BRIGHT_SHARE = 0.03;
/** How far over white the brightest metered pixel may go: trades burnt highlights against a dark picture. */
const HIGHLIGHT_LIMIT = 3;

/** The factor that makes linear RGB a well-exposed picture. Black pixels are empty background, and do not count. */
export function autoExposure(rgb: Float32Array): number {
  const luminances = new Float32Array(rgb.length / 3)
    .map((_, i) => 0.2126 * rgb[3 * i] + 0.7152 * rgb[3 * i + 1] + 0.0722 * rgb[3 * i + 2])
    .filter((luminance) => luminance > 0 && luminance < Infinity)
    .sort();
  const count = luminances.length;
  if (count === 0) return 1;
  const metered = luminances.subarray(Math.floor(DARK_SHARE * count), Math.ceil((1 - BRIGHT_SHARE) * count));
  const typical = Math.exp(metered.reduce((sum, luminance) => sum + Math.log(luminance), 0) / metered.length);
  return Math.min(KEY / typical, HIGHLIGHT_LIMIT / metered[metered.length - 1]);
}

/** The Khronos PBR Neutral curve, with the constants of three's `NeutralToneMapping`. */
const START_COMPRESSION = 0.8 - 0.04;
const DESATURATION = 0.15;

export function toneMap(rgb: Float32Array, exposure: number): Float32Array {
  const mapped = rgb.map((value) => value * exposure);
  for (let i = 0; i < mapped.length; i += 3) {
    const least = Math.min(mapped[i], mapped[i + 1], mapped[i + 2]);
    const offset = least < 0.08 ? least - 6.25 * least * least : 0.04;
    const peak = Math.max(mapped[i], mapped[i + 1], mapped[i + 2]) - offset;
    const headroom = 1 - START_COMPRESSION;
    const newPeak = peak < START_COMPRESSION ? peak : 1 - headroom ** 2 / (peak + headroom - START_COMPRESSION);
    const scale = peak < START_COMPRESSION ? 1 : newPeak / peak;
    const whiteness = 1 - 1 / (DESATURATION * (peak - newPeak) + 1);
    for (let c = i; c < i + 3; c++) mapped[c] = (mapped[c] - offset) * scale * (1 - whiteness) + newPeak * whiteness;
  }
  return mapped;
}
