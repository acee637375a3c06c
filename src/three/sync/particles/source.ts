import { AdditiveBlending, Matrix3, Matrix4, NoBlending, NormalBlending, Vector2, Vector3 } from 'three/webgpu';
import type { BufferGeometry, InstancedMesh, Mesh, Object3D } from 'three/webgpu';
import { FIELD, PARTICLE_VALUES } from '../../../engine/index.js';
import { rgbOf } from '../../materials/kinds.js';
import { instanceCount } from '../geometry/read-geometry.js';
import { countOf, inputOf, isPerInstance, livesOnGpu, read, type Input } from './inputs.js';
import { kindOf, type Drawn, type ParticleKind } from './kind.js';
import { quadOf, type Quad } from './quad.js';

/** What sizes that are given on screen come to in the world. */
export interface Lens {
  eye: Vector3;
  isPerspective: boolean;
  /** Half of the picture's height: at a distance of 1, if in perspective. */
  halfHeight: number;
  /** The picture's height in CSS pixels, and in its own. */
  height: number;
  drawnHeight: number;
}

/** An object's particles, as three's shaders would place and colour them. */
export interface ParticleSource {
  object: Drawn;
  kind: ParticleKind;
  quad: Quad;
  first: number;
  count: number;
  inputs: Record<
    'position' | 'scale' | 'rotation' | 'size' | 'color' | 'opacity' | 'paint' | 'tint' | 'uv' | 'index',
    Input
  >;
}

const [ZERO, ONE] = [[0], [1]];
const WHITE = [1, 1, 1];
const DOT: Quad = {
  center: new Vector3(),
  right: new Vector3(1, 0, 0),
  up: new Vector3(0, 1, 0),
  uv: new Vector2(),
  uv_from_quad: [0, 0, 0, 0],
};
const BLENDINGS: readonly number[] = [NormalBlending, AdditiveBlending, NoBlending];

/** The vertices of Points, or else the instances that three draws and that every input has a value for. */
function rangeOf(object: Drawn, inputs: Input[]): { first: number; count: number } {
  if (!('isPoints' in object))
    return { first: 0, count: Math.min(instanceCount(object as Mesh), ...inputs.map(countOf)) };
  const { drawRange, index, attributes } = object.geometry;
  const { start, count } = drawRange;
  return { first: start, count: Math.max(0, Math.min(count, ((index ?? attributes.position)?.count ?? 0) - start)) };
}

function inputsOf(object: Drawn, quad: Quad | undefined): ParticleSource['inputs'] | undefined {
  const { geometry, material } = object;
  const { position = ZERO, color, uv = ZERO } = geometry.attributes as Partial<BufferGeometry['attributes']>;
  const from = (node: unknown, fallback: Input): Input | undefined => inputOf(node, fallback, geometry, !quad);
  const painted = material.vertexColors && color ? color : WHITE;
  const isEach = !quad || !('itemSize' in painted) || isPerInstance(painted);
  const inputs = {
    position: from(material.positionNode, quad ? ZERO : position),
    scale: from(material.scaleNode, ONE),
    rotation: from(material.rotationNode, [material.rotation ?? 0]),
    size: from(material.sizeNode, [material.size ?? 1]),
    color: from(material.colorNode, material.color ? rgbOf(material.color) : WHITE),
    opacity: from(material.opacityNode, [material.opacity]),
    paint: isEach ? painted : [0, 1, 2, 3].map((component) => read(painted, 0, component, 1)),
    tint: (object as Partial<InstancedMesh>).instanceColor ?? WHITE,
    uv: quad ? quad.uv.toArray() : uv,
    index: (!quad && geometry.index) || ZERO,
  };
  const isKnown = Object.values(inputs).every((input) => input && !('itemSize' in input && livesOnGpu(input)));
  return isKnown ? (inputs as ParticleSource['inputs']) : undefined;
}

/** Returns nothing if `candidate` is not made of particles, or if only its shaders know where they are or how they look. */
export function particleSourceOf(candidate: Object3D): ParticleSource | undefined {
  const object = candidate as Drawn;
  const { geometry, material } = object;
  const kind = kindOf(object);
  if (!kind || material.vertexNode || material.fragmentNode || material.outputNode) return undefined;
  if (!BLENDINGS.includes(material.blending) || 'isShaderMaterial' in material) return undefined;
  if (kind === 'quads' && (material.positionNode || livesOnGpu((candidate as InstancedMesh).instanceMatrix)))
    return undefined;
  const quad = kind === 'dots' ? undefined : quadOf(geometry);
  const inputs = (quad || kind === 'dots') && inputsOf(object, quad);
  return inputs ? { object, kind, quad: quad ?? DOT, inputs, ...rangeOf(object, Object.values(inputs)) } : undefined;
}

