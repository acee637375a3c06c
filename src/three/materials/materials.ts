import type { Material, Mesh, WebGPURenderer } from 'three/webgpu';
import type { Engine, MaterialHandle } from '../../engine/index.js';
import type { AnyMaterial } from './kinds.js';
import { MaterialProxy, type MaterialVariant, type MaterialWatcher, type SceneSetting } from './material-proxy.js';
import { TextureSources } from './texture-sources.js';
import { NodeTools } from './tsl/node-tools.js';

/** Keeps a proxy for each material that is in use, and checks every one in each update. */
export class Materials {
  readonly textures: TextureSources;
  readonly nodes: NodeTools;
  readonly byHandle = new WeakMap<MaterialHandle, Material>();
  readonly setting: SceneSetting = { season: 1, sky: undefined };
  readonly #proxies = new Map<Material, MaterialProxy>();

  constructor(renderer: WebGPURenderer, engine: Engine) {
    this.textures = new TextureSources(renderer);
    this.nodes = new NodeTools(renderer, engine, this.textures);
  }

  /** Has a mesh watch `materials` in place of the `old` ones, and returns their proxies. */
  watch(watcher: MaterialWatcher, old: readonly MaterialProxy[], materials: readonly AnyMaterial[]): MaterialProxy[] {
    for (const proxy of old) proxy.watchers.delete(watcher);
    const proxies = materials.map((material) => this.#obtain(material));
    for (const proxy of proxies) proxy.watchers.add(watcher);
    return proxies;
  }

  /** Returns the material as `mesh` shows it. Give it back to its proxy's `release`. */
  acquire(material: AnyMaterial, mesh: Mesh): MaterialVariant {
    const variant = this.#obtain(material).acquire(mesh, this.setting);
    this.byHandle.set(variant.handle!, material);
    return variant;
  }

  /** Call it after the scene's meshes are read, so that the disposed textures of those that have left stay disposed. */
  update(): void {
    for (const proxy of this.#proxies.values()) {
      if (proxy.isUsed) proxy.update(this.setting);
      else if (this.#proxies.delete(proxy.material)) proxy.dispose();
    }
  }

  dispose(): void {
    for (const proxy of this.#proxies.values()) proxy.dispose();
    this.nodes.dispose();
  }

  #obtain(material: AnyMaterial): MaterialProxy {
    let proxy = this.#proxies.get(material);
    if (proxy) return proxy;
    this.#proxies.set(material, (proxy = new MaterialProxy(material, this.nodes)));
    proxy.update(this.setting);
    return proxy;
  }
}
