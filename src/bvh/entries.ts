import { BOX, boxArea, clearBox, growBox } from './boxes.js';
import type { Branch } from './mesh.js';
import type { Placement } from './placement.js';

/** A leaf of the top tree: a branch of one instance. */
export interface Entry {
  /** An index into the placements. */
  instance: number;
  branch: Branch;
}

/**
 * A branch is opened while its box has more than this share of the world's area. Opening separates what overlaps,
 * but a ray is transformed again for every entry that it meets.
 */
const OPEN_WORLD_SHARE = 1 / 400;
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
  const leastArea = boxArea(everything, 0) * OPEN_WORLD_SHARE;
  let large = entries.filter((_, i) => areas[i] > leastArea);
  // Level by level, so that one instance cannot take every added entry.
  while (large.length > 0) {
    const opened: Entry[] = [];
    for (const entry of large) {
      const [first, ...rest] = entry.branch.children;
      if (!first || entries.length + rest.length > placements.length + MAX_ADDED_ENTRIES) continue;
      const added = rest.map((branch): Entry => ({ instance: entry.instance, branch }));
      entry.branch = first;
      entries.push(...added);
      opened.push(entry, ...added);
    }
    large = opened.filter((entry) => areaOf(entry) > leastArea);
  }
  return entries;
}
