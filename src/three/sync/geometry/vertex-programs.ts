import type { BufferGeometry } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { Steps, Task } from '../../../util/scheduler.js';
import type { AnyMaterial } from '../../materials/kinds.js';
import { nameOf } from '../../materials/settings.js';
import type { SyncContext } from '../context.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { hasNoMatrices, isShaped, type Part } from './read-geometry.js';
import { VertexCapture } from './vertex-capture.js';
import { VertexProgram } from './vertex-program.js';

/** This many meshes of a family get vertices of their own, as the pieces of a road need. The rest share the last. */
const MAX_OWN_PROGRAMS = 64;
/** One program is sampled once in this many frames, and in every frame for a while after one was seen to sway more. */
const SAMPLING_INTERVAL = 8;
const EAGER_FRAMES = 120;

/** Runs the scene's vertex programs on the GPU, in the background. */
export class VertexPrograms {
  readonly #context: SyncContext;
  readonly #materials = new Map<
    AnyMaterial,
    { capture: VertexCapture; families: Map<BufferGeometry, VertexProgram[]> }
  >();
  /** The programs are in the order in which they will be sampled. */
  readonly #programs = new Set<VertexProgram>();
  readonly #tasks = new Map<VertexProgram, Task>();
  #frame = 0;
  #eagerUntil = 0;

  constructor(context: SyncContext) {
    this.#context = context;
  }

  /**
   * Returns the programs of a mesh's parts in place of the `old` ones, and gives the parts their moved vertices.
   * The `user` is invalidated when these change.
   */
  follow(user: MeshProxy, old: readonly VertexProgram[], parts: readonly Part[]): VertexProgram[] {
    const programs: VertexProgram[] = [];
    for (const part of parts.filter(isShaped)) {
      const fits = ({ material, geometry }: VertexProgram): boolean =>
        material === part.material && geometry === user.object.geometry;
      const program = programs.find(fits) ?? old.find(fits) ?? this.#join(user, part.material);
      program.followInputs(user.object);
      part.positions = program.positions;
      programs.push(program);
    }
    for (const program of old) if (!programs.includes(program)) this.#leave(program, user);
    return programs;
  }

  /** At the end of each update, starts to read the programs that are out of date, and to sample one if that is due. */
  update(): void {
    const { frame } = this.#context;
    const isDue = frame !== this.#frame && (frame % SAMPLING_INTERVAL === 0 || frame < this.#eagerUntil);
    this.#frame = frame;
    for (const program of this.#programs) if (program.outdated) this.#start(program);
    if (!isDue || this.#tasks.size > 0 || this.#programs.size === 0) return;
    const [program] = this.#programs;
    this.#programs.delete(program);
    this.#programs.add(program);
    this.#start(program);
  }

  #start(program: VertexProgram): void {
    if (this.#tasks.has(program) || program.hasFailed) return;
    const kind = program.outdated ? 'update' : 'upkeep';
    this.#tasks.set(program, this.#context.engine.scheduler.start(kind, this.#run(program)));
  }

  *#run(program: VertexProgram): Steps {
    const { material, positions, placements, sway, isRead } = program;
    try {
      yield* program.run(this.#materials.get(material)!.capture, this.#context.camera);
    } catch (cause) {
      program.isRead = program.hasFailed = true;
      const message = `${nameOf(material)} is traced with its vertices unmoved: ${(cause as Error).message}`;
      this.#context.engine.warnings.report('limit', new Error(message));
    }
    this.#tasks.delete(program);
    const hasOtherVertices =
      positions !== program.positions || placements !== program.placements || isRead !== program.isRead;
    if (hasOtherVertices || sway !== program.sway) this.#eagerUntil = this.#frame + EAGER_FRAMES;
    if (hasOtherVertices) for (const user of program.users) user.invalidate();
  }

  #join(user: MeshProxy, material: AnyMaterial): VertexProgram {
    const mesh = user.object;
    const { families } = getOrCreate(this.#materials, material, () => ({
      capture: new VertexCapture(this.#context.renderer, material),
      families: new Map<BufferGeometry, VertexProgram[]>(),
    }));
    const family = getOrCreate(families, mesh.geometry, (): VertexProgram[] => []);
    // Instances share their vertices in any case, and sectors bring many meshes of them.
    if (family.length < ('isInstancedMesh' in mesh && !hasNoMatrices(mesh) ? 1 : MAX_OWN_PROGRAMS))
      family.push(new VertexProgram(mesh.geometry, material, family));
    const program = family.at(-1)!;
    this.#programs.add(program);
    program.users.add(user);
    return program;
  }

  #leave(program: VertexProgram, user: MeshProxy): void {
    const { geometry, material, family, users } = program;
    if (!users.delete(user) || users.size > 0) return;
    const { capture, families } = this.#materials.get(material)!;
    this.#tasks.get(program)?.cancel();
    for (const list of [this.#tasks, this.#programs]) list.delete(program);
    family.splice(family.indexOf(program), 1);
    if (family.length === 0) families.delete(geometry);
    if (families.size === 0 && this.#materials.delete(material)) capture.dispose();
  }
}
