// How much memory a render needs, worked out before it is spent.
import os from 'node:os';
import type { BufferGeometry, Mesh, Scene } from 'three/webgpu';
import type { ImageSize } from '../three/draw-pixels.js';
import { TEXTURE_BUDGET_BYTES } from '../view/gltf/images.js';
import { materialsIn, texturesOf } from '../view/gltf/materials.js';
import { note } from './report.js';

const GIB = 2 ** 30;
/** A render that needs more than this says so. On the CPU, where it would also take hours, it is the default limit. */
const LARGE_RENDER_BYTES = 4 * GIB;
/** By default a render may take this share of the machine's memory, and at least enough for a small scene. */
const DEFAULT_SHARE = 0.5;
const SMALL_RENDER_BYTES = 2 * GIB;

// These are estimates, rounded up. On lavapipe, where the GPU's memory is the process's too, they can be checked
// against the peak of resident memory.
const BASE_BYTES = 0.75 * GIB;
/** three's targets, anti-aliasing, and the picture's copies on its way to the file. */
const PICTURE_BYTES_PER_PIXEL = 140;
/** The G-buffer, the rays and the filters, for each pixel that is lit. */
const LIGHTING_BYTES_PER_PIXEL = 200;
/** A still's floats and their copies on the way to the file, and what a tile takes whatever the size. */
const STILL_BYTES_PER_PIXEL = 70;
const STILL_TILE_BYTES = 0.3 * GIB;
/** The decoded image, its upload, and the texture with its mipmaps. */
const BYTES_PER_TEXEL = 10;
/** The sky, its cube map and its PMREM. */
const BYTES_PER_SKY_TEXEL = 80;
/** The BVH and what builds it. */
const BYTES_PER_TRIANGLE = 200;
/** three keeps four floats of each attribute of each morph target, and so does the GPU. */
const BYTES_PER_MORPHED_ATTRIBUTE = 32;

const gigabytes = (bytes: number): string => `${(bytes / GIB).toFixed(1)} GiB`;

function geometryBytes(scene: Scene): number {
  const geometries = new Set<BufferGeometry>();
  scene.traverseVisible((object) => 'geometry' in object && geometries.add((object as Mesh).geometry));
  let bytes = 0;
  for (const { index, attributes, morphAttributes } of geometries) {
    bytes += (BYTES_PER_TRIANGLE * ((index ?? attributes.position)?.count ?? 0)) / 3;
    for (const { count, itemSize } of Object.values(attributes))
      bytes += 2 * Float32Array.BYTES_PER_ELEMENT * count * itemSize;
    for (const { count } of Object.values(morphAttributes).flat()) bytes += BYTES_PER_MORPHED_ATTRIBUTE * count;
  }
  return bytes;
}

function sceneNeeds(scene: Scene): [string, number][] {
  const textures = [...new Set([...materialsIn(scene)].flatMap(texturesOf))];
  const texels = textures.reduce((sum, { width, height }) => sum + width * height, 0);
  const { width = 0, height = 0 } = scene.environment ?? {};
  return [
    ['the textures', BYTES_PER_TEXEL * texels],
    ['the sky', BYTES_PER_SKY_TEXEL * width * height],
    ['the geometry', geometryBytes(scene)],
  ];
}

export class MemoryBudget {
  readonly #bytes: number;

  /** `gibibytes` is the user's own limit. `software` says that the adapter runs on the CPU. */
  constructor(gibibytes: number | undefined, software: boolean) {
    const installed = Math.min(os.totalmem(), process.constrainedMemory() || Infinity);
    const share = Math.max(DEFAULT_SHARE * installed, Math.min(installed, SMALL_RENDER_BYTES));
    this.#bytes = gibibytes === undefined ? Math.min(share, software ? LARGE_RENDER_BYTES : Infinity) : gibibytes * GIB;
  }

  /** Textures are scaled down to this. Each is held about twice, so they then take half of a small budget. */
  get textureBytes(): number {
    return Math.min(TEXTURE_BUDGET_BYTES, this.#bytes / 4);
  }

  /** Throws if a picture, of which `maxLitPixels` are lit, does not fit; or with `scene`, if both together do not. */
  check({ width, height }: ImageSize, maxLitPixels: number | 'still', scene?: Scene): void {
    const pixels = width * height;
    const picture =
      maxLitPixels === 'still'
        ? STILL_BYTES_PER_PIXEL * pixels + STILL_TILE_BYTES
        : PICTURE_BYTES_PER_PIXEL * pixels + LIGHTING_BYTES_PER_PIXEL * Math.min(pixels, maxLitPixels);
    const needs: [string, number][] = [[`--size ${width}x${height}`, picture], ...(scene ? sceneNeeds(scene) : [])];
    const total = needs.reduce((sum, [, bytes]) => sum + bytes, BASE_BYTES);
    const [name, most] = needs.reduce((a, b) => (b[1] > a[1] ? b : a));
    const need = `the render needs about ${gigabytes(total)} of memory, ${gigabytes(most)} of it for ${name}`;
    if (total > this.#bytes)
      throw new RangeError(`${need}, and the limit is ${gigabytes(this.#bytes)} (--memory raises it)`);
    if (scene && total > LARGE_RENDER_BYTES) note(need);
  }
}
