import { Group, InstancedBufferAttribute, InstancedMesh, Matrix4, Vector3, type Camera, type Mesh } from 'three/webgpu';

/** The copies of one mesh in a sector. */
export interface Scatter {
  /** Gives its geometry, material, shadow flags and `userData`. It need not be in the scene. */
  mesh: Mesh;
  /** Sixteen numbers a copy, column-major, from the sector's corner of least x and z. */
  matrices: Float32Array;
  /** Three numbers a copy, which multiply the material's colour. */
  colors?: Float32Array;
}

export interface SectorsOptions {
  /** The side of a square sector. */
  size: number;
  /** A sector is loaded once any of it is this near to the camera, as seen from above. */
  radius: number;
  /** Rays meet impostors in a sector that is farther than this. By default they meet triangles in all. */
  impostorRadius?: number;
  /** What the sector holds that starts at `x * size` and `z * size`. `signal` aborts if it is left before it is there. */
  load: (x: number, z: number, signal: AbortSignal) => readonly Scatter[] | Promise<readonly Scatter[]>;
}

interface Sector {
  x: number;
  z: number;
  scatters: InstancedMesh[];
  /** This holds them, once it has begun to join the scene. */
  group?: Group;
  isFar: boolean;
  /** It has this until its scatters have arrived. */
  loading?: AbortController;
  loaded: Promise<void>;
}

/** A sector stays until it is this many sides farther than where it was loaded. */
const KEEPING_SIDES = 0.5;
const MAX_LOADS_AT_ONCE = 4;
/** A sector's meshes join the scene over this many frames. With fewer, each of those frames is longer. */
const FRAMES_TO_JOIN = 8;
/** This bounds the work of looking for the next sector. */
const MAX_RADIUS_SIDES = 64;

const eye = new Vector3();
const local_from_world = new Matrix4();

function instancesOf({ mesh, matrices, colors }: Scatter): InstancedMesh {
  const count = matrices?.length / 16;
  if (!mesh?.isMesh) throw new TypeError('a scatter needs a mesh');
  if (!(matrices instanceof Float32Array && Number.isInteger(count))) {
    throw new TypeError('matrices must be a Float32Array of sixteen numbers for each copy');
  }
  if (colors !== undefined && !(colors instanceof Float32Array && colors.length === 3 * count)) {
    throw new TypeError('colors must be a Float32Array of three numbers for each copy');
  }
  const { name, castShadow, receiveShadow, userData, layers } = mesh;
  return Object.assign(new InstancedMesh(mesh.geometry, mesh.material, 0), {
    name,
    castShadow,
    receiveShadow,
    userData,
    layers,
    count,
    matrixAutoUpdate: false,
    instanceMatrix: new InstancedBufferAttribute(matrices, 16),
    instanceColor: colors ? new InstancedBufferAttribute(colors, 3) : null,
  });
}

/**
 * Scattered instances, such as trees and rocks, in squares that load and unload as the camera travels. Add it to a
 * scene: three draws them, rays meet them, and `RTGI` keeps it up to date.
 */
export class Sectors extends Group {
  override readonly type: string = 'Sectors';
  readonly isSectors = true;
  readonly #options: Required<SectorsOptions>;
  readonly #sectors = new Map<string, Sector>();
  /** The sectors that are loaded, and have yet to join the scene in whole. */
  readonly #arrived: Sector[] = [];
  #loads = 0;

  constructor(options: SectorsOptions) {
    super();
    const { size, radius, impostorRadius = Infinity, load } = options;
    if (!(size > 0 && size < Infinity)) throw new RangeError(`Sectors: size must be a number over 0, not ${size}`);
    if (!(radius >= 0 && radius <= MAX_RADIUS_SIDES * size)) {
      throw new RangeError(`Sectors: radius must be from 0 to ${MAX_RADIUS_SIDES} times size, not ${radius}`);
    }
    if (!(impostorRadius >= 0))
      throw new RangeError(`Sectors: impostorRadius must be from 0 up, not ${impostorRadius}`);
    if (typeof load !== 'function') throw new TypeError('Sectors: load must be a function');
    this.#options = { size, radius, impostorRadius, load };
    this.userData.rtgi = { scattered: true };
  }

