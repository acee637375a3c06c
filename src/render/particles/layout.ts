import { Words } from '../../gpu/struct.js';
import type { Vector } from '../../world/description.js';
import { FIELD, PARTICLE_VALUES, type ParticleSet } from './description.js';
import { Particle, STANCE_AS_GIVEN, STANCE_CROSSED, STANCE_FACING, ParticleOffsets as offsets } from './gather.gen.js';
import { buildParticleBvh } from './bvh.js';

const WORDS = Particle.bytes / 4;
const [CENTER, RIGHT, UP] = [offsets.center / 4, offsets.right / 4, offsets.up / 4];
const [OFFSET, UV, COLOR] = [offsets.offset / 4, offsets.uv / 4, offsets.color / 4];
const [LOOK, STANCE] = [offsets.look / 4, offsets.stance / 4];
/** Of a box's own coordinates: a few units in the last place, which gives a flat one some thickness. */
const BOX_MARGIN = 1e-6;

export interface LaidOutParticles {
  particles: Uint32Array<ArrayBuffer>;
  particleNodes: Uint32Array<ArrayBuffer>;
}

const length = (x: number, y: number, z: number): number => Math.sqrt(x * x + y * y + z * z);

/** A component of the cross product of a particle's edges, which are at `right` and `up`. */
function normalOf(values: ArrayLike<number>, right: number, up: number, axis: number): number {
  const a = (axis + 1) % 3;
  const b = (axis + 2) % 3;
  return values[right + a] * values[up + b] - values[right + b] * values[up + a];
}

function areaOf(values: Float64Array, at: number): number {
  const right = at + FIELD.right;
  const up = at + FIELD.up;
  return length(normalOf(values, right, up, 0), normalOf(values, right, up, 1), normalOf(values, right, up, 2));
}

/** False for one that is clear, has no area, or has a value that is not finite as a 32-bit float. */
function shows(values: Float64Array, at: number): boolean {
  let sum = 0;
  for (let i = 0; i < PARTICLE_VALUES; i++) sum += Math.abs(values[at + i]);
  return Math.fround(sum) < Infinity && values[at + FIELD.color + 3] > 0 && areaOf(values, at) > 0;
}

/** About how many of its quads a ray through the set meets: their area over that of a Gaussian cloud like it. */
export function layersOf({ values }: ParticleSet): number {
  const mean = [0, 0, 0];
  let [count, area, squares] = [0, 0, 0];
  for (let at = 0; at < values.length; at += PARTICLE_VALUES) {
    if (!shows(values, at)) continue;
    count++;
    area += areaOf(values, at);
    for (let axis = 0; axis < 3; axis++) {
      const step = values[at + axis] - mean[axis];
      mean[axis] += step / count;
      squares += step * (values[at + axis] - mean[axis]);
    }
  }
  return count > 0 ? (area * count) / ((4 * Math.PI * squares) / 3 + area) : 0;
}

/** One of every pair, by the parity of its bits: plain odd and even would part particles that alternate in kind. */
export function isTurned(serial: number): boolean {
  let parity = 0;
  for (let bits = serial; bits > 0; bits >>>= 1) parity ^= bits & 1;
  return parity === 1;
}

/** Gives a quad's edges in its own plane, with x level, as one that faces the viewer has them. */
function flatten(f32: Float32Array, at: number, vertical: number): void {
  const normal = [0, 1, 2].map((axis) => normalOf(f32, at + RIGHT, at + UP, axis));
  const a = (vertical + 1) % 3;
  const b = (vertical + 2) % 3;
  const lean = Math.hypot(normal[a], normal[b]);
  const [levelA, levelB] = lean > 0 ? [-normal[b] / lean, normal[a] / lean] : [1, 0];
  const size = Math.hypot(lean, normal[vertical]);
  for (const edge of [at + RIGHT, at + UP]) {
    const x = f32[edge + a] * levelA + f32[edge + b] * levelB;
    const y =
      (f32[edge + vertical] * lean + (f32[edge + b] * levelA - f32[edge + a] * levelB) * normal[vertical]) / size;
    f32.set([x, y, 0], edge);
  }
}

