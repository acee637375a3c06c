import {
  DataTexture,
  LinearFilter,
  LinearMipmapLinearFilter,
  RepeatWrapping,
  SRGBColorSpace,
  type Texture,
} from 'three/webgpu';
import { fractal, hash, noise, ramp, seeded } from './noise.js';

type Texel = (u: number, v: number) => readonly number[];

/** A repeating texture of plain numbers from 0 to 1. One number is grey, and a missing fourth is 1. */
export function dataTexture(size: number, texel: Texel): DataTexture {
  const data = new Uint8ClampedArray(4 * size * size);
  for (let i = 0; i < size * size; i++) {
    const values = texel(((i % size) + 0.5) / size, (Math.floor(i / size) + 0.5) / size);
    for (let c = 0; c < 4; c++) data[4 * i + c] = 255 * (values[c] ?? (c < 3 ? values[0] : 1));
  }
  return Object.assign(new DataTexture(new Uint8Array(data.buffer), size, size), {
    wrapS: RepeatWrapping,
    wrapT: RepeatWrapping,
    magFilter: LinearFilter,
    minFilter: LinearMipmapLinearFilter,
    generateMipmaps: true,
    anisotropy: 8,
    needsUpdate: true,
  });
}

/** As `dataTexture`, for sRGB colours, once every `metres` of UV. */
export function colorTexture(size: number, texel: Texel, metres = 1): Texture {
  const texture = Object.assign(dataTexture(size, texel), { colorSpace: SRGBColorSpace });
  texture.repeat.setScalar(1 / metres);
  return texture;
}

/** The normal map of `height`, which is in widths of the texture and must repeat with it. */
export function reliefTexture(size: number, height: (u: number, v: number) => number, metres = 1): Texture {
  const heights = Float32Array.from({ length: size * size }, (_, i) =>
    height((i % size) / size, Math.floor(i / size) / size),
  );
  const at = (u: number, v: number): number =>
    heights[(Math.floor(v * size + size) % size) * size + (Math.floor(u * size + size) % size)];
  const texture = dataTexture(size, (u, v) => {
    const x = ((at(u - 1 / size, v) - at(u + 1 / size, v)) * size) / 2;
    const y = ((at(u, v - 1 / size) - at(u, v + 1 / size)) * size) / 2;
    const half = 0.5 / Math.sqrt(1 + x * x + y * y);
    return [0.5 + half * x, 0.5 + half * y, 0.5 + half];
  });
  texture.repeat.setScalar(1 / metres);
  return texture;
}

export interface Pattern {
  map: Texture;
  normalMap: Texture;
}

/** Courses of stones, tiles or boards. `tilt` lifts each one's lower edge, as on a roof. */
export function courses(columns: number, rows: number, metres: number, joint: number, tilt = 0): Pattern {
  function piece(u: number, v: number): { shade: number; edge: number; up: number } {
    const y = v * rows + joint * noise(8 * u, 8 * v, 8);
    const row = (Math.floor(y) + rows) % rows;
    const x = u * columns + 0.5 * row + 0.4 * hash(row, 3) + (joint * columns * noise(8 * v, 8 * u, 8)) / rows;
    const [across, up] = [x - Math.floor(x), y - Math.floor(y)];
    const edge = Math.min((Math.min(across, 1 - across) * rows) / columns, up, 1 - up);
    return { shade: hash((Math.floor(x) + columns) % columns, row), edge: ramp(0, 1.4 * joint, edge), up };
  }
  const grain = (u: number, v: number): number => fractal(16 * u, 16 * v, 3, 16);
  const color: Texel = (u, v) => {
    const { shade, edge, up } = piece(u, v);
    const grey = (0.76 + 0.2 * shade + 0.07 * grain(u, v)) * (0.62 + 0.38 * edge) * (1 - 0.3 * tilt * up * up);
    return [grey, grey * (0.96 + 0.04 * shade), grey * (0.9 + 0.1 * shade)];
  };
  const height = (u: number, v: number): number => {
    const { edge, up } = piece(u, v);
    return ((edge - tilt * up) * joint * 0.7) / rows + 0.001 * grain(u, v);
  };
  return { map: colorTexture(256, color, metres), normalMap: reliefTexture(256, height, metres) };
}

export function stucco(): Pattern {
  return {
    map: colorTexture(128, (u, v) => [0.94 + 0.07 * fractal(4 * u, 4 * v, 5, 4, 0.7)], 5),
    normalMap: reliefTexture(128, (u, v) => 0.0015 * fractal(8 * u, 8 * v, 4, 8), 2),
  };
}

/** A spray of pale leaves, cut out by alpha. */
export function leafSpray(): Texture {
  const random = seeded(5);
  const leaves = Array.from({ length: 46 }, () => {
    const [angle, reach] = [random(0, 2 * Math.PI), 0.37 * Math.sqrt(random())];
    const turn = angle + random(-0.9, 0.9);
    const [u, v] = [0.5 + reach * Math.cos(angle), 0.5 + reach * Math.sin(angle)];
    return { u, v, cos: Math.cos(turn), sin: Math.sin(turn), shade: random(0.75, 1) };
  });
  return colorTexture(128, (u, v) => {
    const found = leaves.find((leaf) => {
      const along = ((u - leaf.u) * leaf.cos + (v - leaf.v) * leaf.sin) / 0.105;
      return Math.abs((v - leaf.v) * leaf.cos - (u - leaf.u) * leaf.sin) < 0.055 * (1 - along * along);
    });
    const shade = found?.shade ?? 0.87;
    return [shade, shade, 0.9 * shade, Number(Boolean(found))];
  });
}

/** A soft, ragged disc. */
export function puff(): Texture {
  return dataTexture(64, (u, v) => {
    const edge = ramp(0.5, 0.05, Math.hypot(u - 0.5, v - 0.5));
    return [1, 1, 1, edge * (0.75 + 0.6 * fractal(4 * u, 4 * v, 3))];
  });
}
