import { BOX, boxArea, clearBox, copyBox, growBox } from './boxes.js';

/** More bins find better planes, and cost more in every split. */
const MAX_BINS = 16;

const bins = new Float32Array(3 * MAX_BINS * BOX);
const binCounts = new Uint32Array(3 * MAX_BINS);
const rightCosts = new Float64Array(MAX_BINS);
const sweep = new Float32Array(BOX);
/** The bounds of the boxes' doubled centres, and the bins per unit of those along each axis. */
const centres = new Float64Array(BOX);
const binScales = new Float64Array(3);

/** Splits runs of boxes in two, moving the boxes and their numbers so that each half is a run again. */
export class Splitter {
  /** The original index of the box at each place. */
  readonly order: Uint32Array<ArrayBuffer>;
  /** The bounds of the two halves of the last split. */
  readonly halves = new Float32Array(2 * BOX);
  readonly #boxes: Float32Array;

  constructor(boxes: Float32Array) {
    this.#boxes = boxes;
    this.order = new Uint32Array(boxes.length / BOX);
    for (let i = 0; i < this.order.length; i++) this.order[i] = i;
  }

  /** Wald 2007, "On fast Construction of SAH-based Bounding Volume Hierarchies". Returns the second half's start. */
  bySurfaceArea(start: number, end: number): number {
    if (end - start === 2) return this.#at(start, start + 1, end);
    const binCount = Math.min(MAX_BINS, end - start);
    this.#measureCentres(start, end);
    this.#fillBins(start, end, binCount);
    const plane = bestPlane(binCount);
    if (plane < 0) return this.#at(start, (start + end) >>> 1, end);

    const axis = Math.floor(plane / MAX_BINS);
    const first = axis * MAX_BINS;
    clearBox(this.halves, 0);
    clearBox(this.halves, BOX);
    for (let bin = first; bin < first + binCount; bin++) growBox(this.halves, bin < plane ? 0 : BOX, bins, bin * BOX);
    return this.#partition(start, end, axis, plane - first);
  }

  /** Makes halves of equal count, for where the tree must not get deeper. */
  byMedian(start: number, end: number): number {
    this.#measureCentres(start, end);
    const extents = [0, 1, 2].map((axis) => centres[axis + 3] - centres[axis]);
    const axis = extents.indexOf(Math.max(...extents));
    const boxes = this.#boxes.slice(start * BOX, end * BOX);
    const order = this.order.slice(start, end);
    const centre = (i: number): number => boxes[i * BOX + axis] + boxes[i * BOX + axis + 3];
    const sorted = Array.from(order.keys()).toSorted((a, b) => centre(a) - centre(b));
    sorted.forEach((from, i) => {
      copyBox(this.#boxes, (start + i) * BOX, boxes, from * BOX);
      this.order[start + i] = order[from];
    });
    return this.#at(start, (start + end) >>> 1, end);
  }

  #at(start: number, middle: number, end: number): number {
    clearBox(this.halves, 0);
    clearBox(this.halves, BOX);
    for (let i = start; i < end; i++) growBox(this.halves, i < middle ? 0 : BOX, this.#boxes, i * BOX);
    return middle;
  }

  #measureCentres(start: number, end: number): void {
    const boxes = this.#boxes;
    for (let axis = 0; axis < 3; axis++) {
      let least = Infinity;
      let greatest = -Infinity;
      for (let at = start * BOX + axis; at < end * BOX; at += BOX) {
        const centre = boxes[at] + boxes[at + 3];
        if (centre < least) least = centre;
        if (centre > greatest) greatest = centre;
      }
      centres[axis] = least;
      centres[axis + 3] = greatest;
    }
  }

  #fillBins(start: number, end: number, binCount: number): void {
    const boxes = this.#boxes;
    for (let axis = 0; axis < 3; axis++) {
      const extent = centres[axis + 3] - centres[axis];
      // Just short of the count, so that the greatest centre falls in the last bin.
      binScales[axis] = extent > 0 ? (binCount * 0.999999) / extent : 0;
      for (let bin = axis * MAX_BINS; bin < axis * MAX_BINS + binCount; bin++) {
        binCounts[bin] = 0;
        clearBox(bins, bin * BOX);
      }
    }
    for (let at = start * BOX; at < end * BOX; at += BOX) {
      const minX = boxes[at];
      const minY = boxes[at + 1];
      const minZ = boxes[at + 2];
      const maxX = boxes[at + 3];
      const maxY = boxes[at + 4];
      const maxZ = boxes[at + 5];
      for (let axis = 0; axis < 3; axis++) {
        const centre = boxes[at + axis] + boxes[at + axis + 3];
        const bin = axis * MAX_BINS + (((centre - centres[axis]) * binScales[axis]) | 0);
        const to = bin * BOX;
        binCounts[bin]++;
        if (minX < bins[to]) bins[to] = minX;
        if (minY < bins[to + 1]) bins[to + 1] = minY;
        if (minZ < bins[to + 2]) bins[to + 2] = minZ;
        if (maxX > bins[to + 3]) bins[to + 3] = maxX;
        if (maxY > bins[to + 4]) bins[to + 4] = maxY;
        if (maxZ > bins[to + 5]) bins[to + 5] = maxZ;
      }
    }
  }

  #partition(start: number, end: number, axis: number, firstRightBin: number): number {
    const boxes = this.#boxes;
    const { order } = this;
    const least = centres[axis];
    const scale = binScales[axis];
    let left = start;
    let right = end - 1;
    for (;;) {
      // Neither half is empty, so both scans stop inside the run.
      while ((boxes[left * BOX + axis] + boxes[left * BOX + axis + 3] - least) * scale < firstRightBin) left++;
      while ((boxes[right * BOX + axis] + boxes[right * BOX + axis + 3] - least) * scale >= firstRightBin) right--;
      if (left > right) return left;
      for (let i = 0; i < BOX; i++) {
        const value = boxes[left * BOX + i];
        boxes[left * BOX + i] = boxes[right * BOX + i];
        boxes[right * BOX + i] = value;
      }
      const index = order[left];
      order[left] = order[right];
      order[right] = index;
    }
  }
}

/** The first bin to the right of the cheapest plane, or -1 if all centres coincide. */
function bestPlane(binCount: number): number {
  let best = -1;
  let bestCost = Infinity;
  for (let axis = 0; axis < 3; axis++) {
    if (binScales[axis] === 0) continue;
    const first = axis * MAX_BINS;
    let count = 0;
    clearBox(sweep, 0);
    for (let bin = binCount - 1; bin > 0; bin--) {
      if (binCounts[first + bin] === 0) continue;
      count += binCounts[first + bin];
      growBox(sweep, 0, bins, (first + bin) * BOX);
      rightCosts[bin] = count * boxArea(sweep, 0);
    }
    count = binCounts[first];
    copyBox(sweep, 0, bins, first * BOX);
    for (let bin = 1; bin < binCount; bin++) {
      if (binCounts[first + bin] === 0) continue;
      const cost = count * boxArea(sweep, 0) + rightCosts[bin];
      if (cost < bestCost) {
        bestCost = cost;
        best = first + bin;
      }
      count += binCounts[first + bin];
      growBox(sweep, 0, bins, (first + bin) * BOX);
    }
  }
  return best;
}
