import {
  normalView,
  normalViewGeometry,
  normalWorld,
  normalWorldGeometry,
  positionGeometry,
  positionViewDirection,
  uniform,
  uv,
  vec2,
  vec3,
  vec4,
} from 'three/tsl';
import {
  Box2,
  CustomBlending,
  HalfFloatType,
  InstancedMesh,
  Mesh,
  OneFactor,
  PlaneGeometry,
  RenderTarget,
  Vector2,
  Vector3,
  Vector4,
} from 'three/webgpu';
import type { BufferAttribute, Material, Node, WebGPURenderer } from 'three/webgpu';
import type { MapPlacement, SourceTexture } from '../../../engine/index.js';
import { gpuTextureOf } from '../../internals/backend.js';
import { uvChannelOf } from '../kinds.js';
import { drawingTo, forRays, STAND_IN_CAMERA, StandIn } from './stand-in.js';

/** More instances would overflow the precision of a sum of half floats. */
const MAX_BAKED_INSTANCES = 32;
/** Two axes across a direction that few faces lie along. */
const SKEW = [new Vector3(0.8, 0, -0.6), new Vector3(-0.36, 0.8, -0.48)];
const UNIT_SQUARE: MapPlacement = { map_from_uv: [1, 0, 0, 1, 0, 0], wrap: ['repeat', 'repeat'] };

function boundsOfUvs(attribute: BufferAttribute): Box2 {
  const [box, point] = [new Box2(), new Vector2()];
  for (let i = 0; i < attribute.count; i++)
    if (Number.isFinite(point.fromBufferAttribute(attribute, i).lengthSq())) box.expandByPoint(point);
  return box;
}

function unitSquare(): Mesh {
  const geometry = new PlaneGeometry();
  for (const name of ['uv1', 'uv2', 'uv3']) geometry.setAttribute(name, geometry.getAttribute('uv'));
  return new Mesh(geometry);
}

function copyOf(mesh: Mesh): Mesh {
  if (!('isInstancedMesh' in mesh)) return new Mesh(mesh.geometry);
  const { instanceMatrix } = mesh as InstancedMesh;
  return Object.assign(new InstancedMesh(mesh.geometry, undefined, 0), { instanceMatrix });
}

/**
 * One node of a material, run into a texture: over the unit square of UVs, or over the UVs of a mesh. Faces that
 * share a texel are summed. A mesh with no UVs is flattened, which gives only a mean.
 */
export class NodeTexture {
  source: SourceTexture | undefined;
  placement: MapPlacement | undefined = UNIT_SQUARE;
  readonly #renderer: WebGPURenderer;
  readonly #original: Material;
  readonly #mesh: Mesh | undefined;
  readonly #drawn: Mesh;
  readonly #material: StandIn;
  readonly #target: RenderTarget;
  readonly #uvs: BufferAttribute | undefined;
  /** The scale and the offset that take the UVs to the unit square. */
  readonly #framing = uniform(new Vector4(1, 1, 0, 0));

  constructor(renderer: WebGPURenderer, node: Node, size: number, material: Material, mesh?: Mesh) {
    this.#renderer = renderer;
    this.#original = material;
    this.#mesh = mesh;
    this.#drawn = Object.assign(mesh ? copyOf(mesh) : unitSquare(), { frustumCulled: false, matrixAutoUpdate: false });
    this.#target = new RenderTarget(size, size, { type: HalfFloatType, depthBuffer: false });
    const channel = uvChannelOf(material);
    this.#uvs = this.#drawn.geometry.getAttribute(`uv${channel || ''}`) as BufferAttribute | undefined;
    const place = this.#uvs
      ? uv(channel)
      : vec2(positionGeometry.dot(vec3(SKEW[0])), positionGeometry.dot(vec3(SKEW[1])));
    const texel = place.mul(this.#framing.xy).add(this.#framing.zw);
    // Every point is seen from straight above, whichever way its triangle turns in the texture.
    const overrides: [Node, Node][] = [
      [normalView, normalViewGeometry],
      [normalWorld, normalWorldGeometry],
      [positionViewDirection, normalViewGeometry],
    ];
    const color = vec3(forRays(node as Node<'vec3'>, overrides));
    const clipPosition = vec4(texel.mul(vec2(2, -2)).add(vec2(-1, 1)), 0.5, 1);
    this.#material = new StandIn(material, clipPosition, vec4(color.clamp(0, 65000 / MAX_BAKED_INSTANCES), 1));
    Object.assign(this.#material, { blending: CustomBlending, blendSrc: OneFactor, blendDst: OneFactor });
  }

  run(): void {
    const [renderer, drawn, mesh] = [this.#renderer, this.#drawn, this.#mesh];
    this.#material.follow();
    drawn.material = this.#material;
    if (mesh) this.#followMesh(mesh);
    drawingTo(renderer, this.#target, () => {
      renderer.setClearColor(0, 0);
      renderer.render(drawn, STAND_IN_CAMERA);
    });
    this.source ??= { texture: gpuTextureOf(renderer, this.#target.texture)!, version: 0, isSummed: true };
    this.source.version++;
  }

  dispose(): void {
    if (!this.#mesh) this.#drawn.geometry.dispose();
    this.#material.dispose();
    this.#target.dispose();
  }

  #followMesh(mesh: Mesh): void {
    const drawn = this.#drawn;
    drawn.matrix.copy(mesh.matrixWorld);
    drawn.matrixWorldNeedsUpdate = true;
    if ('isInstancedMesh' in mesh) drawn.count = Math.min(mesh.count, MAX_BAKED_INSTANCES);
    if (Array.isArray(mesh.material))
      drawn.material = mesh.material.map((used) => (used === this.#original ? this.#material : undefined!));
    const box = this.#uvs ? boundsOfUvs(this.#uvs) : this.#flattenedBounds();
    const size = box.getSize(new Vector2());
    const [x, y] = [1 / (size.x || 1), 1 / (size.y || 1)];
    const framing = this.#framing.value.set(x, y, -x * box.min.x, -y * box.min.y);
    this.placement = this.#uvs && { map_from_uv: [x, 0, 0, y, framing.z, framing.w], wrap: ['clamp', 'clamp'] };
  }

  #flattenedBounds(): Box2 {
    const { geometry } = this.#drawn;
    if (!geometry.boundingSphere) geometry.computeBoundingSphere();
    const { center, radius } = geometry.boundingSphere!;
    const middle = new Vector2(...SKEW.map((axis) => center.dot(axis)));
    return new Box2(middle, middle.clone()).expandByScalar(radius);
  }
}
