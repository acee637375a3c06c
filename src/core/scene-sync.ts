import type { Engine, GeometryHandle, InstanceHandle, LightHandle, MaterialHandle } from '../engine/index.js';
import { DirtyCheck } from '../util/dirty-check.js';
import { getOrCreate } from '../util/maps.js';
import { describeLight, describeMaterial, describeSky, numbers } from './descriptions.js';
import type { Instance, Light, Material, Mesh, Scene } from './scene.js';

/** What is kept for one object of the scene. */
interface Proxy<Handle> {
  check: DirtyCheck;
  handle?: Handle;
  /** The number of the last update that listed it. */
  listedAt: number;
}

const newProxy = <Handle>(): Proxy<Handle> => ({ check: new DirtyCheck(), listedAt: 0 });

/** Finds what differs from the last frame's scene, and tells the engine. */
export class SceneSync {
  readonly #engine: Engine;
  readonly #geometries = new Map<Mesh, GeometryHandle>();
  readonly #materials = new WeakMap<Material, Proxy<MaterialHandle>>();
  readonly #instances = new Map<Instance, Proxy<InstanceHandle>>();
  readonly #lights = new Map<Light, Proxy<LightHandle>>();
  readonly #lightsByHandle = new WeakMap<LightHandle, Light>();
  readonly #sky = new DirtyCheck();
  #updates = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  addMesh(geometry: GeometryHandle): Mesh {
    const mesh = {} as Mesh;
    this.#geometries.set(mesh, geometry);
    return mesh;
  }

  removeMesh(mesh: Mesh): void {
    const geometry = this.#geometries.get(mesh);
    if (geometry) this.#engine.removeGeometry(geometry);
    this.#geometries.delete(mesh);
  }

  lightOf(handle: LightHandle): Light {
    return this.#lightsByHandle.get(handle)!;
  }

  /** Throws if the scene is wrong. A later call with a right one then finds all that differs. */
  update({ instances, lights = [], sky }: Scene): void {
    const engine = this.#engine;
    this.#updates++;
    for (const instance of instances) this.#updateInstance(instance);
    for (const light of lights) this.#updateLight(light);
    this.#removeUnlisted(this.#instances, (handle) => engine.removeInstance(handle));
    this.#removeUnlisted(this.#lights, (handle) => engine.removeLight(handle));
    const description = describeSky(sky);
    if (this.#sky.addData(description).changed()) engine.setSky(description);
  }

  #updateInstance(instance: Instance): void {
    const geometry = this.#geometries.get(instance.mesh);
    if (!geometry) throw new TypeError("An instance's mesh must come from addMesh, and not have been removed");
    const material = this.#updateMaterial(instance.material);
    const world_from_object = numbers(instance.world_from_object, 16, "An instance's world_from_object");
    const proxy = getOrCreate(this.#instances, instance, newProxy<InstanceHandle>);
    const isEdited = proxy.check.add(geometry).add(material).changedSoFar();
    const hasMoved = proxy.check.addNumbers(world_from_object).changed();
    const description = { geometry, materials: [material], castsShadows: true };
    if (proxy.handle && isEdited) this.#engine.setInstance(proxy.handle, description);
    if (proxy.handle && hasMoved) this.#engine.setTransform(proxy.handle, world_from_object);
    proxy.handle ??= this.#engine.addInstance(description, world_from_object);
    proxy.listedAt = this.#updates;
  }

  #updateMaterial(material: Material): MaterialHandle {
    const proxy = getOrCreate(this.#materials, material, newProxy<MaterialHandle>);
    if (proxy.listedAt === this.#updates) return proxy.handle!;
    const description = describeMaterial(material);
    if (proxy.check.addData(description).changed() && proxy.handle) this.#engine.setMaterial(proxy.handle, description);
    proxy.listedAt = this.#updates;
    return (proxy.handle ??= this.#engine.addMaterial(description));
  }

  #updateLight(light: Light): void {
    const description = describeLight(light);
    const proxy = getOrCreate(this.#lights, light, newProxy<LightHandle>);
    if (proxy.check.addData(description).changed() && proxy.handle) this.#engine.setLight(proxy.handle, description);
    if (!proxy.handle) this.#lightsByHandle.set((proxy.handle = this.#engine.addLight(description)), light);
    proxy.listedAt = this.#updates;
  }

  #removeUnlisted<Handle>(proxies: Map<unknown, Proxy<Handle>>, remove: (handle: Handle) => void): void {
    for (const [object, { handle, listedAt }] of proxies) {
      if (listedAt === this.#updates) continue;
      remove(handle!);
      proxies.delete(object);
    }
  }
}
