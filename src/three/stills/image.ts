/** Linear light as 32-bit floats, top row first. */
export interface StillImage {
  readonly width: number;
  readonly height: number;
  /** Red, green and blue for each pixel, multiplied by its alpha. */
  readonly data: Float32Array;
  /** How much of each pixel is covered, from 0 to 1. */
  readonly alpha: Float32Array;
}

export const emptyImage = (width: number, height: number): StillImage => ({
  width,
  height,
  data: new Float32Array(3 * width * height),
  alpha: new Float32Array(width * height),
});

/** Sets a pixel to the four numbers of `rgba` that start at `from`. */
export function putPixel({ data, alpha }: StillImage, pixel: number, rgba: Float32Array, from: number): void {
  for (let c = 0; c < 3; c++) data[3 * pixel + c] = rgba[from + c];
  alpha[pixel] = rgba[from + 3];
}

/** Some of an image's rows, as a texture holds them. */
export function rgbaRows({ width, data, alpha }: StillImage, firstRow: number, rows: number): Float32Array {
  const rgba = new Float32Array(4 * width * rows);
  for (let to = 0, from = firstRow * width; to < rgba.length; from++) {
    for (let c = 0; c < 3; c++) rgba[to++] = data[3 * from + c];
    rgba[to++] = alpha[from];
  }
  return rgba;
}
