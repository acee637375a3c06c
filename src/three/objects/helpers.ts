import { attribute, normalGeometry, vec3 } from 'three/tsl';
import {
  BufferAttribute,
  BufferGeometry,
  InstancedInterleavedBuffer,
  InstancedMesh,
  InterleavedBufferAttribute,
  LineBasicNodeMaterial,
  LineSegments,
  Matrix4,
  MeshBasicNodeMaterial,
  SphereGeometry,
  Vector3,
} from 'three/webgpu';
import { PROBE_COUNT, PROBE_VECTORS } from '../../engine/index.js';
import { engines } from '../bridge.js';
import type { RTGI } from '../rtgi.js';

const PROBE_FLOATS = 4 * PROBE_VECTORS;
/** The radius is in probe spacings. */
const BALL_RADIUS = 0.1;
const MAX_BOXES = 1 << 16;
/** Pairs of corners, whose bits say on which side of each axis they are. */
const EDGES = [0, 1, 2, 3, 4, 5, 6, 7, 0, 2, 1, 3, 4, 6, 5, 7, 0, 4, 1, 5, 2, 6, 3, 7];

/**
 * Draws each probe that is in use as a white ball in its light. Add it to the scene's root, and call `update()`.
 * Rays do not see it.
 */
export class ProbeHelper extends InstancedMesh<SphereGeometry, MeshBasicNodeMaterial> {
  override readonly type = 'ProbeHelper';
  readonly #gi: RTGI;
  readonly #list = new InstancedInterleavedBuffer(new Float32Array(PROBE_COUNT * PROBE_FLOATS), PROBE_FLOATS);

  constructor(gi: RTGI) {
    super(new SphereGeometry(BALL_RADIUS, 12, 8), new MeshBasicNodeMaterial({ fog: false }), PROBE_COUNT);
    this.#gi = gi;
    this.count = 0;
    this.frustumCulled = false;
    const { x, y, z } = normalGeometry.normalize();
    this.material.colorNode = [x, x.negate(), y, y.negate(), z, z.negate()].reduce((sum, facing, side) => {
      this.geometry.setAttribute(`side${side}`, new InterleavedBufferAttribute(this.#list, 3, 4 + 4 * side));
      return sum.add(attribute<'vec3'>(`side${side}`, 'vec3').mul(facing.max(0).pow2()));
    }, vec3(0).add(0));
  }

  /** Reads the probes of the last frame back from the GPU. */
  async update(): Promise<void> {
    const { probes = [], origin = [0, 0, 0], preExposure = 1 } = (await engines.get(this.#gi)?.readProbes()) ?? {};
    const matrix = new Matrix4();
    probes.forEach((probe, i) => {
      const [x, y, z, spacing] = probe;
      this.setMatrixAt(i, matrix.makeScale(spacing, spacing, spacing).setPosition(x, y, z));
      this.#list.set(
        probe.map((value) => value / preExposure),
        i * PROBE_FLOATS,
      );
    });
    this.position.set(...origin);
    this.count = probes.length;
    this.instanceMatrix.needsUpdate = this.#list.needsUpdate = true;
  }

  /** Frees its geometry and material. */
  override dispose(): void {
    super.dispose();
    this.geometry.dispose();
    this.material.dispose();
  }
}

/** Draws one level of the BVH that rays traverse, as boxes. Add it to the scene's root, and call `update()`. */
export class TreeHelper extends LineSegments<BufferGeometry, LineBasicNodeMaterial> {
  override readonly type = 'TreeHelper';
  /** Levels under the root, from 1. Each has up to four times the boxes of the last, and 65,536 are drawn at most. */
  depth: number;
  readonly #gi: RTGI;

  constructor(gi: RTGI, depth = 4) {
    super(new BufferGeometry(), new LineBasicNodeMaterial({ color: 0x30ff70, fog: false }));
    this.geometry.setAttribute('position', new BufferAttribute(new Float32Array(6), 3));
    this.#gi = gi;
    this.depth = depth;
  }

  /** Reads the BVH back from the GPU. */
  async update(): Promise<void> {
    const engine = engines.get(this.#gi);
    if (!engine) return;
    const { boxes, origin } = await engine.readBoxes(this.depth, MAX_BOXES);
    const positions = new Float32Array(Math.max(6, 3 * EDGES.length * boxes.length));
    const [corner, matrix] = [new Vector3(), new Matrix4()];
    boxes.forEach(({ center, halfSize, world_from_object }, box) => {
      matrix.identity();
      if (world_from_object) matrix.fromArray([...world_from_object, 0, 0, 0, 1]).transpose();
      EDGES.forEach((bits, end) => {
        corner.fromArray(center.map((middle, axis) => middle + (bits & (1 << axis) ? 1 : -1) * halfSize[axis]));
        corner.applyMatrix4(matrix).toArray(positions, 3 * (box * EDGES.length + end));
      });
    });
    this.geometry.dispose();
    this.geometry = new BufferGeometry().setAttribute('position', new BufferAttribute(positions, 3));
    this.position.set(...origin);
  }

  /** Frees its geometry and material. */
  override dispose(): void {
    super.dispose();
    this.geometry.dispose();
    this.material.dispose();
  }
}
