import { transformPoint, type RegionDescription, type Vector } from './description.js';
import { MAX_REGIONS, type Regions } from './regions.gen.js';

const UNUSED = new Float32Array(12);

/** Of the first `MAX_REGIONS`. */
export function regionsUniform(all: readonly RegionDescription[], origin: Vector): Regions {
  const regions = all.slice(0, MAX_REGIONS);
  const bitsOf = (kind: 'indoor' | 'underground'): number =>
    regions.reduce((bits, region, i) => bits | (Number(region[kind]) << i), 0);
  return {
    indoor: bitsOf('indoor'),
    underground: bitsOf('underground'),
    box_from_world: Array.from({ length: MAX_REGIONS }, (_, i) => {
      const m = regions[i]?.box_from_world;
      return m ? [m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10], ...transformPoint(m, ...origin)] : UNUSED;
    }),
  };
}
