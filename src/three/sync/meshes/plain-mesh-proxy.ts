import type { Mesh } from 'three/webgpu';
import { include } from '../../../util/maps.js';
import { isPosed } from '../geometry/pose-reader.js';
import { isShaped, partsOf } from '../geometry/read-geometry.js';
import { meshRequest } from '../geometry/requests.js';
import type { VertexProgram } from '../geometry/vertex-program.js';
import type { MergedMeshes } from './merged-meshes.js';
import { MeshInstance } from './mesh-instance.js';
import { MeshProxy } from './mesh-proxy.js';

const NO_PROGRAMS: readonly VertexProgram[] = [];

/** The proxy of a Mesh or a SkinnedMesh. It has one instance, or shares one with the siblings that it is merged with. */
export class PlainMeshProxy<Type extends Mesh = Mesh> extends MeshProxy<Type> {
  merge: MergedMeshes | undefined;
  protected instance: MeshInstance | undefined;
  /** Only a mesh that is new to the rays is offered for a merge. One that has left a merge is likely to change again. */
  protected mayMerge = true;
  /** The matrices of the instances that a shader places. */
  protected placements: Float32Array | undefined;
  #programs = NO_PROGRAMS;

  protected override get ownTolerance(): number {
    let sway = 0;
    for (const { family } of this.#programs) for (const program of family) sway = Math.max(sway, program.sway);
    return (this.instance?.coarseness ?? 0) + sway;
  }

  /** Gives it an instance of its own, when it has found no merge or can no longer be in its merge. */
  traceAlone(): void {
    // Rays meet it already, and must not lose it while a worker builds its own BLAS.
    const isUrgent = this.merge?.isTraced ?? false;
    this.#leaveMerge();
    this.mayMerge = false;
    const { object: mesh, context, settings } = this;
    const [parts, isShown] = [partsOf(mesh), this.tracing === 'traced'];
    const lacksCode = !context.vertexPrograms && parts.some(isShaped);
    include(context.contents.awaitingCode, this, lacksCode);
    this.#programs = context.vertexPrograms?.follow(this, this.#programs, parts) ?? NO_PROGRAMS;
    // It keeps the geometry that it has until the GPU has run its vertex programs.
    const request = !lacksCode && this.#programs.every(({ isRead }) => isRead) ? meshRequest(parts, settings) : 'same';
    const [isNew, oldPlacements] = [!this.instance, this.placements];
    this.placements = this.#programs.at(0)?.placements;
    this.instance ??= new MeshInstance(context, mesh, this);
    this.instance.set(request, parts, settings, isShown, isUrgent && isShown);
    if (isNew || this.placements !== oldPlacements) this.setCopies();
  }

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    super.follow(isAltered, hasMoved);
    if (this.isAlwaysWatched) this.instance?.followPose();
  }

  protected override trace(): void {
    if (this.tracing === 'none') {
      this.#leaveMerge();
      this.#programs = this.context.vertexPrograms?.follow(this, this.#programs, []) ?? NO_PROGRAMS;
      this.instance?.dispose();
      this.instance = this.placements = undefined;
      return;
    }
    const parts = partsOf(this.object);
    if (!this.instance && !this.merge) this.context.merger.countUser(this.object.geometry, this.object.id);
    const isRigid = !isPosed(this.object) && !parts.some(isShaped);
    if (this.merge && isRigid && this.merge.keeps(this, parts)) return;
    if (this.mayMerge && isRigid && !this.merge && this.object.visible) this.context.merger.offered.add(this);
    else this.traceAlone();
  }

  protected override move(): void {
    this.instance?.move();
    this.merge?.move();
  }

  protected setCopies(): void {
    const { placements: matrices } = this;
    this.instance?.setCopies(matrices && { count: matrices.length / 16, matrices });
  }

  #leaveMerge(): void {
    this.context.merger.offered.delete(this);
    this.context.backlog.cancel(this);
    this.merge?.remove(this);
    this.merge = undefined;
  }
}
