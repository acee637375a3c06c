import { provideShapeCode } from '../../gpu/kernel.js';
import { Words } from '../../gpu/struct.js';
import { shapeCode } from './code.gen.js';
import { ROW_WORDS } from './shape-store.js';
import { SHAPE_HEADER_TEXELS, SHAPE_ROW_TEXELS } from './shapes.gen.js';

/** The texel of a block at which the nodes `depth` levels under its root start. */
export const levelStart = (depth: number): number => SHAPE_HEADER_TEXELS + (4 ** depth - 1) / 3;

/** The first word of a node in its block. */
export const nodeWord = (depth: number, x: number, z: number): number => 4 * (levelStart(depth) + (z << depth) + x);

/** Makes a block of zeros, of as many whole rows as `texels` need. */
export function blockOf(texels: number): Words {
  // Every shape starts as a block, so kernels have this code before any is compiled for shapes.
  provideShapeCode(shapeCode);
  return new Words(4 * ROW_WORDS * Math.ceil(texels / SHAPE_ROW_TEXELS));
}

export interface ShapeGrid {
  kind: number;
  centre: readonly number[];
  /** The cells in one unit of length, along each axis. */
  scale: readonly number[];
  rootLevel: number;
}

export function writeHeader({ f32, u32 }: Words, { kind, centre, scale, rootLevel }: ShapeGrid): void {
  f32.set(centre, 0);
  f32.set(scale, 4);
  u32[3] = kind;
  u32[7] = rootLevel;
}
