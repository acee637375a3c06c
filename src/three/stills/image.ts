export interface LinearImage {
  width: number;
  height: number;
  /** Linear RGB, top row first. */
  data: Float32Array;
  /** How much of each pixel is covered, if that was asked for. `data` is premultiplied by it. */
  alpha?: Float32Array;
}

export type StillImage = Required<LinearImage>;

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

/** Some of an image's rows, as a texture holds them. They are written to the start of `rgba`. */
export function rgbaRows(
  { width, data, alpha }: LinearImage,
  firstRow: number,
  rows: number,
  rgba = new Float32Array(4 * width * rows),
): Float32Array {
  for (let to = 0, from = firstRow * width; to < 4 * width * rows; from++) {
    for (let c = 0; c < 3; c++) rgba[to++] = data[3 * from + c];
    rgba[to++] = alpha ? alpha[from] : 1;
  }
  return rgba;
}
