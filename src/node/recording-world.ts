// A three.js scene, merged and instanced just as the lighting would trace it.
import type { WebGPURenderer } from 'three/webgpu';
import { resolveSettings } from '../engine/settings.js';
import { SceneSync } from '../three/sync/scene-sync.js';
import type { Geometry, GeometrySource } from '../world/geometry.js';
import { World } from '../world/world.js';
import type { View } from './view.js';

/** A world that keeps what each of its geometries was made from. */
export class RecordingWorld extends World {
  readonly sources = new Map<Geometry, GeometrySource>();

  override addGeometry(source: GeometrySource): Geometry {
    const geometry = super.addGeometry(source);
    this.sources.set(geometry, source);
    return geometry;
  }
}

/** Fills the world from a scene, and throws if some of it cannot be traced. GPU space is the scene's own. */
export async function fillWorld(
  world: World,
  { scene, camera }: Pick<View, 'scene' | 'camera'>,
  renderer: WebGPURenderer,
  options?: { merges: boolean },
): Promise<void> {
  const sync = new SceneSync(renderer, world, options);
  const eye = { position: [0, 0, 0] as const, near: Infinity };
  scene.updateMatrixWorld(true);
  world.warn = (fault): never => {
    throw fault;
  };
  do {
    await sync.settle();
    world.update(sync.update(scene, camera, true).description, eye, resolveSettings({}));
  } while (sync.pending);
}
