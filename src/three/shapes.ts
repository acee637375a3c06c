import type { Geometry, GeometrySource } from '../world/geometry.js';
import type { World } from '../world/world.js';
import { readGeometry, type Part } from './geometry.js';
import { terrainSourceOf } from './terrains.js';

/** Triangles on their way into the world, which any number of meshes may share. */
export class Shape {
  geometry: Geometry | undefined;
  error: Error | undefined;
  users = 0;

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

/** How long a frame, or one task while loading, may spend reading geometry. */
const READ_MS_PER_SLICE = 6;

/** Reads three's geometries a slice at a time, and keeps them in the world while they are used. */
export class Shapes {
  readonly #world: World;
  readonly #byKey = new Map<string, Shape>();
  readonly #reading = new Map<Shape, Generator<void, GeometrySource>>();
  readonly #unfinished = new Set<Shape>();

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

  /** Equal keys mean equal triangles. */
  acquire(key: string, parts: readonly Part[]): Shape {
    let shape = this.#byKey.get(key);
    if (!shape) {
      this.#byKey.set(key, (shape = new Shape(key, parts[0].mesh.name || parts[0].mesh.type)));
      const terrain = terrainSourceOf(parts[0].mesh.geometry);
      if (terrain) shape.geometry = this.#world.addGeometry(terrain);
      else this.#reading.set(shape, readGeometry(parts));
      this.#unfinished.add(shape);
    }
    shape.users++;
    return shape;
  }

  release(shape: Shape | undefined): void {
    if (!shape || --shape.users > 0) return;
    this.#byKey.delete(shape.key);
    this.#reading.delete(shape);
    this.#unfinished.delete(shape);
    if (shape.geometry) this.#world.removeGeometry(shape.geometry);
  }

  /** Does one slice of the reading. */
  read(): void {
    const deadline = performance.now() + READ_MS_PER_SLICE;
    for (const [shape, reader] of this.#reading) {
      try {
        let step = reader.next();
        while (!step.done && performance.now() < deadline) step = reader.next();
        if (!step.done) return;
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
}
