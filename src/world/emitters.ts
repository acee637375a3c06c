import { getOrCreate } from '../gpu/maps.js';
import { letsLightThrough, type MaterialDescription } from '../materials/description.js';
import { cross, lengthOf, relativeTo, transformPoint, type InstanceDescription, type Vector } from './description.js';
import type { Emitter } from './emitters.gen.js';
import { packColor, type Geometry, type PartTriangles } from './geometry.js';

/** Bounds the work when an emitter moves. Materials past it are found by rays alone: as right, but noisier. */
const MAX_EMITTER_TRIANGLES = 16384;

interface EmittingPart {
  instance: InstanceDescription;
  part: number;
}

/** What emitter sampling needs to know of the materials. */
export interface EmitterMaterials {
  brightness(material: MaterialDescription): number;
  recordIndex(instance: InstanceDescription, part: number): number;
}

/** The list of triangles that are sampled as lights. */
export class Emitters {
  records: Emitter[] = [];
  /** For each sampled material, the chance of picking each unit of its area. */
  densities = new Map<MaterialDescription, number>();
  readonly #triangles = new WeakMap<Geometry, Map<number, PartTriangles>>();

  rebuild(instances: readonly InstanceDescription[], materials: EmitterMaterials, origin: Vector): void {
    const sampled = this.#choose(instances, materials);
    this.records = [];
    let power = 0;
    for (const [material, parts] of sampled) {
      for (const part of parts) {
        for (const triangle of this.#worldTriangles(part, origin)) {
          const area = 0.5 * lengthOf(cross(triangle.edge1, triangle.edge2));
          if (!(area > 0 && area < Infinity)) continue;
          power += area * materials.brightness(material);
          this.records.push({
            ...triangle,
            material: materials.recordIndex(part.instance, part.part),
            cumulativeChance: power,
          });
        }
      }
    }
    for (const record of this.records) record.cumulativeChance /= power;
    this.densities = new Map(
      sampled.map(([material]) => [material, power > 0 ? materials.brightness(material) / power : 0]),
    );
  }

  /** The brightest materials whose triangles all fit. */
  #choose(
    instances: readonly InstanceDescription[],
    materials: EmitterMaterials,
  ): [MaterialDescription, EmittingPart[]][] {
    const byMaterial = new Map<MaterialDescription, EmittingPart[]>();
    for (const instance of instances) {
      instance.materials.forEach((material, part) => {
        // An unlit material within the display's range is a backdrop more often than a lamp.
        const isLamp = materials.brightness(material) > (material.unlit ? 1 : 0) && !letsLightThrough(material);
        if (isLamp) getOrCreate(byMaterial, material, (): EmittingPart[] => []).push({ instance, part });
      });
    }
    let room = MAX_EMITTER_TRIANGLES;
    return [...byMaterial]
      .toSorted(([a], [b]) => materials.brightness(b) - materials.brightness(a))
      .filter(([, parts]) => {
        const count = parts.reduce((sum, { instance, part }) => sum + instance.geometry.partTriangleCounts[part], 0);
        if (count > room) return false;
        room -= count;
        return true;
      });
  }

  *#worldTriangles(
    { instance, part }: EmittingPart,
    origin: Vector,
  ): Generator<{ corner: Vector; edge1: Vector; edge2: Vector; uvs: Float32Array; colors: number[] }> {
    const parts = getOrCreate(this.#triangles, instance.geometry, () => new Map<number, PartTriangles>());
    const { positions: p, uvs, colors } = getOrCreate(parts, part, () => instance.geometry.readPart(part));
    const tint = packColor(...instance.tint, 1);
    for (let i = 0; i < p.length / 9; i++) {
      const [a, b, c] = [9 * i, 9 * i + 3, 9 * i + 6].map((at) =>
        transformPoint(instance.world_from_object, p[at], p[at + 1], p[at + 2]),
      );
      const triangleUvs = uvs.subarray(6 * i, 6 * i + 6);
      yield {
        corner: relativeTo(origin, a),
        edge1: relativeTo(a, b),
        edge2: relativeTo(a, c),
        uvs: triangleUvs,
        colors: [colors[i], tint],
      };
    }
  }
}
