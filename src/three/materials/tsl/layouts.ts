// The ways to spread a surface over a texture, for a node graph to be drawn into.
import { Box2, BufferAttribute, BufferGeometry, InstancedBufferGeometry, PlaneGeometry, Vector2 } from 'three/webgpu';
import type { Material } from 'three/webgpu';
import type { MapPlacement } from '../../../engine/index.js';
import { isPerInstance } from '../../sync/particles/inputs.js';
import { cellGridOf, storeCellUvs, triangleTotalOf, uvChannelOf, uvNameOf } from '../uv-sets.js';
import type { ChannelPlan } from './plan.js';

export interface Layout {
  /** The surface, with each vertex's place in the texture as the attribute `PLACE_ATTRIBUTE`. */
  geometry: BufferGeometry;
  placement: MapPlacement;
}

export const PLACE_ATTRIBUTE = 'rtgiPlace';
/** More instances would overflow the precision of a sum of half floats. */
export const MAX_BAKED_INSTANCES = 32;
/** With more triangles than this, cells are too small to show a texture, as on the leaves of a tree. */
const MAX_TEXTURED_CELLS = 2048;
const IDENTITY = [1, 0, 0, 1, 0, 0];

const uvsOf = (geometry: BufferGeometry, material: Material): BufferAttribute | undefined =>
  geometry.getAttribute(uvNameOf(uvChannelOf(material))) as BufferAttribute | undefined;

function boxOf(uvs: BufferAttribute): Box2 {
  const [box, point] = [new Box2(), new Vector2()];
  for (let i = 0; i < uvs.count; i++)
    if (Number.isFinite(point.fromBufferAttribute(uvs, i).lengthSq())) box.expandByPoint(point);
  return box;
}

/** Whether triangles lie over each other in the UVs, as far as their areas tell: they are mirrored, or too much for their box. */
function overlap(geometry: BufferGeometry, uvs: BufferAttribute): boolean {
  const corners = [new Vector2(), new Vector2(), new Vector2()];
  let [signed, whole] = [0, 0];
  for (let first = 0; first < 3 * triangleTotalOf(geometry); first += 3) {
    const [a, b, c] = corners.map((corner, i) =>
      corner.fromBufferAttribute(uvs, geometry.index?.getX(first + i) ?? first + i),
    );
    const area = b.sub(a).cross(c.sub(a)) / 2;
    [signed, whole] = [signed + area, whole + Math.abs(area)];
  }
  const { x, y } = boxOf(uvs).getSize(new Vector2());
  return !(Math.abs(signed) > 0.99 * whole && whole < 1.01 * x * y);
}

/** Cells give every point of a mesh a texel of its own, as holes need. Its UVs filter better, and may be finer. */
export function suitsCells(geometry: BufferGeometry, material: Material, { channel, program }: ChannelPlan): boolean {
  const uvs = uvsOf(geometry, material);
  if (!uvs) return true;
  if (triangleTotalOf(geometry) > MAX_TEXTURED_CELLS && program.reads('uv', 'texture')) return false;
  return channel === 'opacity' || overlap(geometry, uvs);
}

export function layOutSquare(): Layout {
  const geometry = new PlaneGeometry();
  for (const name of ['uv1', 'uv2', 'uv3', PLACE_ATTRIBUTE]) geometry.setAttribute(name, geometry.getAttribute('uv'));
  return { geometry, placement: { map_from_uv: IDENTITY, wrap: ['repeat', 'repeat'] } };
}

/** A copy in which no two triangles share a vertex. It shares no buffer, since disposing it frees those. */
function unshared(source: BufferGeometry): BufferGeometry {
  const attributes = Object.entries(source.attributes);
  const perVertex = Object.fromEntries(attributes.filter(([, attribute]) => !isPerInstance(attribute)));
  const plain = Object.assign(new BufferGeometry(), {
    attributes: perVertex,
    index: source.index,
    groups: source.groups,
  });
  const copy = source.index ? plain.toNonIndexed() : plain.clone();
  for (const [name, attribute] of attributes) if (isPerInstance(attribute)) copy.setAttribute(name, attribute.clone());
  if (!(source instanceof InstancedBufferGeometry)) return copy;
  const instanceCount = Math.min(source.instanceCount, MAX_BAKED_INSTANCES);
  return Object.assign(new InstancedBufferGeometry(), {
    attributes: copy.attributes,
    groups: copy.groups,
    instanceCount,
  });
}

export function layOutCells(source: BufferGeometry): Layout {
  const [geometry, grid] = [unshared(source), cellGridOf(source)];
  const places = new Float32Array(2 * geometry.attributes.position.count);
  for (let i = 0; i < triangleTotalOf(source); i++) storeCellUvs(grid, i, false, places, 6 * i);
  geometry.setAttribute(PLACE_ATTRIBUTE, new BufferAttribute(places, 2));
  return { geometry, placement: { map_from_uv: IDENTITY, wrap: ['clamp', 'clamp'], isOnSecondUvs: true } };
}

/** Stretches the box of the mesh's UVs over the texture. */
export function layOutUvs(source: BufferGeometry, material: Material): Layout {
  const geometry = unshared(source);
  const uvs = uvsOf(geometry, material)!;
  const [box, point] = [boxOf(uvs), new Vector2()];
  const size = box.getSize(new Vector2());
  const scale = new Vector2(1 / (size.x || 1), 1 / (size.y || 1));
  const places = new Float32Array(2 * uvs.count);
  for (let i = 0; i < uvs.count; i++)
    point
      .fromBufferAttribute(uvs, i)
      .sub(box.min)
      .multiply(scale)
      .toArray(places, 2 * i);
  geometry.setAttribute(PLACE_ATTRIBUTE, new BufferAttribute(places, 2));
  const map_from_uv = [scale.x, 0, 0, scale.y, -scale.x * box.min.x, -scale.y * box.min.y];
  return { geometry, placement: { map_from_uv, wrap: ['clamp', 'clamp'] } };
}
