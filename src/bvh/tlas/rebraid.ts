import { BOX, boxArea, clearBox, growBox } from '../boxes.js';
import type { InstanceTable } from './instances.js';
import { scratchBoxes } from './tlas-block.js';
import type { BlasSubtree } from '../blas/mesh.js';

/** The leaves of a cell's BVH. Entry `i` belongs to member `i`, and re-braiding adds those past the members. */
export interface Entries {
  /** The BLAS subtree of each entry that is re-braided. */
  subtrees: Map<number, BlasSubtree>;
  /** The member of each added entry. */
  owners: number[];
}

/**
 * A subtree is opened while its box has more than this share of the world's area. Opening separates what overlaps, but
 * a ray is transformed again for every entry that it meets.
 */
const OPEN_WORLD_SHARE = 1 / 400;
/** An instance stays whole unless the others' boxes have this share of its area: few of its rays would meet them. */
const MIN_OTHERS_SHARE = 1 / 16;
/** The most entries that opening adds to a cell. More make every rebuild slower. */
const MAX_ADDED_ENTRIES = 1024;

const box = new Float32Array(BOX);
const everything = new Float32Array(BOX);

/**
 * Enters large instances by their subtrees, so that the TLAS can sort those among the small instances that they
 * surround (Benthin et al. 2017, "Improved Two-Level BVHs using Partial Re-Braiding"). `worldArea` is that of the world
 * so far.
 */
export function rebraid(table: InstanceTable, members: Int32Array, origin: Float64Array, worldArea: number): Entries {
  const subtrees = new Map<number, BlasSubtree>();
  const owners: number[] = [];
  if (members.length < 2) return { subtrees, owners };
  const memberOf = (entry: number): number => (entry < members.length ? entry : owners[entry - members.length]);
  const areaOf = (entry: number): number => {
    table.storeBox(members[memberOf(entry)], subtrees.get(entry), origin, box, 0);
    return boxArea(box, 0);
  };
  clearBox(everything, 0);
  let totalArea = 0;
  const boxes = scratchBoxes(members.length);
  table.storeBoxes(members, origin, boxes);
  for (let i = 0; i < members.length; i++) {
    totalArea += boxArea(table.boxes, members[i] * BOX);
    growBox(everything, 0, boxes, i * BOX);
  }
  const leastArea = Math.max(worldArea, boxArea(everything, 0)) * OPEN_WORLD_SHARE;
  let large: number[] = [];
  for (let i = 0; i < members.length; i++) {
    const area = boxArea(table.boxes, members[i] * BOX);
    if (area > leastArea && totalArea - area > MIN_OTHERS_SHARE * area) large.push(i);
  }
  // Subtrees are opened level by level, so that one instance cannot take every added entry.
  while (large.length > 0) {
    const opened: number[] = [];
    for (const entry of large) {
      const member = memberOf(entry);
      const { children } = subtrees.get(entry) ?? table.meshes[members[member]]!.blas!.root;
      if (owners.length + children.length - 1 > MAX_ADDED_ENTRIES) continue;
      children.forEach((subtree, i) => {
        opened.push(i === 0 ? entry : members.length + owners.push(member) - 1);
        subtrees.set(opened.at(-1)!, subtree);
      });
    }
    large = opened.filter((entry) => areaOf(entry) > leastArea);
  }
  return { subtrees, owners };
}
