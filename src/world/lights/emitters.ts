import { MATRIX } from '../../bvh/tlas/instances.js';
import { RecordBuffer } from '../../gpu/record-buffer.js';
import { letsLightThrough } from '../../materials/description.js';
import { getOrCreate } from '../../util/maps.js';
import type { Vector } from '../description.js';
import { packColor, packTint, type Geometry, type PartTriangles } from '../geometry.js';
import { copyCount, storeCopyMatrix, type Instance } from '../instances/instance.js';
import type { Material, MaterialList, MaterialTable } from '../materials/material-table.js';
import { Emitter, EmitterOffsets } from './emitters.gen.js';

/** Bounds the work of laying the list out. Materials past it are found by rays alone: as right, but noisier. */
const MAX_EMITTER_TRIANGLES = 16384;
/**
 * A material's share of the samples stays as it is until its power has changed by this factor. Any share gives the
 * right light, and a new one rewrites every record.
 */
const MAX_POWER_DRIFT = 4;
/** A smaller relative change of area is the rounding of a rigid move. */
const AREA_TOLERANCE = 1e-5;

const WORDS = Emitter.bytes / 4;
const CHANCE = EmitterOffsets.cumulativeChance / 4;

/** The consecutive records of one material's triangles. */
interface Block {
  material: Material;
  first: number;
  end: number;
  area: number;
  /** Its area times its brightness when the shares were last set, and the sum of that over the blocks before it. */
  weight: number;
  weightBefore: number;
}

/** The records of one part of an instance, copy after copy. */
interface Span {
  block: Block;
  part: number;
  first: number;
}

const matrix = new Float64Array(MATRIX);
const [corner, edge1, edge2, uvs, colors] = [3, 3, 3, 6, 2].map((length) => new Float64Array(length));
const record = { corner, edge1, edge2, uvs, colors, material: 0, cumulativeChance: 0 };

/** An unlit material within the display's range is a backdrop more often than a light. */
const emits = ({ brightness, description, lists }: Material): boolean =>
  lists.size > 0 && brightness > (description.unlit ? 1 : 0) && !letsLightThrough(description);

/** Only the GPU knows where the triangles of a deformable mesh are, so those never fit. */
function triangleCount(instance: Instance, part: number): number {
  const { isDeformable, partTriangleCounts } = instance.geometry!;
  return isDeformable ? Infinity : partTriangleCounts[part] * copyCount(instance);
}

function* usesOf({ lists }: Material): Generator<[Instance, part: number]> {
  for (const [{ instances }, parts] of lists) {
    for (const instance of instances) for (const part of parts) yield [instance, part];
  }
}

function fits(material: Material, room: number): boolean {
  let left = room;
  for (const [instance, part] of usesOf(material)) if (!((left -= triangleCount(instance, part)) >= 0)) return false;
  return true;
}

/** The list of triangles that are sampled as lights. One that moves rewrites only its own records. */
export class Emitters {
  /** How many records the shaders may pick from. */
  count = 0;
  readonly #buffer: RecordBuffer<Emitter>;
  readonly #table: MaterialTable;
  readonly #triangles = new WeakMap<Geometry, Map<number, PartTriangles>>();
  readonly #emitting = new Set<Material>();
  readonly #blocks = new Map<Material, Block>();
  readonly #spans = new Map<Instance, Span[]>();
  readonly #areas: number[] = [];
  readonly #resized = new Set<Block>();
  #totalWeight = 0;
  #origin: Vector = [0, 0, 0];
  #needsLayout = false;
  #needsWeights = false;
  #hasChanged = false;

  constructor(device: GPUDevice, table: MaterialTable) {
    this.#buffer = new RecordBuffer(device, 'emitters', Emitter);
    this.#table = table;
  }

  get buffer(): GPUBuffer {
    return this.#buffer.buffer;
  }

  get bytes(): number {
    return this.#buffer.bytes;
  }

  /** Notes that a list of materials is on other instances, or on another number of copies. */
  followUsers({ materials }: MaterialList): void {
    this.#needsLayout ||= this.#emitting.size > 0 && materials.some((material) => this.#emitting.has(material));
  }

  followMaterial(material: Material): void {
    const isEmitting = emits(material);
    this.#hasChanged ||= isEmitting;
    this.#needsLayout ||= isEmitting !== this.#emitting.has(material);
    if (isEmitting) this.#emitting.add(material);
    else this.#emitting.delete(material);
    const block = this.#blocks.get(material);
    if (block) this.#checkDrift(block);
  }

  /** Follows one copy of an instance that has moved or has another tint. */
  followCopy(instance: Instance, copy: number): void {
    const spans = this.#spans.size > 0 && !this.#needsLayout ? this.#spans.get(instance) : undefined;
    if (spans) for (const span of spans) this.#writeCopy(instance, span, copy);
  }

