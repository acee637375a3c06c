import { BOX, boxArea, clearBox, growBox } from './boxes.js';
import type { Branch } from './mesh.js';
import type { Placement } from './placement.js';
import { WIDTH } from './tree.js';

/** A leaf of the top tree: a branch of one instance. */
export interface Entry {
  /** An index into the placements. */
  instance: number;
  branch: Branch;
}

/**
 * A branch is opened while its box has this many times the mean area of the other instances. Opening separates
 * what overlaps, but a ray is transformed again for every entry that it meets.
 */
const OPEN_AREA_RATIO = 4;
/** Nor is a branch opened that has less than this share of the world's area: few rays would gain. */
const OPEN_WORLD_SHARE = 1 / 64;
/** The most entries that opening adds. More make every rebuild slower. */
const MAX_ADDED_ENTRIES = 1024;

/**
 * Enters large instances by their subtrees, so that the top tree can sort those among the small instances that they
 * surround (Benthin et al. 2017, "Improved Two-Level BVHs using Partial Re-Braiding").
 */
export function chooseEntries(placements: readonly Placement[]): Entry[] {
  const box = new Float32Array(BOX);
  const everything = new Float32Array(BOX);
  const areaOf = ({ instance, branch }: Entry): number => {
    placements[instance].measure(branch, box, 0);
    growBox(everything, 0, box, 0);
    return boxArea(box, 0);
  };
  clearBox(everything, 0);
  const entries = placements.map(({ shape }, instance): Entry => ({ instance, branch: shape.root }));
  if (entries.length < 2) return entries;

  const areas = entries.map(areaOf);
  const totalArea = areas.reduce((total, area) => total + area);
  const leastArea = boxArea(everything, 0) * OPEN_WORLD_SHARE;
  const maxEntries = entries.length + MAX_ADDED_ENTRIES;
  for (let i = 0; i < entries.length && entries.length + WIDTH - 1 <= maxEntries; i++) {
    const { instance } = entries[i];
    const othersArea = (totalArea - areas[instance]) / (placements.length - 1);
    const threshold = Math.max(leastArea, othersArea * OPEN_AREA_RATIO);
    if (areas[instance] <= threshold) continue;
    while (entries[i].branch.children.length > 0 && areaOf(entries[i]) > threshold) {
      const [first, ...rest] = entries[i].branch.children.map((branch): Entry => ({ instance, branch }));
      entries[i] = first;
      entries.push(...rest);
    }
  }
  return entries;
}
