// Runs the real shaders over rays, for the tracer's tests.
import { Vector3, type Matrix4 } from 'three';
import { linkKernels } from '../kernels.js';
import { Graph } from '../../../src/gpu/graph.js';
import { readBuffer } from '../../../src/gpu/readback.js';
import { Words } from '../../../src/gpu/struct.js';
import type { Accelerator, MeshSource, TracedMesh } from '../../../src/bvh/accelerator.js';
import { HIT_DROPPED, HIT_MISS } from '../../../src/bvh/traverse.gen.js';
import type { TestRay } from './geometry.js';

export interface TestInstance {
  source: MeshSource;
  matrix: Matrix4;
  mask?: number;
  testedParts?: number;
}

export interface TestHit {
  /** An index into the scene's instances; -1 for a miss or a dropped ray. */
  instance: number;
  dropped: boolean;
  distance: number;
  barycentrics: [number, number];
  steps: number;
  source: number;
  part: number;
  color: number;
  payload: number[];
  position: Vector3;
  faceNormal: Vector3;
  /** `worldNormal` of (1, 2, 3). */
  normal: Vector3;
  area: number;
  offset: number;
  /** How many rays from the offset position, to both sides, hit the same triangle. */
  selfHits: number;
}

const RESULT_WORDS = 24;

// A candidate is accepted if its index in the source is even.
const SHADER = /* wgsl */ `
import package::bvh::traverse::{
  Hit, HIT_DROPPED, Ray, advanceTrace, beginTrace, candidateHit, commitCandidate, finishTrace, hasCandidate, traceSteps
};
import package::bvh::hit::{hitFrame, hitPayload, hitTriangle, worldNormal};

struct Result {
  found: vec3f, instance: u32, triangle: vec3u, steps: u32, payload: vec4u,
  position: vec3f, area: f32, faceNormal: vec3f, offset: f32, normal: vec3f, selfHits: u32,
}

var<storage, read> rays: array<Ray>;
var<storage, read_write> results: array<Result>;
var<uniform> settings: vec4u;

@compute @workgroup_size(64)
fn traceRays(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= arrayLength(&rays)) { return; }
  var ray = rays[id.x];
  var first: Hit;
  var result: Result;
  for (var i = 0u; i <= settings.y; i++) {
    beginTrace(ray, settings.x != 0u);
    while (advanceTrace()) {
      if (hasCandidate()) { if (hitTriangle(candidateHit()).source % 2u == 0u) { commitCandidate(); } }
    }
    let hit = finishTrace();
    if (i == 0u) {
      first = hit;
      result.found = vec3f(hit.distance, hit.barycentrics);
      result.instance = hit.instance;
      result.steps = traceSteps();
      if (hit.instance >= HIT_DROPPED) { break; }
      let triangle = hitTriangle(hit);
      let at = hitFrame(ray, hit);
      result = Result(
        result.found, hit.instance, vec3u(triangle.source, triangle.part, triangle.color), result.steps,
        hitPayload(hit), at.position, at.area, at.faceNormal, at.offset, worldNormal(hit, vec3f(1.0, 2.0, 3.0)), 0u,
      );
    } else if (hit.instance == first.instance && hit.triangle == first.triangle) {
      result.selfHits++;
    }
    let other = rays[(id.x + i + 1u) % arrayLength(&rays)].direction;
    let direction = normalize(other + 0.3 * sin(vec3f(1.0, 2.0, 3.0) * f32(id.x + i)));
    let side = result.faceNormal * sign(dot(direction, result.faceNormal));
    ray = Ray(result.position + side * result.offset, 3e38, direction, 255u);
  }
  results[id.x] = result;
}`;

const kernels = linkKernels(SHADER);
const slotsOf = new WeakMap<Accelerator, number[]>();

/** Three axes and a translation. */
export const axesOf = ({ elements }: Matrix4) => Float64Array.from(elements.filter((_, i) => i % 4 < 3));

/** Adds the scene's meshes that are not yet in `meshes`, and sets its instances, each with its index as payload. */
export async function loadScene(
  accelerator: Accelerator,
  scene: readonly TestInstance[],
  { origin = new Vector3(), meshes = new Map<MeshSource, TracedMesh>() } = {},
): Promise<Map<MeshSource, TracedMesh>> {
  for (const { source } of scene) if (!meshes.has(source)) meshes.set(source, accelerator.addMesh(source));
  await accelerator.settle();
  if (!slotsOf.has(accelerator)) slotsOf.set(accelerator, []);
  const slots = slotsOf.get(accelerator);
  for (const slot of slots.splice(scene.length)) accelerator.removeInstance(slot);
  scene.forEach(({ source, matrix, mask = 255, testedParts = 0 }, i) => {
    const [mesh, axes] = [meshes.get(source), axesOf(matrix)];
    const style = { mask, testedParts, payload: [i, 0xffffffff, 0x7fc00001, 1] };
    slots[i] ??= accelerator.addInstance(mesh, axes, style);
    accelerator.setInstanceData(slots[i], mesh, style);
    const hasMoved = axes.some((value, k) => !Object.is(value, accelerator.matrices[12 * slots[i] + k]));
    if (hasMoved) accelerator.moveInstance(slots[i], axes);
  });
  accelerator.commit(origin.toArray());
  await accelerator.settle();
  return meshes;
}

/** Traces rays given in GPU space, and `bounces` more from each hit. */
export async function traceRays(
  device: GPUDevice,
  accelerator: Accelerator,
  rays: readonly TestRay[],
  { anyHit = false, bounces = 0 } = {},
): Promise<TestHit[]> {
  const input = new Words(32 * rays.length);
  rays.forEach(({ origin, direction, maxDistance = 3e38, mask = 255 }, i) => {
    input.f32.set([...origin, maxDistance, ...direction], 8 * i);
    input.u32[8 * i + 7] = mask;
  });
  const graph = new Graph(device);
  const results = graph.buffer('results', 4 * RESULT_WORDS * rays.length);
  graph.pass('trace', (await kernels).traceRays, rays.length, {
    ...accelerator.bindings,
    rays: graph.upload('rays', input.u32),
    settings: graph.upload('settings', Uint32Array.of(Number(anyHit), bounces, 0, 0)),
    results,
  });
  graph.submit();
  const bytes = await readBuffer(device, results);
  graph.dispose();
  return rays.map((_, i): TestHit => {
    const f32 = new Float32Array(bytes, 4 * RESULT_WORDS * i, RESULT_WORDS);
    const u32 = new Uint32Array(bytes, 4 * RESULT_WORDS * i, RESULT_WORDS);
    return {
      instance: u32[3] === HIT_MISS || u32[3] === HIT_DROPPED ? -1 : u32[8],
      dropped: u32[3] === HIT_DROPPED,
      distance: f32[0],
      barycentrics: [f32[1], f32[2]],
      source: u32[4],
      part: u32[5],
      color: u32[6],
      steps: u32[7],
      payload: [...u32.subarray(8, 12)],
      position: new Vector3().fromArray(f32, 12),
      area: f32[15],
      faceNormal: new Vector3().fromArray(f32, 16),
      offset: f32[19],
      normal: new Vector3().fromArray(f32, 20),
      selfHits: u32[23],
    };
  });
}