  /** Takes one step toward what the camera needs. One sector starts to load, and one goes, joins in part or changes its detail. */
  update(camera: Camera): void {
    this.#look(camera);
    const [left] = this.#departed();
    if (this.#loads < MAX_LOADS_AT_ONCE) this.#loadNearest();
    if (left) this.#unload(left);
    else if (this.#arrived.length > 0) this.#joinNext();
    else for (const sector of this.#outgrown().slice(0, 1)) this.#show(sector);
  }

  /** Resolves when all that the camera needs where it now stands is in the scene. */
  async fill(camera: Camera): Promise<void> {
    camera.updateWorldMatrix(true, false);
    this.updateWorldMatrix(true, false);
    this.#look(camera);
    for (const sector of this.#departed()) this.#unload(sector);
    while (this.#loadNearest()) this.#look(camera);
    await Promise.all(Array.from(this.#sectors.values(), ({ loaded }) => loaded));
    for (const sector of [...this.#arrived.splice(0), ...this.#outgrown()]) this.#show(sector);
  }

  /** Unloads every sector. Geometries and materials stay yours. */
  override dispose(): void {
    for (const sector of this.#sectors.values()) this.#unload(sector);
    super.dispose();
  }

  #look(camera: Camera): void {
    eye.setFromMatrixPosition(camera.matrixWorld).applyMatrix4(local_from_world.copy(this.matrixWorld).invert());
    eye.divideScalar(this.#options.size);
  }

  /** The distance from the eye to a sector, in sectors' sides. */
  #distance(x: number, z: number): number {
    return Math.sqrt(Math.max(0, x - eye.x, eye.x - x - 1) ** 2 + Math.max(0, z - eye.z, eye.z - z - 1) ** 2);
  }

  #departed(): Sector[] {
    const reach = this.#options.radius / this.#options.size + KEEPING_SIDES;
    return [...this.#sectors.values()].filter(({ x, z }) => this.#distance(x, z) > reach);
  }

  /** The sectors in the scene that have crossed `impostorRadius`. */
  #outgrown(): Sector[] {
    const reach = this.#options.impostorRadius / this.#options.size;
    if (reach === Infinity) return [];
    return [...this.#sectors.values()].filter(({ x, z, group, isFar }) => {
      const distance = this.#distance(x, z);
      return group && (isFar ? distance <= reach : distance > reach + KEEPING_SIDES);
    });
  }

  /** Starts to load the nearest sector that is missing, and returns whether there was one. */
  #loadNearest(): boolean {
    const reach = this.#options.radius / this.#options.size;
    if (!(Math.abs(eye.x) + Math.abs(eye.z) < 2 ** 31)) return false;
    let nearest: [number, number] | undefined;
    let least = reach;
    for (let z = Math.floor(eye.z - reach); z <= eye.z + reach; z++) {
      for (let x = Math.floor(eye.x - reach); x <= eye.x + reach; x++) {
        const distance = this.#distance(x, z);
        if (distance > least || this.#sectors.has(`${x} ${z}`)) continue;
        nearest = [x, z];
        least = distance;
      }
    }
    if (nearest) this.#load(...nearest);
    return nearest !== undefined;
  }

  #load(x: number, z: number): void {
    const { load } = this.#options;
    const loading = new AbortController();
    const fetchScatters = async (): Promise<void> => {
      const scatters = await load(x, z, loading.signal);
      if (loading.signal.aborted) return;
      sector.loading = undefined;
      sector.scatters = scatters.map(instancesOf).filter(({ count }) => count > 0);
      this.#arrived.push(sector);
    };
    this.#loads++;
    const loaded = fetchScatters()
      .catch((cause: unknown) => {
        const why = cause instanceof Error ? cause.message : String(cause);
        if (!loading.signal.aborted) console.warn(`three-rtgi: the sector at ${x}, ${z} stays empty: ${why}`);
      })
      .finally(() => this.#loads--);
    const sector: Sector = { x, z, scatters: [], isFar: false, loading, loaded };
    this.#sectors.set(`${x} ${z}`, sector);
  }

  #joinNext(): void {
    const [sector] = this.#arrived;
    const { scatters } = sector;
    const group = sector.group ?? this.#regroup(sector);
    const joined = group.children.length;
    for (const instances of scatters.slice(joined, joined + Math.ceil(scatters.length / FRAMES_TO_JOIN))) {
      group.add(instances);
      instances.updateMatrixWorld(true);
    }
    if (group.children.length >= scatters.length) this.#arrived.shift();
  }

  #show(sector: Sector): void {
    const group = this.#regroup(sector);
    for (const instances of sector.scatters) group.add(instances);
    group.updateMatrixWorld(true);
  }

  /** Gives a sector a new, empty group. What is static is not looked at again, so other settings take another one. */
  #regroup(sector: Sector): Group {
    const { size, impostorRadius } = this.#options;
    sector.isFar = this.#distance(sector.x, sector.z) > impostorRadius / size;
    sector.group?.removeFromParent();
    const group = (sector.group = new Group());
    group.position.set(sector.x * size, 0, sector.z * size);
    group.userData.rtgi = { static: true, impostor: sector.isFar || undefined };
    this.add(group);
    group.updateMatrixWorld(true);
    return group;
  }

  #unload(sector: Sector): void {
    const waiting = this.#arrived.indexOf(sector);
    if (waiting >= 0) this.#arrived.splice(waiting, 1);
    this.#sectors.delete(`${sector.x} ${sector.z}`);
    sector.loading?.abort();
    sector.group?.removeFromParent();
    for (const instances of sector.scatters) instances.dispose();
  }
}
