// A three.js scene, merged and instanced just as the lighting would trace it.
import { Mesh, type Scene, type WebGPURenderer } from 'three/webgpu';
import type { MeshSource } from '../src/bvh/accelerator.js';
import type { View } from '../src/node/view.js';
import { resolveSettings } from '../src/settings.js';
import { SceneSync } from '../src/three/scene-sync.js';
import type { Geometry, GeometrySource } from '../src/world/geometry.js';
import { World } from '../src/world/world.js';

/** A world that keeps its meshes' sources, so that their builds can be timed. */
export class RecordingWorld extends World {
  readonly sources: MeshSource[] = [];

  override addGeometry(source: GeometrySource): Geometry {
    this.sources.push(source);
    return super.addGeometry(source);
  }
}

export function visibleMeshes(scene: Scene): Mesh[] {
  const meshes: Mesh[] = [];
  scene.traverseVisible((object) => {
    if (object instanceof Mesh) meshes.push(object as Mesh);
  });
  return meshes;
}

/** Fills the world from a scene. As for the rival, GPU space is the scene's own. */
export async function fillWorld(
  world: World,
  { scene, camera }: View,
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
