import type { Mesh } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { asImpostor } from '../../../world/shape-source.js';
import type { Geometry } from '../../../world/geometry.js';
import type { Rig } from '../../../world/deform/rig.js';
import type { World } from '../../../world/world.js';
import { withBakedTree } from './bakes.js';
import { readGeometry, type Part, type ReadGeometry, type Reading } from './read-geometry.js';
import type { InheritedSettings } from '../object-settings.js';
import { isPosed, Puppet } from './pose-reader.js';
import { terrainSourceOf } from '../terrains.js';

/** Triangles on their way into the world, which any number of meshes may share. */
export class Shape {
  geometry: Geometry | undefined;
  error: Error | undefined;
  users = 0;
  /** How far the traced surface may be from the mesh's own. */
  coarseness = 0;

  constructor(
    readonly key: string,
    readonly name: string,
  ) {}

  get ready(): boolean {
    return this.geometry?.mesh.ready ?? false;
  }

  /** Ready, or never to be. */
  get finished(): boolean {
    return this.ready || (this.error ?? this.geometry?.mesh.error) !== undefined;
  }
}

/** An unused shape is kept for so many frames, in case it comes back, while all such have no more than so many triangles. */
const IDLE_FRAMES = 600;
const MAX_IDLE_TRIANGLES = 500_000;

/** Reads three's geometries a slice at a time, and keeps them in the world while they are used. */
export class Shapes {
  readonly #world: World;
  readonly #byKey = new Map<string, Shape>();
  readonly #reading = new Map<Shape, Generator<void, ReadGeometry>>();
  readonly #unfinished = new Set<Shape>();
  /** With the frame in which each was last used, oldest first. */
  readonly #idle = new Map<Shape, number>();
  #idleTriangles = 0;
  readonly #puppets = new Map<Shape, { puppet: Puppet; rigKey: string }>();
  readonly #rigs = new Map<string, { rig?: Rig; users: number }>();
  #frame = 0;

  constructor(world: World) {
    this.#world = world;
  }

  get pending(): boolean {
    return this.#unfinished.size > 0;
  }

  /** From 0 to 1. A shape is read, built and uploaded. */
  get progress(): number {
    if (!this.pending) return 1;
    const steps = 2 * this.#reading.size + this.#world.accelerator.building + this.#unfinished.size;
    return Math.max(0, 1 - steps / (3 * this.#byKey.size));
  }

  get reading(): boolean {
    return this.#reading.size > 0;
  }

  /** Equal keys mean equal triangles at rest. */
  acquire(restKey: string, parts: readonly Part[], { simplify, impostor }: InheritedSettings): Shape {
    const { mesh } = parts[0];
    const key = isPosed(mesh) ? `${restKey} of ${mesh.id}` : `${restKey} to ${impostor ? 'impostor' : simplify}`;
    let shape = this.#byKey.get(key);
    if (!shape) {
      this.#byKey.set(key, (shape = new Shape(key, mesh.name || mesh.type)));
      const terrain = terrainSourceOf(mesh.geometry);
      const figure = isPosed(mesh) ? this.#animate(shape, mesh, restKey) : undefined;
      if (terrain) shape.geometry = this.#world.addGeometry(terrain);
      else if (figure) this.#reading.set(shape, readGeometry(parts, { simplify, figure }));
      else if (impostor) this.#reading.set(shape, asImpostor(readGeometry(parts, { simplify: 0 })));
      else this.#reading.set(shape, withBakedTree(mesh.geometry, readGeometry(parts, { simplify })));
      this.#unfinished.add(shape);
    }
    this.#wake(shape);
    shape.users++;
    return shape;
  }

  /** `mayReturn` is false for one that an edit has replaced. */
  release(shape: Shape | undefined, mayReturn: boolean): void {
    if (!shape || --shape.users > 0) return;
    if (!mayReturn || !shape.ready || this.#puppets.has(shape)) return this.#drop(shape);
    this.#idle.set(shape, this.#frame);
    this.#idleTriangles += shape.geometry!.mesh.triangleCount;
  }

  /** Once a frame, with world matrices up to date. */
  advance(): void {
    this.#frame++;
    for (const { puppet } of this.#puppets.values()) puppet.update();
    for (const [shape, frame] of this.#idle) {
      if (this.#frame - frame < IDLE_FRAMES && this.#idleTriangles <= MAX_IDLE_TRIANGLES) break;
      this.#drop(shape);
    }
  }

  /** Reads for about `milliseconds`. */
  read(milliseconds: number): void {
    const deadline = performance.now() + milliseconds;
    for (const [shape, reader] of this.#reading) {
      try {
        let step = reader.next();
        while (!step.done && performance.now() < deadline) step = reader.next();
        if (!step.done) return;
        shape.coarseness = step.value.error;
        shape.geometry = this.#world.addGeometry(step.value);
      } catch (error) {
        shape.error = error as Error;
      }
      this.#reading.delete(shape);
      if (performance.now() >= deadline) return;
    }
  }

  /** Brings finished trees into the world, and reports those that failed. */
  collect(): void {
    this.#world.accelerator.upload();
    for (const shape of this.#unfinished) {
      if (!shape.finished) continue;
      this.#unfinished.delete(shape);
      const error = shape.error ?? shape.geometry?.mesh.error;
      if (!error) continue;
      const message = `${JSON.stringify(shape.name)} is drawn but not traced: ${error.message}`;
      this.#world.warn(new Error(message, { cause: error }));
    }
  }

  dispose(): void {
    for (const shape of this.#byKey.values()) this.#drop(shape);
  }

  #animate(shape: Shape, mesh: Mesh, rigKey: string): Reading['figure'] {
    const puppet = new Puppet(mesh);
    const shared = getOrCreate(this.#rigs, rigKey, () => ({ rig: undefined, users: 0 }));
    shared.users++;
    this.#puppets.set(shape, { puppet, rigKey });
    return { pose: puppet.pose, shared };
  }

  #wake(shape: Shape): void {
    if (this.#idle.delete(shape)) this.#idleTriangles -= shape.geometry!.mesh.triangleCount;
  }

  #drop(shape: Shape): void {
    this.#wake(shape);
    this.#byKey.delete(shape.key);
    this.#reading.delete(shape);
    this.#unfinished.delete(shape);
    if (shape.geometry) this.#world.removeGeometry(shape.geometry);
    const rigKey = this.#puppets.get(shape)?.rigKey;
    this.#puppets.delete(shape);
    if (rigKey !== undefined && --this.#rigs.get(rigKey)!.users === 0) this.#rigs.delete(rigKey);
  }
}
