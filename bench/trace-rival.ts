// three-mesh-bvh's closest-hit kernel, on the same rays as ours.
import { MeshBVH, SAH } from 'three-mesh-bvh';
import { BVHComputeData, rayIntersectionResultStruct, rayStruct, wgslTagFn } from 'three-mesh-bvh/webgpu';
import { globalId, storage } from 'three/tsl';
import { GPUTimer, StorageBufferAttribute, Mesh, type Node, type Scene, type WebGPURenderer } from 'three/webgpu';
import type { Size } from '../src/gpu/resources.js';
import type { Words } from '../src/gpu/struct.js';

/** A kernel that is ready to trace one set of rays. */
export interface Contender {
  /** Traces the rays `leadIn` times and once more with no pause, and returns that last GPU time in milliseconds. */
  time(leadIn: number): Promise<number>;
  /** Each ray's hit distance; negative for a miss. */
  distances(): Promise<Float32Array>;
}

export interface RivalScene {
  data: BVHComputeData;
  /** Of the meshes' SAH trees, on this thread. */
  buildMs: number;
}

export async function buildRival(scene: Scene): Promise<RivalScene> {
  const meshes: Mesh[] = [];
  scene.traverseVisible((object) => {
    if (object instanceof Mesh) meshes.push(object as Mesh);
  });
  const start = performance.now();
  for (const { geometry } of meshes) geometry.boundsTree ??= new MeshBVH(geometry, { strategy: SAH });
  const buildMs = performance.now() - start;
  const data = new BVHComputeData(meshes);
  await data.update();
  return { data, buildMs };
}

export function rivalContender(renderer: WebGPURenderer, { data }: RivalScene, rays: Words, size: Size): Contender {
  const [width, height] = size;
  const output = new StorageBufferAttribute(width * height, 1);
  const input = storage(new StorageBufferAttribute(rays.f32, 4), 'vec4').toReadOnly().setName('rays');
  const distances = storage(output, 'float').setName('distances');
  const kernel = wgslTagFn`
    fn traceDistances(id: vec3u) -> void {
      if (id.x >= ${width}u || id.y >= ${height}u) { return; }
      let index = id.y * ${width}u + id.x;
      var ray: ${rayStruct};
      ray.origin = ${input}[2u * index].xyz;
      ray.direction = ${input}[2u * index + 1u].xyz;
      var hit: ${rayIntersectionResultStruct};
      ${data.fns.raycastFirstHit}(ray, &hit);
      ${distances}[index] = select(-1.0, hit.dist, hit.didHit);
    }` as (parameters: { id: Node }) => Node;
  const pass = kernel({ id: globalId }).computeKernel([8, 8, 1]);
  const dispatch = (): void => void renderer.compute(pass, [Math.ceil(width / 8), Math.ceil(height / 8), 1]);
  const timer = new GPUTimer(renderer);
  return {
    async time(leadIn: number): Promise<number> {
      for (let i = 0; i < leadIn; i++) dispatch();
      timer.begin();
      dispatch();
      const timing = timer.end();
      // three reads its timers back when a frame ends.
      renderer.updateFrame();
      return (await timing)!.delta;
    },
    distances: async (): Promise<Float32Array> => new Float32Array(await renderer.getArrayBufferAsync(output)),
  };
}
