import { MATRIX } from '../../bvh/tlas/instances.js';
import { getOrCreate } from '../../util/maps.js';
import { Words } from '../../gpu/struct.js';
import { letsLightThrough, type MaterialDescription } from '../../materials/description.js';
import { copyCount, storeCopyMatrix } from '../instances/batch.js';
import type { InstanceDescription, Vector } from '../description.js';
import { Emitter } from './emitters.gen.js';
import { packColor, type Geometry, type PartTriangles } from '../geometry.js';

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

const WORDS = Emitter.bytes / 4;
const CHANCE = Emitter.offsets.cumulativeChance / 4;
const matrix = new Float64Array(MATRIX);

/** Only the GPU knows where the triangles of a posed mesh are, so they never fit. */
function triangleCount(instance: InstanceDescription, part: number): number {
  return instance.geometry.isPosed ? Infinity : instance.geometry.partTriangleCounts[part] * copyCount(instance);
}

/** The list of triangles that are sampled as lights. */
export class Emitters {
  count = 0;
  /** For each sampled material, the chance of picking each unit of its area. */
  densities = new Map<MaterialDescription, number>();
  readonly #triangles = new WeakMap<Geometry, Map<number, PartTriangles>>();

  /** Returns the records. */
  rebuild(
    instances: readonly InstanceDescription[],
    materials: EmitterMaterials,
    origin: Vector,
  ): Uint32Array<ArrayBuffer> {
    const sampled = this.#choose(instances, materials);
    const room = sampled
      .flatMap(([, parts]) => parts)
      .reduce((sum, { instance, part }) => sum + triangleCount(instance, part), 0);
    const words = new Words(Emitter.bytes * Math.max(1, room));
    const powers = new Float64Array(room);
    let power = 0;
    this.count = 0;
    for (const [material, parts] of sampled) {
      const brightness = materials.brightness(material);
      for (const part of parts) {
        this.#visitTriangles(part, materials.recordIndex(part.instance, part.part), origin, (emitter, area) => {
          powers[this.count] = power += area * brightness;
          Emitter.write(words, WORDS * this.count++, emitter);
        });
      }
    }
    for (let i = 0; i < this.count; i++) words.f32[WORDS * i + CHANCE] = powers[i] / power;
    this.densities = new Map(
      sampled.map(([material]) => [material, power > 0 ? materials.brightness(material) / power : 0]),
    );
    return words.u32;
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
        const count = parts.reduce((sum, { instance, part }) => sum + triangleCount(instance, part), 0);
        if (count > room) return false;
        room -= count;
        return true;
      });
  }

  /** Gives `visit` each triangle that has an area, in one record that it reuses. */
  #visitTriangles(
    { instance, part }: EmittingPart,
    material: number,
    origin: Vector,
    visit: (emitter: Emitter, area: number) => void,
  ): void {
    const parts = getOrCreate(this.#triangles, instance.geometry, () => new Map<number, PartTriangles>());
    const {
      positions: p,
      uvs: allUvs,
      colors: allColors,
    } = getOrCreate(parts, part, () => instance.geometry.readPart(part));
    const [corner, a, b, uvs, colors] = [3, 3, 3, 6, 2].map((length) => new Float64Array(length));
    const emitter = { corner, edge1: a, edge2: b, uvs, colors, material, cumulativeChance: 0 };
    const tints = instance.copies?.tints ?? instance.tint;
    for (let copy = 0; p.length > 0 && copy < copyCount(instance); copy++) {
      const tint = tints === instance.tint ? 0 : 3 * copy;
      colors[1] = packColor(tints[tint], tints[tint + 1], tints[tint + 2], 1);
      storeCopyMatrix(instance, copy, matrix);
      for (let i = 0, at = 0; at < p.length; i++, at += 9) {
        for (let row = 0; row < 3; row++) {
          const [x, y, z] = [matrix[row], matrix[3 + row], matrix[6 + row]];
          const first = x * p[at] + y * p[at + 1] + z * p[at + 2];
          corner[row] = first + (matrix[9 + row] - origin[row]);
          a[row] = x * p[at + 3] + y * p[at + 4] + z * p[at + 5] - first;
          b[row] = x * p[at + 6] + y * p[at + 7] + z * p[at + 8] - first;
        }
        const squared =
          (a[1] * b[2] - a[2] * b[1]) ** 2 + (a[2] * b[0] - a[0] * b[2]) ** 2 + (a[0] * b[1] - a[1] * b[0]) ** 2;
        if (!(squared > 0 && squared < Infinity && Number.isFinite(corner[0] + corner[1] + corner[2]))) continue;
        for (let k = 0; k < uvs.length; k++) uvs[k] = allUvs[6 * i + k];
        colors[0] = allColors[i];
        visit(emitter, 0.5 * Math.sqrt(squared));
      }
    }
  }
}
