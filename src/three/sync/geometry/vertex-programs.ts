import type { BufferGeometry, Camera, Mesh, NodeMaterial, WebGPURenderer } from 'three/webgpu';
import type { Engine } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { getOrCreate } from '../../../util/maps.js';
import type { Steps, Task } from '../../../util/scheduler.js';
import type { AnyMaterial } from '../../materials/kinds.js';
import { nameOf } from '../../materials/settings.js';
import { versionOf } from './keys.js';
import type { Part } from './read-geometry.js';
import { VertexCapture } from './vertex-capture.js';
import { VertexProgram, type ProgramUser } from './vertex-program.js';

/** Whether a material's vertex program moves vertices. */
export const isShaped = (material: AnyMaterial): boolean =>
  Boolean((material as Partial<NodeMaterial>).positionNode ?? material.displacementMap);

/** What the vertex programs of a mesh's materials do to it. */
export interface Shaping {
  /** Gives the parts their moved vertices. Returns false while some are still to be read. */
  apply(parts: readonly Part[]): boolean;
  /** How far the drawn surface has been seen from the traced one, in the mesh's units. */
  readonly sway: number;
  dispose(): void;
}

/** The programs of one material on one geometry. What one is seen to do, the others are taken to do too. */
interface Family {
  geometry: BufferGeometry;
  material: AnyMaterial;
  programs: VertexProgram[];
}

/** This many meshes of a family get vertices of their own, as the pieces of a road need. The rest share the last. */
const MAX_OWN_PROGRAMS = 64;
/** One program is sampled once in this many frames, and in every frame for a while after one was seen to sway more. */
const SAMPLING_INTERVAL = 8;
const EAGER_FRAMES = 120;

/** Runs the scene's vertex programs on the GPU, in the background. */
export class VertexPrograms {
  readonly #renderer: WebGPURenderer;
  readonly #engine: Engine;
  readonly #materials = new Map<AnyMaterial, { capture: VertexCapture; families: Map<BufferGeometry, Family> }>();
  /** The programs are in the order in which they will be sampled. */
  readonly #programs = new Map<VertexProgram, Family>();
  readonly #tasks = new Map<VertexProgram, Task>();
  readonly #failed = new WeakSet<VertexProgram>();
  #camera: Camera | undefined;
  #frame = 0;
  #eagerUntil = 0;

  constructor(renderer: WebGPURenderer, engine: Engine) {
    this.#renderer = renderer;
    this.#engine = engine;
  }

  /** The `user` is invalidated when `apply` would give something new. */
  follow(mesh: Mesh, user: ProgramUser): Shaping {
    const held = new Map<AnyMaterial, { program: VertexProgram; check: DirtyCheck }>();
    const familyOf = (program: VertexProgram): Family => this.#programs.get(program)!;
    return {
      apply: (parts): boolean => {
        for (const [material, { program }] of held) {
          const isUsed = isShaped(material) && parts.some((part) => part.material === material);
          if (isUsed && familyOf(program).geometry === mesh.geometry) continue;
          held.delete(material);
          this.#leave(program, mesh);
        }
        for (const part of parts.filter(({ material }) => isShaped(material))) {
          const { material } = part;
          const isNew = !held.has(material);
          const join = (): VertexProgram => this.#join(mesh, material, user);
          const { program, check } = getOrCreate(held, material, () => ({ program: join(), check: new DirtyCheck() }));
          const { position } = mesh.geometry.attributes;
          const { positionNode, displacementMap, displacementScale, displacementBias } = material as AnyMaterial &
            NodeMaterial;
          check.addAll([
            position,
            versionOf(position),
            positionNode,
            displacementMap,
            displacementScale,
            displacementBias,
          ]);
          if (check.changed() && !isNew) program.isOutdated = true;
          part.positions = program.positions;
        }
        return [...held.values()].every(({ program }) => program.isRead);
      },
      get sway(): number {
        let most = 0;
        for (const { program } of held.values())
          for (const { sway } of familyOf(program).programs) most = Math.max(most, sway);
        return most;
      },
      dispose: (): void => held.forEach(({ program }) => this.#leave(program, mesh)),
    };
  }

  /** At the end of each update, starts to read the programs that are out of date, and to sample one if that is due. */
  update(camera: Camera, frame: number): void {
    const isDue = frame !== this.#frame && (frame % SAMPLING_INTERVAL === 0 || frame < this.#eagerUntil);
    this.#camera = camera;
    this.#frame = frame;
    for (const program of this.#programs.keys()) if (program.isOutdated) this.#start(program);
    if (!isDue || this.#tasks.size > 0 || this.#programs.size === 0) return;
    const [[program, family]] = this.#programs;
    this.#programs.delete(program);
    this.#programs.set(program, family);
    this.#start(program);
  }

  #start(program: VertexProgram): void {
    if (this.#tasks.has(program) || this.#failed.has(program)) return;
    this.#tasks.set(
      program,
      this.#engine.scheduler.start(program.isOutdated ? 'update' : 'upkeep', this.#run(program)),
    );
  }

  *#run(program: VertexProgram): Steps {
    const { material } = this.#programs.get(program)!;
    const { positions, sway, isRead } = program;
    try {
      yield* program.run(this.#materials.get(material)!.capture, this.#camera!);
    } catch (cause) {
      program.isRead = true;
      this.#failed.add(program);
      const message = `${nameOf(material)} is traced with its vertices unmoved: ${(cause as Error).message}`;
      this.#engine.warnings.report('limit', new Error(message));
    }
    this.#tasks.delete(program);
    const hasOtherVertices = positions !== program.positions || !isRead;
    if (hasOtherVertices || sway !== program.sway) this.#eagerUntil = this.#frame + EAGER_FRAMES;
    if (hasOtherVertices) for (const user of program.users.values()) user.invalidate();
  }

  #join(mesh: Mesh, material: AnyMaterial, user: ProgramUser): VertexProgram {
    const { geometry } = mesh;
    const { families } = getOrCreate(this.#materials, material, () => ({
      capture: new VertexCapture(this.#renderer, material),
      families: new Map<BufferGeometry, Family>(),
    }));
    const family = getOrCreate(families, geometry, (): Family => ({ geometry, material, programs: [] }));
    const { programs } = family;
    // Instances share their vertices in any case, and sectors bring many meshes of them.
    if (programs.length < ('isInstancedMesh' in mesh ? 1 : MAX_OWN_PROGRAMS))
      programs.push(new VertexProgram(geometry));
    const program = programs.at(-1)!;
    this.#programs.set(program, family);
    program.users.set(mesh, user);
    return program;
  }

  #leave(program: VertexProgram, mesh: Mesh): void {
    program.users.delete(mesh);
    if (program.users.size > 0) return;
    const { geometry, material, programs } = this.#programs.get(program)!;
    const { capture, families } = this.#materials.get(material)!;
    this.#tasks.get(program)?.cancel();
    this.#tasks.delete(program);
    this.#programs.delete(program);
    programs.splice(programs.indexOf(program), 1);
    if (programs.length === 0) families.delete(geometry);
    if (families.size > 0) return;
    this.#materials.delete(material);
    capture.dispose();
  }
}
