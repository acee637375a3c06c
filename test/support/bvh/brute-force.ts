// The truth that traversal is held to: every ray against every triangle, in 64-bit floats and in world space.
import { Vector3 } from 'three';
import { worldVertices, type TestRay } from './geometry.js';
import type { TestHit, TestInstance } from './trace.js';

interface WorldTriangle {
  instance: number;
  source: number;
  mask: number;
  corner: Vector3;
  edge1: Vector3;
  edge2: Vector3;
}

interface Crossing {
  triangle: WorldTriangle;
  distance: number;
  /** The least barycentric: negative outside the triangle. */
  margin: number;
}

/** Within this of an edge, or of the end of a ray, either answer is right. */
const TOLERANCE = 1e-3;

function worldTriangles(scene: readonly TestInstance[]): WorldTriangle[] {
  return scene.flatMap(({ source, matrix, mask = 255, testedParts = 0 }, instance) =>
    [...source.parts].flatMap((part, index): WorldTriangle[] => {
      const [corner, b, c] = worldVertices(source, index, matrix);
      const [edge1, edge2] = [b.sub(corner), c.sub(corner)];
      const isRejected = ((testedParts >>> (part & 31)) & 1) === 1 && index % 2 === 1;
      const isSolid = edge1.clone().cross(edge2).length() > 0;
      return isSolid && !isRejected ? [{ instance, source: index, mask, corner, edge1, edge2 }] : [];
    }),
  );
}

/** Möller and Trumbore 1997. */
function crossings(triangles: readonly WorldTriangle[], { origin, direction, mask = 255 }: TestRay): Crossing[] {
  const [p, q, s] = [new Vector3(), new Vector3(), new Vector3()];
  const found: Crossing[] = [];
  for (const triangle of triangles) {
    const scale = 1 / p.crossVectors(direction, triangle.edge2).dot(triangle.edge1);
    const u = s.subVectors(origin, triangle.corner).dot(p) * scale;
    const v = q.crossVectors(s, triangle.edge1).dot(direction) * scale;
    const margin = Math.min(u, v, 1 - u - v);
    if (margin > -TOLERANCE && triangle.mask & mask) {
      found.push({ triangle, distance: q.dot(triangle.edge2) * scale, margin });
    }
  }
  return found;
}

/** One line for each ray whose hit brute force cannot explain. */
export function disagreements(
  scene: readonly TestInstance[],
  rays: readonly TestRay[],
  hits: readonly TestHit[],
  { anyHit = false } = {},
): string[] {
  const triangles = worldTriangles(scene);
  return rays.flatMap((ray, i) => {
    const hit = hits[i];
    const { maxDistance = Infinity } = ray;
    const all = crossings(triangles, ray);
    const reach = hit.instance < 0 ? maxDistance : anyHit ? 0 : hit.distance;
    const passed = all.find((c) => c.margin > TOLERANCE && c.distance > TOLERANCE && c.distance < reach - TOLERANCE);
    if (hit.dropped) return [`ray ${i} was dropped`];
    if (passed) return [`ray ${i} passed through a triangle at ${passed.distance}`];
    if (hit.instance < 0) return [];
    const same = all.find(({ triangle }) => triangle.instance === hit.instance && triangle.source === hit.source);
    const isTrue = same && Math.abs(same.distance - hit.distance) < TOLERANCE;
    return isTrue && hit.distance > 0 && hit.distance <= maxDistance ? [] : [`ray ${i} hit nothing at ${hit.distance}`];
  });
}
