// A three.js scene, merged and instanced just as the lighting would trace it.
import { Mesh, type Scene, type WebGPURenderer } from 'three/webgpu';
import type { MeshSource, TracedInstance } from '../src/bvh/accelerator.js';
import type { View } from '../src/node/view.js';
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

/**
 * Fills the world's accelerator, and returns its instances. As for the rival, GPU space is the scene's own and
 * no part has an alpha test.
 */
export async function fillWorld(
  world: World,
  { scene, camera }: View,
  renderer: WebGPURenderer,
): Promise<TracedInstance[]> {
  const sync = new SceneSync(renderer, world);
  scene.updateMatrixWorld(true);
  sync.update(scene, camera, true);
  await sync.settle();
  const instances = sync
    .update(scene, camera, true)
    .description.instances.map(({ geometry: { mesh }, world_from_object }): TracedInstance => ({
      mesh,
      world_from_object,
      mask: 1,
      testedParts: 0,
      payload: [0, 0, 0, 0],
    }));
  for (const { mesh } of instances) if (mesh.error) throw mesh.error;
  world.accelerator.setInstances(instances, [0, 0, 0]);
  return instances;
}
