import type { Light, WebGPURenderer } from 'three/webgpu';
import type { Engine, LightHandle } from '../../../engine/index.js';
import { poolTester } from '../../internals/lights-node.js';
import { Bulbs } from './bulbs.js';
import type { LightProxy } from './light-proxy.js';

/** What the proxies of a scene's lights share. */
export class SceneLights {
  readonly bulbs = new Bulbs();
  /** The proxies of the lights that are drawn. */
  readonly byHandle = new Map<LightHandle, LightProxy>();
  /** Tells whether the application's lighting shades a light in a pool, where none can have a shadow of its own. */
  readonly isPooled: (light: Light) => boolean;
  readonly #engine: Engine;

  constructor(renderer: WebGPURenderer, engine: Engine) {
    this.isPooled = poolTester(renderer.lighting);
    this.#engine = engine;
  }

  get hasSun(): boolean {
    return [...this.byHandle.values()].some(({ kind }) => kind === 'directional');
  }

  /** Once the meshes are read, gives each light the clearance of the bulb that holds it. */
  update(): void {
    if (!this.#hasLocalLight() || !this.bulbs.update(this.#engine.sceneSize)) return;
    for (const proxy of this.byHandle.values()) proxy.followBulbs();
  }

  #hasLocalLight(): boolean {
    for (const { kind } of this.byHandle.values()) if (kind === 'point' || kind === 'spot') return true;
    return false;
  }
}
