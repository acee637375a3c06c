import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { Kernel } from './kernel.js';

const SOURCES = new URL('../', import.meta.url);
const DEFAULT_LIMITS = { textures: 16, storageTextures: 4, storageBuffers: 8, uniforms: 12 };

function kindOf({ texture, storageTexture, buffer }: Partial<GPUBindGroupLayoutEntry>): string {
  if (buffer) return (buffer.type ?? 'uniform') === 'uniform' ? 'uniforms' : 'storageBuffers';
  return texture ? 'textures' : storageTexture ? 'storageTextures' : 'samplers';
}

test("no kernel has more bindings than WebGPU's default limits allow", async () => {
  const files = readdirSync(SOURCES, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.gen.ts'));
  const modules = await Promise.all(files.map((file) => import(new URL(file, SOURCES).href)));
  const kernels = modules.flatMap((module) => Object.values<Kernel>(module)).filter((value) => value?.entry);
  expect(kernels.map(({ entry }) => entry)).toContain('traceStill');
  for (const { entry, bindings } of kernels) {
    const kinds = Object.values(bindings).map(kindOf);
    for (const [kind, limit] of Object.entries(DEFAULT_LIMITS))
      expect.soft(kinds.filter((each) => each === kind).length, `${kind} of ${entry}`).toBeLessThanOrEqual(limit);
  }
});
