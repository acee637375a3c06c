import type { LOD, Object3D, Scene } from 'three/webgpu';
import { DirtyCheck } from '../../util/dirty-check.js';
import { getOrCreate } from '../../util/maps.js';
import type { CloudShadow } from '../objects/cloud-shadow.js';
import type { Sectors } from '../objects/sectors.js';
import type { SyncContext } from './context.js';
import { LightProxy } from './lights/light-proxy.js';
import { BatchedMeshProxy } from './meshes/batched-mesh-proxy.js';
import { InstancedMeshProxy } from './meshes/instanced-mesh-proxy.js';
import { PlainMeshProxy } from './meshes/plain-mesh-proxy.js';
import { TerrainProxy } from './meshes/terrain-proxy.js';
import { ObjectProxy } from './object-proxy.js';
import { listParticles } from './particles/kind.js';

/** The proxy of an object that has no handle of its own, but something to do in each update. */
class ActiveProxy extends ObjectProxy {
  protected override isAlwaysWatched = true;

  protected override follow(): void {
    const { object, isDrawn, context } = this;
    // three picks a level only as it draws, and until then all of them are visible.
    if ('isLOD' in object) return (object as LOD).autoUpdate ? (object as LOD).update(context.camera) : undefined;
    if (isDrawn && 'isSectors' in object) (object as Sectors).update(context.camera);
    if (isDrawn && 'isCloudShadow' in object) context.contents.clouds.push(object as CloudShadow);
    listParticles(this, context.contents.particles);
  }
}

function proxyClassOf(object: Object3D): new (object: never, context: SyncContext) => ObjectProxy {
  if ('isTerrain' in object) return TerrainProxy;
  if ('isBatchedMesh' in object) return BatchedMeshProxy;
  if ('isInstancedMesh' in object) return InstancedMeshProxy;
  if ('isMesh' in object) return PlainMeshProxy;
  if ('isLight' in object) return LightProxy;
  const isActive = 'isSprite' in object || 'isPoints' in object || 'isCloudShadow' in object || 'isLOD' in object;
  return isActive || 'isSectors' in object ? ActiveProxy : ObjectProxy;
}

/** Children are only ever added at the end, so their number and the last one tell of a change to a static list. */
function hasOtherChildren({ object: { children: now }, children, settings }: ObjectProxy): boolean {
  if (now.length !== children.length) return true;
  for (let i = settings.static ? Math.max(0, now.length - 1) : 0; i < now.length; i++) {
    if (now[i] !== children[i].object) return true;
  }
  return false;
}

/** Keeps a proxy for each object of a scene, and visits all that are not static in each update. */
export class Traversal {
  readonly #context: SyncContext;
  /** Proxies that have lost their parent in this update. One that finds another keeps its geometry. */
  readonly #detached = new Set<ObjectProxy>();
  /** What bears on every object. */
  readonly #check = new DirtyCheck();
  #root: ObjectProxy | undefined;
  /** How many more objects the update may meet. Below 0, it has left some out. */
  #room = 0;

  constructor(context: SyncContext) {
    this.#context = context;
  }

  /** Returns false if there were more than `mostNew` new objects. It then leaves the others for the next call. */
  update(scene: Scene, mostNew: number): boolean {
    const [context, resumes] = [this.#context, this.#room < 0];
    this.#room = mostNew;
    if (this.#check.add(context.camera.layers.mask).add(scene.overrideMaterial).changed())
      context.rootSettings = { ...context.rootSettings };
    if (this.#root && this.#root.object !== scene) this.#detach(this.#root);
    this.#root = this.#attach(scene, undefined);
    this.#visit([this.#root], resumes, true);
    if (this.#room < 0) return false;
    for (const proxy of this.#detached) this.#remove(proxy);
    this.#detached.clear();
    return true;
  }

  /** `rereadsStatic` says that something above has changed that bears on static objects too. */
  #visit(proxies: readonly ObjectProxy[], rereadsStatic: boolean, mayInheritChange: boolean): void {
    for (let i = 0; i < proxies.length; i++) {
      const proxy = proxies[i];
      // Only an active proxy adds children as it updates. Asking first lets the waits for memory overlap.
      const isLeaf = proxy.children.length + proxy.object.children.length === 0 && proxy.constructor !== ActiveProxy;
      let rereads = true;
      try {
        rereads = proxy.update(mayInheritChange) || rereadsStatic;
      } catch (cause) {
        proxy.fail(cause);
      }
      if (!isLeaf) this.#visitChildren(proxy, rereads);
    }
  }

  #visitChildren(proxy: ObjectProxy, rereads: boolean): void {
    const isRegrouped = hasOtherChildren(proxy);
    if (isRegrouped) this.#followChildren(proxy);
    const children = rereads || isRegrouped ? proxy.children : proxy.watched;
    this.#visit(children, rereads, rereads || isRegrouped);
    if (!rereads && !isRegrouped) return;
    const watchesAll = !proxy.settings.static || 'isLOD' in proxy.object;
    proxy.watched = watchesAll ? children : children.filter(({ isWatched }) => isWatched);
  }

  #followChildren(proxy: ObjectProxy): void {
    const { object } = proxy;
    for (const child of proxy.children)
      if (child.parent === proxy && child.object.parent !== object) this.#detach(child);
    const met = object.children.filter((child) => this.#context.proxies.has(child) || --this.#room >= 0);
    proxy.children = met.map((child) => this.#attach(child, proxy));
  }

  #attach(object: Object3D, parent: ObjectProxy | undefined): ObjectProxy {
    const context = this.#context;
    const proxy = getOrCreate(context.proxies, object, () => new (proxyClassOf(object))(object as never, context));
    if (!proxy.parent) this.#detached.delete(proxy);
    proxy.parent = parent;
    return proxy;
  }

  #detach(proxy: ObjectProxy): void {
    proxy.parent = undefined;
    this.#detached.add(proxy);
  }

  #remove(proxy: ObjectProxy): void {
    for (const child of proxy.children) if (child.parent === proxy) this.#remove(child);
    this.#context.proxies.delete(proxy.object);
    proxy.dispose();
  }
}
