// Boxes in flat arrays, as six numbers from an offset: the least corner, then the greatest.

export type Boxes = Float32Array | Float64Array;

export const BOX = 6;

/** These are quicker than `Math.min` and `Math.max`, which must also order zeros by sign and pass NaN on. */
export const lesser = (a: number, b: number): number => (a < b ? a : b);
export const greater = (a: number, b: number): number => (a > b ? a : b);

export function clearBox(boxes: Boxes, at: number): void {
  boxes[at] = boxes[at + 1] = boxes[at + 2] = Infinity;
  boxes[at + 3] = boxes[at + 4] = boxes[at + 5] = -Infinity;
}

export function growBox(boxes: Boxes, at: number, source: Boxes, from: number): void {
  for (let i = 0; i < 3; i++) {
    if (source[from + i] < boxes[at + i]) boxes[at + i] = source[from + i];
    if (source[from + i + 3] > boxes[at + i + 3]) boxes[at + i + 3] = source[from + i + 3];
  }
}

/** Half the surface area, to which the chance that a ray meets the box is proportional. */
export function boxArea(boxes: Boxes, at: number): number {
  const x = boxes[at + 3] - boxes[at];
  const y = boxes[at + 4] - boxes[at + 1];
  const z = boxes[at + 5] - boxes[at + 2];
  return x * y + y * z + z * x;
}

/** The box of all finite coordinates in lists of x, y, z triples. It is empty if there are none. */
export function boxOfPoints(...lists: ArrayLike<number>[]): number[] {
  const box = [Infinity, Infinity, Infinity, -Infinity, -Infinity, -Infinity];
  for (const coordinates of lists) {
    for (let i = 0; i < coordinates.length; i++) {
      if (!Number.isFinite(coordinates[i])) continue;
      box[i % 3] = Math.min(box[i % 3], coordinates[i]);
      box[3 + (i % 3)] = Math.max(box[3 + (i % 3)], coordinates[i]);
    }
  }
  return box;
}
