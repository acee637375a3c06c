// The rays of the trace benchmark, in the layout of the shaders' `Ray`.
import { Raycaster, Vector2, Vector3, type Camera } from 'three/webgpu';
import type { Size } from '../src/gpu/resources.js';
import { Words } from '../src/gpu/struct.js';

export const RAY_WORDS = 8;

const UNBOUNDED = 3e38;
const EVERY_MASK = 255;

/** Uniform in [0, 1), the same for the same number. */
function hash(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

/** One ray through the centre of each pixel. */
export function cameraRays(camera: Camera, [width, height]: Size): Words {
  const rays = new Words(4 * RAY_WORDS * width * height);
  const caster = new Raycaster();
  const point = new Vector2();
  camera.updateMatrixWorld();
  for (let i = 0; i < width * height; i++) {
    point.set((2 * ((i % width) + 0.5)) / width - 1, 1 - (2 * (Math.floor(i / width) + 0.5)) / height);
    caster.setFromCamera(point, camera);
    caster.ray.origin.toArray(rays.f32, i * RAY_WORDS);
    caster.ray.direction.toArray(rays.f32, i * RAY_WORDS + 4);
    rays.f32[i * RAY_WORDS + 3] = UNBOUNDED;
    rays.u32[i * RAY_WORDS + 7] = EVERY_MASK;
  }
  return rays;
}

/** One cosine-distributed bounce from each hit that `traceBounces` found. A ray that missed is kept as it is. */
export function diffuseRays(incoming: Words, bounces: Float32Array): Words {
  const rays = new Words(incoming.u32.byteLength);
  const [normal, direction] = [new Vector3(), new Vector3()];
  rays.u32.set(incoming.u32);
  for (let at = 0; at < bounces.length; at += RAY_WORDS) {
    if (normal.fromArray(bounces, at + 4).lengthSq() === 0) continue;
    // A uniform point on the unit sphere that touches the surface is cosine-distributed as seen from there.
    direction.setFromSphericalCoords(1, Math.acos(2 * hash(at + 1) - 1), 2 * Math.PI * hash(at + 2));
    direction.add(normal).normalize();
    direction.toArray(rays.f32, at + 4);
    rays.f32.set(bounces.subarray(at, at + 3), at);
  }
  return rays;
}

export function meanSteps(bounces: Float32Array): number {
  let steps = 0;
  for (let at = 3; at < bounces.length; at += RAY_WORDS) steps += bounces[at];
  return (steps * RAY_WORDS) / bounces.length;
}
