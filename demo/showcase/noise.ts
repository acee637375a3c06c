// Seeded noise, so that the showcase is the same everywhere.

/** From 0 to 1, for a point of the integer lattice. */
export function hash(x: number, y: number): number {
  let h = Math.imul(x, 0x2c1b3c6d) ^ Math.imul(y + 0x51ed27, 0x297a2d39);
  h = Math.imul(h ^ (h >>> 15), 0x85ebca6b);
  return ((h ^ (h >>> 13)) >>> 0) / 2 ** 32;
}

/** Gives numbers from `least` to `greatest`. */
export type Random = (least?: number, greatest?: number) => number;

export function seeded(seed: number): Random {
  let count = 0;
  return (least = 0, greatest = 1) => least + (greatest - least) * hash(count++, seed);
}

const GRADIENTS = Float64Array.from({ length: 64 }, (_, i) => Math.cos((Math.PI * ((i >> 1) - 8 * (i & 1))) / 16));
const ease = (t: number): number => t * t * t * (t * (6 * t - 15) + 10);

function slope(i: number, j: number, dx: number, dy: number, mask: number): number {
  const at = 2 * Math.floor(32 * hash(i & mask, j & mask));
  return GRADIENTS[at] * dx + GRADIENTS[at + 1] * dy;
}

/** Gradient noise, from about -1 to 1. It repeats after `period`, a power of two. */
export function noise(x: number, y: number, period = 2 ** 20): number {
  const i = Math.floor(x);
  const j = Math.floor(y);
  const dx = x - i;
  const dy = y - j;
  const mask = period - 1;
  const u = ease(dx);
  const low = (1 - u) * slope(i, j, dx, dy, mask) + u * slope(i + 1, j, dx - 1, dy, mask);
  const high = (1 - u) * slope(i, j + 1, dx, dy - 1, mask) + u * slope(i + 1, j + 1, dx - 1, dy - 1, mask);
  return 1.5 * (low + ease(dy) * (high - low));
}

/** Octaves of noise, each half as large and `gain` times as strong as the last. */
export function fractal(x: number, y: number, octaves: number, period = 2 ** 20, gain = 0.5): number {
  let sum = 0;
  for (let octave = 0, scale = 1, strength = 0.7; octave < octaves; octave++, scale *= 2, strength *= gain) {
    sum += strength * noise(x * scale + 0.37 * octave, y * scale + 0.61 * octave, period * scale);
  }
  return sum;
}

/** Sharp crests, from 0 to about 1, that are rougher the higher they are (Musgrave's ridged multifractal). */
export function ridged(x: number, y: number, octaves: number): number {
  let sum = 0;
  for (let octave = 0, scale = 1, weight = 1; octave < octaves; octave++, scale *= 2.03) {
    const crest = weight * (1 - Math.abs(noise(x * scale + 5.2 * octave, y * scale - 3.1 * octave))) ** 2;
    sum += (0.56 * crest) / scale;
    weight = Math.min(1, 1.7 * crest);
  }
  return sum;
}

/** From 0 at `start` to 1 at `end`, which may be the lesser. */
export function ramp(start: number, end: number, value: number): number {
  const t = Math.min(1, Math.max(0, (value - start) / (end - start)));
  return t * t * (3 - 2 * t);
}
