import type { BufferGeometry, Camera, Mesh, NodeMaterial, WebGPURenderer } from 'three/webgpu';
import { nameOf } from '../../materials/settings.js';
import { getOrCreate } from '../../../util/maps.js';
import type { Part } from './read-geometry.js';
import type { AnyMaterial } from '../../materials/kinds.js';
import { versionOf } from './part-keys.js';
import { Signature } from '../../../util/dirty-check.js';
import { VertexCapture } from './vertex-capture.js';
import { VertexProgram } from './vertex-program.js';

/** Whether its vertex program moves vertices. */
export const isShaped = (material: AnyMaterial): boolean =>
  Boolean((material as Partial<NodeMaterial>).positionNode ?? material.displacementMap);

/** What the vertex programs of a mesh's materials do to it. */
export interface Shaping {
  /** Gives the parts their moved vertices. False while some are still to be read. */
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

/** So many meshes of a family get a shape of their own, as the pieces of a road need. The rest share the last. */
const MAX_OWN_SHAPES = 64;
/** One program is checked in every so many frames, and in every frame for a while after one was seen to sway more. */
const CHECK_FRAMES = 8;
const EAGER_FRAMES = 120;

/** Runs the scene's vertex programs on the GPU, one at a time and in the background. */
export class VertexPrograms {
  readonly #renderer: WebGPURenderer;
  readonly #warn: (fault: Error) => void;
  readonly #materials = new Map<AnyMaterial, { capture: VertexCapture; families: Map<BufferGeometry, Family> }>();
  /** In the order of their turns. */
  readonly #programs = new Map<VertexProgram, Family>();
  readonly #failed = new WeakSet<VertexProgram>();
  #camera: Camera | undefined;
  #running: Promise<void> | undefined;
  /** Captures that nothing uses, which one under way may still be reading. */
  readonly #spent: VertexCapture[] = [];
  #frame = 0;
  #eagerUntil = 0;

  constructor(renderer: WebGPURenderer, warn: (fault: Error) => void) {
    this.#renderer = renderer;
    this.#warn = warn;
  }

  /** Whether some mesh waits for its shape. */
  get pending(): boolean {
    return [...this.#programs.keys()].some(({ isRead }) => !isRead);
  }

  /** `onChange` hears, between frames, when `apply` or `sway` would give something new. */
  follow(mesh: Mesh, onChange: () => void): Shaping {
    const held = new Map<AnyMaterial, { program: VertexProgram; signature: Signature }>();
    const familyOf = (program: VertexProgram): Family => this.#programs.get(program)!;
    return {
      apply: (parts): boolean => {
        for (const [material, { program }] of held) {
          const isWorn = isShaped(material) && parts.some((part) => part.material === material);
          if (isWorn && familyOf(program).geometry === mesh.geometry) continue;
          held.delete(material);
          this.#leave(program, mesh);
        }
        for (const part of parts.filter(({ material }) => isShaped(material))) {
          const isNew = !held.has(part.material);
          const { program, signature } = getOrCreate(held, part.material, () => ({
            program: this.#join(mesh, part.material, onChange),
            signature: new Signature(),
          }));
          const { position } = mesh.geometry.attributes;
          if (signature.add(position).add(versionOf(position)).changed() && !isNew) program.isOutdated = true;
          part.positions = program.positions;
        }
        return [...held.values()].every(({ program }) => program.isRead);
      },
      get sway(): number {
        const programs = [...held.values()].flatMap(({ program }) => familyOf(program).programs);
        return Math.max(0, ...programs.map(({ sway }) => sway));
      },
      dispose: (): void => held.forEach(({ program }) => this.#leave(program, mesh)),
    };
  }

  /** Once a frame. */
  advance(camera: Camera): void {
    this.#camera = camera;
    if (this.#programs.size === 0 || this.#running) return;
    const isDue = ++this.#frame % CHECK_FRAMES === 0 || this.#frame < this.#eagerUntil;
    const program = this.#outdated() ?? (isDue ? this.#programs.keys().next().value : undefined);
    if (program) this.#start(program);
  }

  /** Reads every shape that is due. */
  async settle(): Promise<void> {
    for (let program = this.#outdated(); this.#running ?? program; program = this.#outdated()) {
      if (!this.#running) this.#start(program!);
      await this.#running;
    }
  }

  #outdated(): VertexProgram | undefined {
    for (const program of this.#programs.keys()) if (program.isOutdated) return program;
    return undefined;
  }

  #start(program: VertexProgram): void {
    const family = this.#programs.get(program)!;
    const { positions, sway, isRead } = program;
    this.#programs.delete(program);
    this.#programs.set(program, family);
    if (this.#failed.has(program)) return void (program.isOutdated = false);
    this.#running = program
      .run(this.#materials.get(family.material)!.capture, this.#camera!)
      .catch((cause: Error) => {
        program.isRead = true;
        this.#failed.add(program);
        const name = nameOf(family.material);
        if (this.#programs.has(program))
          this.#warn(new Error(`${name} is traced with its vertices unmoved: ${cause.message}`));
      })
      .then(() => {
        this.#running = undefined;
        for (const capture of this.#spent.splice(0)) capture.dispose();
        if (positions === program.positions && sway === program.sway && isRead) return;
        this.#eagerUntil = this.#frame + EAGER_FRAMES;
        const others = sway === program.sway ? [program] : family.programs;
        for (const onChange of others.flatMap(({ meshes }) => [...meshes.values()])) onChange();
      });
  }

  #join(mesh: Mesh, material: AnyMaterial, onChange: () => void): VertexProgram {
    const { geometry } = mesh;
    const { families } = getOrCreate(this.#materials, material, () => ({
      capture: new VertexCapture(this.#renderer, material),
      families: new Map<BufferGeometry, Family>(),
    }));
    const family = getOrCreate(families, geometry, (): Family => ({ geometry, material, programs: [] }));
    const { programs } = family;
    // Instances share one shape in any case, and sectors bring many meshes of them.
    const shares = programs.length >= ('isInstancedMesh' in mesh ? 1 : MAX_OWN_SHAPES);
    if (!shares) this.#programs.set(programs[programs.push(new VertexProgram(geometry)) - 1], family);
    programs.at(-1)!.meshes.set(mesh, onChange);
    return programs.at(-1)!;
  }

  #leave(program: VertexProgram, mesh: Mesh): void {
    program.meshes.delete(mesh);
    if (program.meshes.size > 0) return;
    const { geometry, material, programs } = this.#programs.get(program)!;
    const { capture, families } = this.#materials.get(material)!;
    this.#programs.delete(program);
    programs.splice(programs.indexOf(program), 1);
    if (programs.length === 0) families.delete(geometry);
    if (families.size > 0) return;
    this.#materials.delete(material);
    if (this.#running) this.#spent.push(capture);
    else capture.dispose();
  }
}