/** Whether their size in the world follows their distance from the camera. */
export const keepsScreenSize = ({ kind, object }: ParticleSource): boolean =>
  kind === 'dots' || (kind !== 'quads' && object.material.sizeAttenuation === false);

const point = new Vector3();
const matrix = new Matrix4();
const linear = new Matrix3();

function placeQuad({ object, quad }: ParticleSource, i: number, values: Float64Array, at: number): void {
  (object as unknown as InstancedMesh).getMatrixAt(i, matrix);
  linear.setFromMatrix4(matrix.premultiply(object.matrixWorld));
  point.copy(quad.center).applyMatrix4(matrix);
  point.toArray(values, at + FIELD.position);
  for (const edge of ['right', 'up'] as const) {
    point.copy(quad[edge]).applyMatrix3(linear);
    point.toArray(values, at + FIELD[edge]);
  }
}

/** The size in the world of a unit of the quad along x (0) or y (1), for a particle at `position`. */
function scaleOf(source: ParticleSource, i: number, axis: number, position: Vector3, lens: Lens): number {
  const { kind, object, inputs } = source;
  // The raster goes by depth. Distance is near it in view, and also serves beside and behind the camera.
  const distance = lens.isPerspective && keepsScreenSize(source) ? position.distanceTo(lens.eye) : 1;
  if (kind === 'dots') return (2 * lens.halfHeight * distance) / lens.drawnHeight;
  const scale = read(inputs.scale, i, axis) * distance;
  if (kind === 'sprites') {
    const m = object.matrixWorld.elements;
    return scale * Math.sqrt(m[4 * axis] ** 2 + m[4 * axis + 1] ** 2 + m[4 * axis + 2] ** 2);
  }
  const isAttenuated = lens.isPerspective && !keepsScreenSize(source);
  return scale * read(inputs.size, i, axis) * lens.halfHeight * (isAttenuated ? 1 : 2 / lens.height);
}

function placeBillboard(source: ParticleSource, i: number, lens: Lens, values: Float64Array, at: number): void {
  const { kind, object, quad, inputs } = source;
  point.set(read(inputs.position, i, 0), read(inputs.position, i, 1), read(inputs.position, i, 2));
  point.applyMatrix4(object.matrixWorld).toArray(values, at + FIELD.position);
  const width = scaleOf(source, i, 0, point, lens);
  const height = scaleOf(source, i, 1, point, lens);
  const angle = read(inputs.rotation, i, 0);
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  const store = (field: number, x: number, y: number): void => {
    values[at + field] = cos * x * width - sin * y * height;
    values[at + field + 1] = sin * x * width + cos * y * height;
  };
  const pivot = kind === 'sprites' ? object.center : undefined;
  store(FIELD.right, quad.right.x, quad.right.y);
  store(FIELD.up, quad.up.x, quad.up.y);
  store(FIELD.offset, quad.center.x + 0.5 - (pivot?.x ?? 0.5), quad.center.y + 0.5 - (pivot?.y ?? 0.5));
}

/** Writes the source's particles into zeroed `values` from the particle `start` on. */
export function writeParticles(
  source: ParticleSource,
  lens: Lens,
  firstSerial: number,
  values: Float64Array,
  start: number,
): void {
  const { color, opacity, paint, tint, uv, index } = source.inputs;
  for (let n = 0; n < source.count; n++) {
    const i = 'itemSize' in index ? index.getX(source.first + n) : source.first + n;
    const at = (start + n) * PARTICLE_VALUES;
    if (source.kind === 'quads') placeQuad(source, i, values, at);
    else placeBillboard(source, i, lens, values, at);
    for (let c = 0; c < 3; c++) values[at + FIELD.color + c] = read(color, i, c) * read(paint, i, c) * read(tint, i, c);
    values[at + FIELD.color + 3] = read(opacity, i, 0) * read(color, i, 3, 1) * read(paint, i, 3, 1);
    for (let c = 0; c < 2; c++) values[at + FIELD.uv + c] = read(uv, i, c);
    values[at + FIELD.serial] = firstSerial + source.first + n;
  }
}
