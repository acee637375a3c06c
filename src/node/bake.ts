import { PerspectiveCamera, Scene, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { keyOf } from '../bvh/bake/fingerprint.js';
import { encodeBake, type Bake } from '../bvh/bake/format.js';
import { buildQualityBlas } from '../bvh/bake/quality-bvh.js';
import { getOrCreate } from '../util/maps.js';
import { letsLightThrough } from '../materials/description.js';
import { fingerprintOf } from '../three/sync/geometry/bakes.js';
import type { Geometry } from '../world/geometry.js';
import { RecordingEngine } from './recording-engine.js';
import { deviceOf } from './renderer.js';

function finish<Result>(work: Generator<void, Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** A ray could meet a cut triangle once in each leaf, and so would test or tint it twice. */
function seeThroughParts({ world }: RecordingEngine): Map<Geometry, Set<number>> {
  const parts = new Map<Geometry, Set<number>>();
  for (const {
    description: { geometry, materials },
  } of world.instances.all) {
    for (const [part, material] of materials.entries()) {
      if (!material || letsLightThrough(material.description)) getOrCreate(parts, geometry, () => new Set()).add(part);
    }
  }
  return parts;
}

/** The file of a model's high-quality BLASes. Meshes that deform have none: theirs are refitted. */
export async function bakeModel(model: Object3D, renderer: WebGPURenderer): Promise<Uint8Array> {
  const engine = new RecordingEngine(deviceOf(renderer));
  try {
    await engine.load({ scene: new Scene().add(model), camera: new PerspectiveCamera() }, renderer);
    const whole = seeThroughParts(engine);
    const bake: Bake = { model: fingerprintOf(model), meshes: new Map() };
    for (const [geometry, { positions, parts }] of engine.sources) {
      if (geometry.isDeformable) continue;
      const bvh = buildQualityBlas(positions, (triangle) => !whole.get(geometry)?.has(parts[triangle]));
      if (bvh) bake.meshes.set(finish(keyOf(positions)), { triangleCount: parts.length, bvh });
    }
    return encodeBake(bake);
  } finally {
    engine.dispose();
  }
}