/** Stands a quad that is given in the view plane upright, with its x along `level`. */
function standUp(f32: Float32Array, at: number, level: number, vertical: number): void {
  for (let edge = at + RIGHT; edge <= at + UP; edge += UP - RIGHT) {
    const x = f32[edge];
    const y = f32[edge + 1];
    f32[edge] = f32[edge + 1] = 0;
    f32[edge + level] = x;
    f32[edge + vertical] = y;
  }
  f32[at + CENTER + level] += f32[at + OFFSET];
  f32[at + CENTER + vertical] += f32[at + OFFSET + 1];
}

/** How far from its position a quad that turns to face each ray can reach. */
function reachOf(f32: Float32Array, at: number): number {
  const diagonal = Math.max(
    length(f32[at + RIGHT] + f32[at + UP], f32[at + RIGHT + 1] + f32[at + UP + 1], 0),
    length(f32[at + RIGHT] - f32[at + UP], f32[at + RIGHT + 1] - f32[at + UP + 1], 0),
  );
  return diagonal / 2 + length(f32[at + OFFSET], f32[at + OFFSET + 1], 0);
}

function boxesOf({ f32, u32 }: Words, count: number): Float32Array {
  const boxes = new Float32Array(6 * count);
  for (let i = 0, at = 0; i < count; i++, at += WORDS) {
    const reach = u32[at + STANCE] === STANCE_FACING ? reachOf(f32, at) : 0;
    for (let axis = 0; axis < 3; axis++) {
      const center = f32[at + CENTER + axis];
      const half = reach || (Math.abs(f32[at + RIGHT + axis]) + Math.abs(f32[at + UP + axis])) / 2;
      const margin = BOX_MARGIN * (Math.abs(center) + half);
      boxes[6 * i + axis] = center - half - margin;
      boxes[6 * i + 3 + axis] = center + half + margin;
    }
  }
  return boxes;
}

function copyParticle(values: Float64Array, from: number, origin: Vector, f32: Float32Array, at: number): void {
  for (let i = 0; i < 3; i++) {
    f32[at + CENTER + i] = values[from + FIELD.position + i] - origin[i];
    f32[at + RIGHT + i] = values[from + FIELD.right + i];
    f32[at + UP + i] = values[from + FIELD.up + i];
  }
  for (let i = 0; i < 2; i++) {
    f32[at + OFFSET + i] = values[from + FIELD.offset + i];
    f32[at + UV + i] = values[from + FIELD.uv + i];
  }
  for (let i = 0; i < 4; i++) f32[at + COLOR + i] = Math.max(0, values[from + FIELD.color + i]);
}

/** The sets' records and their BVH, or nothing if no particle shows. A set's look has the set's index. */
export function layOutParticles(
  sets: readonly ParticleSet[],
  crossed: ReadonlySet<ParticleSet>,
  origin: Vector,
  vertical: number,
): LaidOutParticles | undefined {
  const words = new Words(sets.reduce((sum, { values }) => sum + values.length / PARTICLE_VALUES, 0) * Particle.bytes);
  const { f32, u32 } = words;
  let count = 0;
  for (const [look, set] of sets.entries()) {
    const { values, facesViewer } = set;
    const stance = crossed.has(set) ? STANCE_CROSSED : facesViewer ? STANCE_FACING : STANCE_AS_GIVEN;
    for (let from = 0; from < values.length; from += PARTICLE_VALUES) {
      if (!shows(values, from)) continue;
      const at = WORDS * count++;
      copyParticle(values, from, origin, f32, at);
      u32[at + LOOK] = look;
      u32[at + STANCE] = stance;
      if (stance !== STANCE_CROSSED) continue;
      if (!facesViewer) flatten(f32, at, vertical);
      standUp(f32, at, (vertical + (isTurned(values[from + FIELD.serial]) ? 1 : 2)) % 3, vertical);
    }
  }
  if (count === 0) return undefined;

  const { nodes, order } = buildParticleBvh(boxesOf(words, count));
  const particles = new Uint32Array(count * WORDS);
  for (let i = 0; i < count; i++) {
    for (let word = 0; word < WORDS; word++) particles[i * WORDS + word] = u32[order[i] * WORDS + word];
  }
  return { particles, particleNodes: nodes };
}
