// An outline is a slightly larger copy of a mesh, turned inside out, of which the raster shows only the rim.
// Rays meet both sides of a triangle, so it would wrap the mesh in darkness.
import { BackSide, type Mesh } from 'three/webgpu';
import { isInk } from '../../materials/kinds.js';
import { triangleTotalOf } from '../../materials/uv-sets.js';
import { shellOf } from '../sky/shell.js';

/** A mesh with fewer triangles than this is likelier to be a room. */
const LEAST_TRIANGLES = 64;
/** What is flat has less than this share of its box within it, and a room has more than that. */
const LEAST_FILL = 1e-3;
const ROOM_FILL = 0.3;

/** A mesh that fills much of its box is a room while the camera is inside it, and an outline otherwise. */
export function outlineKindOf({ material, geometry }: Mesh): 'none' | 'outline' | 'outline or room' {
  if (Array.isArray(material) || !isInk(material) || triangleTotalOf(geometry) < LEAST_TRIANGLES) return 'none';
  const inwardFill = shellOf(geometry).fill * (material.side === BackSide ? 1 : -1);
  if (!(inwardFill > LEAST_FILL && inwardFill < Infinity)) return 'none';
  return inwardFill < ROOM_FILL ? 'outline' : 'outline or room';
}
