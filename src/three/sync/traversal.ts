import type { Object3D, Scene } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { keepReads, PREFETCH_COUNT } from '../../util/prefetch.js';
import { Sectors } from '../objects/sectors.js';
import type { SyncContext } from './context.js';
import { LightProxy } from './lights/light-proxy.js';
import { BatchedMeshProxy } from './meshes/batched-mesh-proxy.js';
import { InstancedMeshProxy } from './meshes/instanced-mesh-proxy.js';
import { PlainMeshProxy } from './meshes/plain-mesh-proxy.js';
import { TerrainProxy } from './meshes/terrain-proxy.js';
import { ObjectProxy } from './object-proxy.js';
import { CloudProxy, LodProxy, ParticlesProxy, SectorsProxy } from './other-proxies.js';

/** Fewer children than this are likely to be in the processor's cache already. */
const MANY_CHILDREN = 256;

function proxyClassOf(object: Object3D): new (object: never, context: SyncContext) => ObjectProxy {
  if ('isTerrain' in object) return TerrainProxy;
  if ('isBatchedMesh' in object) return BatchedMeshProxy;
  if ('isInstancedMesh' in object) return InstancedMeshProxy;
  if ('isMesh' in object) return PlainMeshProxy;
  if ('isLight' in object) return LightProxy;
  if ('isSprite' in object || 'isPoints' in object) return ParticlesProxy;
  if ('isCloudShadow' in object) return CloudProxy;
  if ('isLOD' in object) return LodProxy;
  return object instanceof Sectors ? SectorsProxy : ObjectProxy;
}

/** Children are only ever added at the end, so their number and the last one tell of a change to a static list. */
function hasOtherChildren({ object: { children: now }, children, settings }: ObjectProxy): boolean {
  if (now.length !== children.length) return true;
  for (let i = settings.static ? Math.max(0, now.length - 1) : 0; i < now.length; i++) {
    if (now[i] !== children[i].object) return true;
  }
  return false;
}

function prefetch(proxies: readonly ObjectProxy[], first: number): void {
  let sum = 0;
  for (let i = first; i < Math.min(proxies.length, first + PREFETCH_COUNT); i++) sum += proxies[i].prefetch();
  keepReads(sum);
}

/** Keeps a proxy for each object of a scene, and visits all that are not static in each update. */
export class Traversal {
  root: ObjectProxy | undefined;
  readonly #context: SyncContext;
  readonly #proxies = new Map<Object3D, ObjectProxy>();
  /** Proxies that have lost their parent in this update. One that finds another keeps its geometry. */
  readonly #detached = new Set<ObjectProxy>();
  #layers = 0;
  #overrideMaterial: unknown = null;

  constructor(context: SyncContext) {
    this.#context = context;
  }

  proxyOf(object: Object3D): ObjectProxy | undefined {
    return this.#proxies.get(object);
  }

  update(scene: Scene): void {
    const { mask } = this.#context.camera.layers;
    if (scene.overrideMaterial !== this.#overrideMaterial)
      this.#context.rootSettings = { ...this.#context.rootSettings };
    this.#overrideMaterial = scene.overrideMaterial;
    const root = this.#obtain(scene);
    if (this.root && this.root !== root) this.#detach(this.root);
    this.root = root;
    this.#attach(root, undefined);
    this.#visit(root, mask !== this.#layers);
    this.#layers = mask;
    for (const proxy of this.#detached) this.#remove(proxy);
    this.#detached.clear();
  }

  dispose(): void {
    for (const proxy of this.#proxies.values()) proxy.dispose();
    this.#proxies.clear();
  }

  #obtain(object: Object3D): ObjectProxy {
    return getOrCreate(this.#proxies, object, () => new (proxyClassOf(object))(object as never, this.#context));
  }

  /** `rereadsStatic` says that something above has changed that bears on static objects too. */
  #visit(proxy: ObjectProxy, rereadsStatic: boolean): void {
    let rereads = true;
    try {
      rereads = proxy.update() || rereadsStatic;
    } catch (cause) {
      proxy.fail(cause);
    }
    const isRegrouped = hasOtherChildren(proxy);
    if (isRegrouped) this.#followChildren(proxy);
    const children = rereads || isRegrouped ? proxy.children : proxy.watched;
    for (let i = 0; i < children.length; i++) {
      if (children.length > MANY_CHILDREN && i % PREFETCH_COUNT === 0) prefetch(children, i);
      this.#visit(children[i], rereads);
    }
    if (!rereads && !isRegrouped) return;
    const watchesAll = !proxy.settings.static || proxy instanceof LodProxy;
    proxy.watched = watchesAll ? children : children.filter(({ isWatched }) => isWatched);
  }

  #followChildren(proxy: ObjectProxy): void {
    const { object } = proxy;
    for (const child of proxy.children)
      if (child.parent === proxy && child.object.parent !== object) this.#detach(child);
    proxy.children = object.children.map((child) => this.#obtain(child));
    for (const child of proxy.children) if (child.parent !== proxy) this.#attach(child, proxy);
  }

  #attach(proxy: ObjectProxy, parent: ObjectProxy | undefined): void {
    proxy.parent = parent;
    this.#detached.delete(proxy);
  }

  #detach(proxy: ObjectProxy): void {
    proxy.parent = undefined;
    this.#detached.add(proxy);
  }

  #remove(proxy: ObjectProxy): void {
    for (const child of proxy.children) if (child.parent === proxy) this.#remove(child);
    this.#proxies.delete(proxy.object);
    proxy.dispose();
  }
}
