import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import { BoxGeometry, BufferAttribute, Color, Euler, Matrix4, Vector3 } from 'three/webgpu';
import type { BufferGeometry, ColorRepresentation, Vector3Tuple } from 'three/webgpu';
import { getOrCreate } from '../../src/util/maps.js';

/** Lays UVs out in metres, along the two axes that each vertex faces least. */
function project(geometry: BufferGeometry, offset: Vector3Tuple): void {
  const { position, normal } = geometry.attributes;
  const uvs = new Float32Array(2 * position.count);
  for (let i = 0; i < position.count; i++) {
    const [x, y, z] = offset.map((start, axis) => start + position.getComponent(i, axis));
    const isTop = Math.abs(normal.getY(i)) > 0.7;
    uvs.set(isTop ? [x, -z] : [Math.abs(normal.getX(i)) > 0.7 ? z : x, y], 2 * i);
  }
  geometry.setAttribute('uv', new BufferAttribute(uvs, 2));
}

/** Gives every vertex one colour. */
export function painted(geometry: BufferGeometry, color: ColorRepresentation): BufferGeometry {
  const rgb = new Color(color).toArray();
  const colors = Float32Array.from({ length: 3 * geometry.attributes.position.count }, (_, i) => rgb[i % 3]);
  return geometry.setAttribute('color', new BufferAttribute(colors, 3));
}

/** Gathers many painted pieces into one geometry for each kind of surface. */
export class Kit<Surface extends string> {
  readonly #pieces = new Map<Surface, BufferGeometry[]>();
  #frame = new Matrix4();

  /** Runs `build` in a frame that is moved, and turned about the vertical, from the present one. */
  within(position: Vector3Tuple, turn: number, build: () => void): void {
    const outer = this.#frame;
    this.#frame = outer.clone().multiply(new Matrix4().makeRotationY(turn).setPosition(...position));
    build();
    this.#frame = outer;
  }

  /** A point of the present frame, in the world. */
  place(...point: Vector3Tuple): Vector3 {
    return new Vector3(...point).applyMatrix4(this.#frame);
  }

  add(
    surface: Surface,
    color: ColorRepresentation,
    shape: BufferGeometry,
    position: Vector3Tuple,
    angles: Vector3Tuple = [0, 0, 0],
  ): void {
    const piece = painted(shape.index ? shape.toNonIndexed() : shape, color);
    project(piece, position);
    const matrix = new Matrix4().makeRotationFromEuler(new Euler(...angles)).setPosition(...position);
    getOrCreate(this.#pieces, surface, (): BufferGeometry[] => []).push(
      piece.applyMatrix4(matrix.premultiply(this.#frame)),
    );
  }

  box(
    surface: Surface,
    color: ColorRepresentation,
    size: Vector3Tuple,
    position: Vector3Tuple,
    angles?: Vector3Tuple,
  ): void {
    this.add(surface, color, new BoxGeometry(...size), position, angles);
  }

  finish(): [Surface, BufferGeometry][] {
    return [...this.#pieces].map(([surface, pieces]) => [surface, mergeGeometries(pieces)]);
  }
}
