import type { Light, WebGPURenderer } from 'three/webgpu';
import type { LightHandle } from '../../../engine/index.js';
import { poolTester } from '../../internals/lights-node.js';
import type { LightProxy } from './light-proxy.js';

/** What the proxies of a scene's lights share. */
export class SceneLights {
  /** The proxies of the lights that are drawn. */
  readonly byHandle = new Map<LightHandle, LightProxy>();
  /** Tells whether the application's lighting shades a light in a pool, where none can have a shadow of its own. */
  readonly isPooled: (light: Light) => boolean;

  constructor(renderer: WebGPURenderer) {
    this.isPooled = poolTester(renderer.lighting);
  }

  get suns(): Light[] {
    return [...this.byHandle.values()].flatMap(({ kind, object }) => (kind === 'directional' ? [object] : []));
  }
}
