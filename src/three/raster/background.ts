import { Color, type Scene, type WebGPURenderer } from 'three/webgpu';
import type { Background } from '../../engine/index.js';

const clearColor = new Color();

/** The one colour that three fills the picture with, if it does. For any other background, rays see the sky. */
export function backgroundOf(renderer: WebGPURenderer, scene: Scene): Background | undefined {
  if (scene.backgroundNode) return undefined;
  if (scene.background)
    return scene.background instanceof Color ? { color: rgb(scene.background, 1), alpha: 1 } : undefined;
  const alpha = renderer.getClearAlpha();
  return { color: rgb(renderer.getClearColor(clearColor as never), alpha), alpha };
}

const rgb = ({ r, g, b }: Color, scale: number): Background['color'] => [r * scale, g * scale, b * scale];
