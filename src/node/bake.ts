import { PerspectiveCamera, Scene, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { keyOf } from '../bvh/bake/fingerprint.js';
import { encodeBake, type Bake } from '../bvh/bake/format.js';
import { buildQualityTree } from '../bvh/bake/quality-bvh.js';
import { getOrCreate } from '../util/maps.js';
import { letsLightThrough } from '../materials/description.js';
import { fingerprintOf } from '../three/sync/geometry/bakes.js';
import type { Geometry } from '../world/geometry.js';
import { fillWorld, RecordingWorld } from './recording-world.js';
import { deviceOf } from './renderer.js';

function finish<Result>(work: Generator<void, Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** A ray could meet a cut triangle once in each leaf, and so would test or tint it twice. */
function seeThroughParts(world: RecordingWorld): Map<Geometry, Set<number>> {
  const parts = new Map<Geometry, Set<number>>();
  for (const { geometry, materials } of world.instances.all) {
    for (const [part, material] of materials.entries()) {
      if (letsLightThrough(material)) getOrCreate(parts, geometry, () => new Set()).add(part);
    }
  }
  return parts;
}

/** The file of a model's quality trees. Meshes that deform have none: theirs are refitted. */
export async function bakeModel(model: Object3D, renderer: WebGPURenderer): Promise<Uint8Array> {
  const world = new RecordingWorld(deviceOf(renderer));
  try {
    await fillWorld(world, { scene: new Scene().add(model), camera: new PerspectiveCamera() }, renderer);
    const whole = seeThroughParts(world);
    const bake: Bake = { model: fingerprintOf(model), meshes: new Map() };
    for (const [geometry, { positions, parts }] of world.sources) {
      if (geometry.isPosed) continue;
      const tree = buildQualityTree(positions, (triangle) => !whole.get(geometry)?.has(parts[triangle]));
      if (tree) bake.meshes.set(finish(keyOf(positions)), { triangleCount: parts.length, tree });
    }
    return encodeBake(bake);
  } finally {
    world.dispose();
  }
}
