import { sameItems } from '../util/maps.js';
import { bytesPerTexel } from './readback.js';

export type Size = readonly [width: number, height: number];

export const hasSize = ({ width, height }: GPUTexture, size: Size): boolean => width === size[0] && height === size[1];

export function textureBytes(texture: GPUTexture): number {
  const levels = texture.mipLevelCount > 1 ? 4 / 3 : 1;
  return Math.ceil(
    texture.width * texture.height * texture.depthOrArrayLayers * bytesPerTexel(texture.format) * levels,
  );
}

type Shape = readonly (string | number)[];

interface Slot {
  resource: GPUTexture | GPUBuffer;
  /** What it was made as: a request for anything else replaces it. */
  shape: Shape;
  used: boolean;
}

/**
 * Textures and buffers by name, under one rule: a resource keeps its contents while every frame asks for it
 * in the same shape, is zeroed when it is new, and is destroyed when a frame does not ask for it.
 */
export class Resources {
  readonly #device: GPUDevice;
  readonly #slots = new Map<string, Slot>();
  /** Textures that were replaced in this frame, whose passes still read them. */
  readonly #retired: GPUTexture[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  texture(name: string, format: GPUTextureFormat, size: Size, mipLevelCount = 1): GPUTexture {
    return this.#obtain(name, [format, size[0], size[1], mipLevelCount], () => {
      const { STORAGE_BINDING, TEXTURE_BINDING, COPY_SRC, COPY_DST } = GPUTextureUsage;
      const usage = STORAGE_BINDING | TEXTURE_BINDING | COPY_SRC | COPY_DST;
      return this.#device.createTexture({ label: name, format, size: [...size], mipLevelCount, usage });
    });
  }

  /** The texture of that name in whatever shape it has, if there is one. It lasts this frame. */
  existingTexture(name: string): GPUTexture | undefined {
    const slot = this.#slots.get(name);
    if (slot) slot.used = true;
    return slot?.resource as GPUTexture | undefined;
  }

  /** Frees `name` for a new texture. The one that has it lasts until the next sweep. */
  retireTexture(name: string): void {
    this.#retired.push(this.existingTexture(name)!);
    this.#slots.delete(name);
  }

  buffer(name: string, bytes: number): GPUBuffer {
    return this.#obtain(name, [bytes], () => {
      const { STORAGE, UNIFORM, INDIRECT, COPY_SRC, COPY_DST } = GPUBufferUsage;
      const usage = STORAGE | UNIFORM | INDIRECT | COPY_SRC | COPY_DST;
      return this.#device.createBuffer({ label: name, size: bytes, usage });
    });
  }

  /** As `buffer`, but a new size keeps as much of the contents as fits. */
  resizableBuffer(name: string, bytes: number): GPUBuffer {
    const old = this.#slots.get(name)?.resource as GPUBuffer | undefined;
    if (!old || old.size === bytes) return this.buffer(name, bytes);
    this.#slots.delete(name);
    const resized = this.buffer(name, bytes);
    const encoder = this.#device.createCommandEncoder();
    encoder.copyBufferToBuffer(old, 0, resized, 0, Math.min(old.size, bytes));
    this.#device.queue.submit([encoder.finish()]);
    old.destroy();
    return resized;
  }

  get bytes(): number {
    let total = 0;
    for (const { resource } of this.#slots.values())
      total += 'size' in resource ? resource.size : textureBytes(resource);
    return total;
  }

  /** Destroys what was not asked for since the last sweep. */
  sweep(): void {
    for (const texture of this.#retired.splice(0)) texture.destroy();
    this.#slots.forEach((slot, name) => {
      if (!slot.used) {
        slot.resource.destroy();
        this.#slots.delete(name);
      }
      slot.used = false;
    });
  }

  clear(): void {
    for (const { resource } of this.#slots.values()) resource.destroy();
    this.#slots.clear();
    this.sweep();
  }

  #obtain<Kind extends GPUTexture | GPUBuffer>(name: string, shape: Shape, create: () => Kind): Kind {
    let slot = this.#slots.get(name);
    if (!slot || !sameItems(slot.shape, shape)) {
      slot?.resource.destroy();
      this.#slots.set(name, (slot = { resource: create(), shape, used: true }));
    }
    slot.used = true;
    return slot.resource as Kind;
  }
}
