import {
  attribute,
  bool,
  cameraPosition,
  float,
  frontFacing,
  normalFlat,
  normalView,
  normalWorld,
  normalWorldGeometry,
  positionView,
  positionViewDirection,
  positionWorld,
  vec2,
  vec3,
  vec4,
} from 'three/tsl';
import {
  CustomBlending,
  FrontFacingNode,
  HalfFloatType,
  InstancedMesh,
  Mesh,
  NoBlending,
  OneFactor,
  RenderTarget,
} from 'three/webgpu';
import type { Material, Node, WebGPURenderer } from 'three/webgpu';
import type { MapPlacement, SourceTexture } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { gpuTextureOf } from '../../internals/backend.js';
import { geometryStampOf } from '../../sync/geometry/geometry-check.js';
import { cellGridOf } from '../uv-sets.js';
import { layOutCells, layOutSquare, layOutUvs, MAX_BAKED_INSTANCES, PLACE_ATTRIBUTE, suitsCells } from './layouts.js';
import type { Layout } from './layouts.js';
import type { ChannelPlan } from './plan.js';
import { drawingTo } from '../drawing-to.js';
import { forRays, STAND_IN_CAMERA, StandIn } from './stand-in.js';

/** A surface that fades out near the camera, or far from it, is likeliest to be whole at this distance. */
const VIEW_DISTANCE = 10;

/** A face's normal toward the texture's viewer, whose space is the world's. */
const facingNormal = positionWorld.dFdx().cross(positionWorld.dFdy()).normalize();

/** Every point is seen from straight above, whichever way its triangle turns in the texture. */
const FROM_ABOVE: [Node, Node][] = [
  [frontFacing, bool(true)],
  [
    normalFlat,
    facingNormal.mul(
      float(new FrontFacingNode() as unknown as Node<'float'>)
        .mul(2)
        .sub(1),
    ),
  ],
  [normalView, vec3(0, 0, 1)],
  [normalWorld, normalWorldGeometry],
  [positionView, vec3(0, 0, -VIEW_DISTANCE)],
  [positionViewDirection, vec3(0, 0, 1)],
  [cameraPosition, positionWorld.add(normalWorldGeometry.mul(VIEW_DISTANCE))],
];

/**
 * One node of a material, run into a texture: over the unit square of UVs, or over a mesh. Faces that share a texel
 * are summed.
 */
export class NodeTexture {
  source: SourceTexture | undefined;
  readonly #renderer: WebGPURenderer;
  readonly #plan: ChannelPlan;
  readonly #original: Material;
  readonly #mesh: Mesh | undefined;
  readonly #material: StandIn;
  readonly #target: RenderTarget;
  readonly #geometryCheck = new DirtyCheck();
  #layout: Layout | undefined;
  #drawn: Mesh | undefined;

  constructor(renderer: WebGPURenderer, plan: ChannelPlan, size: number, material: Material, mesh?: Mesh) {
    this.#renderer = renderer;
    this.#plan = plan;
    this.#original = material;
    this.#mesh = mesh;
    const side = mesh ? Math.max(size, cellGridOf(mesh.geometry).size) : size;
    this.#target = new RenderTarget(side, side, { type: HalfFloatType, depthBuffer: false });
    const color = vec3(forRays(plan.node as Node<'vec3'>, FROM_ABOVE));
    const clipPosition = vec4(attribute<'vec2'>(PLACE_ATTRIBUTE, 'vec2').mul(vec2(2, -2)).add(vec2(-1, 1)), 0.5, 1);
    this.#material = new StandIn(material, clipPosition, vec4(color.clamp(0, 65000 / MAX_BAKED_INSTANCES), 1));
    const blending = this.#keepsHoles ? NoBlending : CustomBlending;
    Object.assign(this.#material, { blending, blendSrc: OneFactor, blendDst: OneFactor });
  }

  get placement(): MapPlacement | undefined {
    return this.#layout?.placement;
  }

  run(): void {
    const [renderer, mesh] = [this.#renderer, this.#mesh];
    if (mesh) this.#geometryCheck.addData(mesh.geometry.groups).addNumber(geometryStampOf(mesh.geometry));
    if (this.#geometryCheck.changed()) this.#layOut();
    const drawn = this.#drawn!;
    this.#material.follow();
    drawn.material = this.#material;
    if (mesh) this.#followMesh(drawn, mesh);
    drawingTo(renderer, this.#target, () => {
      renderer.setClearColor(0, Number(this.#keepsHoles));
      renderer.render(drawn, STAND_IN_CAMERA);
    });
    this.source ??= { texture: gpuTextureOf(renderer, this.#target.texture)!, version: 0, isSummed: true };
    this.source.version++;
  }

  dispose(): void {
    for (const owned of [this.#layout?.geometry, this.#material, this.#target]) owned?.dispose();
  }

  /** Whether a texel that nothing is drawn into is a hole, as that of a discarded fragment must be. */
  get #keepsHoles(): boolean {
    return this.#plan.channel === 'opacity' && this.#plan.program.reads('discard');
  }

  #layOut(): void {
    const mesh = this.#mesh;
    this.#layout?.geometry.dispose();
    if (!mesh) this.#layout = layOutSquare();
    else if (suitsCells(mesh.geometry, this.#original, this.#plan)) this.#layout = layOutCells(mesh.geometry);
    else this.#layout = layOutUvs(mesh.geometry, this.#original);
    const { instanceMatrix } = (mesh ?? {}) as Partial<InstancedMesh>;
    const { geometry } = this.#layout;
    const drawn = instanceMatrix
      ? Object.assign(new InstancedMesh(geometry, undefined, 0), { instanceMatrix })
      : new Mesh(geometry);
    this.#drawn = Object.assign(drawn, { frustumCulled: false, matrixAutoUpdate: false });
  }

  #followMesh(drawn: Mesh, mesh: Mesh): void {
    drawn.matrix.copy(mesh.matrixWorld);
    drawn.matrixWorldNeedsUpdate = true;
    drawn.count = Math.min(mesh.count, MAX_BAKED_INSTANCES);
    if (Array.isArray(mesh.material))
      drawn.material = mesh.material.map((used) => (used === this.#original ? this.#material : undefined!));
  }
}