  /** Uploads what has changed, and returns whether the light of any emitter did. */
  update(origin: Vector): boolean {
    this.#needsLayout ||= origin !== this.#origin && this.#blocks.size > 0;
    this.#origin = origin;
    if (this.#needsLayout) this.#layOut();
    for (const block of this.#resized) this.#sumArea(block);
    if (this.#needsWeights) this.#setWeights();
    if (this.#needsWeights || this.#resized.size > 0) {
      for (const block of this.#needsWeights ? this.#blocks.values() : this.#resized) this.#setChances(block);
      // The search for a record ends on the last one if rounding takes it past all, so that must have a chance.
      this.count = this.#totalWeight > 0 ? this.#areas.findLastIndex((area) => area > 0) + 1 : 0;
    }
    this.#buffer.upload();
    const hasChanged = this.#hasChanged;
    this.#resized.clear();
    this.#needsLayout = this.#needsWeights = this.#hasChanged = false;
    return hasChanged;
  }

  dispose(): void {
    this.#buffer.dispose();
  }

  /** Lists the triangles of the brightest materials that fit whole. */
  #layOut(): void {
    this.#hasChanged ||= this.#blocks.size > 0;
    for (const material of this.#blocks.keys()) this.#table.setEmitterDensity(material, 0);
    for (const stale of [this.#blocks, this.#spans, this.#resized]) stale.clear();
    this.#areas.length = 0;
    this.#needsWeights = true;
    for (const material of [...this.#emitting].sort((a, b) => b.brightness - a.brightness)) {
      const first = this.#areas.length;
      if (!fits(material, MAX_EMITTER_TRIANGLES - first)) continue;
      const block = { material, first, end: first, area: 0, weight: 0, weightBefore: 0 };
      for (const [instance, part] of usesOf(material)) {
        const span = { block, part, first: block.end };
        getOrCreate(this.#spans, instance, (): Span[] => []).push(span);
        for (let copy = 0; copy < copyCount(instance); copy++) this.#writeCopy(instance, span, copy);
        block.end += triangleCount(instance, part);
      }
      this.#blocks.set(material, block);
    }
  }

  /** A triangle with no area keeps its record, and gets no chance. */
  #writeCopy(instance: Instance, { block, part, first }: Span, copy: number): void {
    const geometry = instance.geometry!;
    const parts = getOrCreate(this.#triangles, geometry, () => new Map<number, PartTriangles>());
    const triangles = getOrCreate(parts, part, () => geometry.readPart(part));
    const [p, count, origin] = [triangles.positions, geometry.partTriangleCounts[part], this.#origin];
    record.material = instance.materials!.firstRecord + part;
    colors[1] = instance.copies?.tints ? packTint(instance.copies.tints, copy) : packColor(1, 1, 1, 1);
    storeCopyMatrix(instance, copy, matrix);
    for (let i = 0, at = 0, index = first + copy * count; i < count; i++, at += 9, index++) {
      for (let row = 0; row < 3; row++) {
        const [x, y, z] = [matrix[row], matrix[3 + row], matrix[6 + row]];
        const start = x * p[at] + y * p[at + 1] + z * p[at + 2];
        corner[row] = start + (matrix[9 + row] - origin[row]);
        edge1[row] = x * p[at + 3] + y * p[at + 4] + z * p[at + 5] - start;
        edge2[row] = x * p[at + 6] + y * p[at + 7] + z * p[at + 8] - start;
      }
      for (let k = 0; k < uvs.length; k++) uvs[k] = triangles.uvs[6 * i + k];
      colors[0] = triangles.colors[i];
      record.cumulativeChance = this.#buffer.words.f32[WORDS * index + CHANCE] ?? 0;
      this.#buffer.write(index, record);

      const area = areaOfRecord();
      if (Math.abs(area - this.#areas[index]) <= AREA_TOLERANCE * area) continue;
      this.#areas[index] = area;
      this.#resized.add(block);
    }
    this.#hasChanged = true;
  }

  #sumArea(block: Block): void {
    block.area = 0;
    for (let i = block.first; i < block.end; i++) block.area += this.#areas[i];
    this.#checkDrift(block);
  }

  #checkDrift({ material, area, weight }: Block): void {
    const power = area * material.brightness;
    this.#needsWeights ||= power > MAX_POWER_DRIFT * weight || weight > MAX_POWER_DRIFT * power;
  }

  #setWeights(): void {
    this.#totalWeight = 0;
    for (const block of this.#blocks.values()) {
      block.weightBefore = this.#totalWeight;
      this.#totalWeight += block.weight = block.area * block.material.brightness;
    }
  }

  /** Shares a block's chance among its triangles, by their areas. */
  #setChances({ material, first, end, area, weight, weightBefore }: Block): void {
    const total = this.#totalWeight || 1;
    const density = area > 0 ? weight / area / total : 0;
    let chance = weightBefore / total;
    for (let i = first; i < end; i++) this.#buffer.words.f32[WORDS * i + CHANCE] = chance += this.#areas[i] * density;
    if (end > first) this.#buffer.touch(first, end);
    this.#table.setEmitterDensity(material, density);
  }
}

/** Gives 0 for a triangle that is not finite. */
function areaOfRecord(): number {
  const [a, b] = [edge1, edge2];
  const squared =
    (a[1] * b[2] - a[2] * b[1]) ** 2 + (a[2] * b[0] - a[0] * b[2]) ** 2 + (a[0] * b[1] - a[1] * b[0]) ** 2;
  return squared < Infinity && Number.isFinite(corner[0] + corner[1] + corner[2]) ? 0.5 * Math.sqrt(squared) : 0;
}
