import { NodeMaterial, QuadMesh, RenderTarget, UnsignedByteType } from 'three/webgpu';
import type { Node, TextureDataType, TypedArray, WebGPURenderer } from 'three/webgpu';

export interface ImageSize {
  width: number;
  height: number;
}

/** Runs a fragment node once for each pixel of an image, and reads back its RGBA values, top row first. */
export async function drawPixels(
  renderer: WebGPURenderer,
  fragmentNode: Node,
  { width, height }: ImageSize,
  type: TextureDataType = UnsignedByteType,
): Promise<TypedArray> {
  const target = new RenderTarget(width, height, { type, depthBuffer: false });
  const material = Object.assign(new NodeMaterial(), { fragmentNode });
  const previous = renderer.getRenderTarget();
  try {
    renderer.setRenderTarget(target);
    new QuadMesh(material).render(renderer);
    renderer.setRenderTarget(previous);
    return await renderer.readRenderTargetPixelsAsync(target, 0, 0, width, height);
  } finally {
    material.dispose();
    target.dispose();
  }
}
