import { transformPoint } from '../world/description.js';
import type { World } from '../world/world.js';
import { MAX_INDOOR_VOLUMES, type IndoorVolumes } from './regions.gen.js';

const UNUSED = new Float32Array(12);

export function indoorVolumesUniform({ indoorBoxes, origin }: World): IndoorVolumes {
  if (indoorBoxes.length > MAX_INDOOR_VOLUMES) {
    throw new RangeError(`The scene has ${indoorBoxes.length} indoor volumes, and the limit is ${MAX_INDOOR_VOLUMES}`);
  }
  return {
    count: indoorBoxes.length,
    box_from_world: Array.from({ length: MAX_INDOOR_VOLUMES }, (_, i) => {
      const m = indoorBoxes[i];
      return m ? [m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10], ...transformPoint(m, ...origin)] : UNUSED;
    }),
  };
}
