// Posing and refitting skinned figures.
import type { WebGPURenderer } from 'three/webgpu';
import { median } from '../src/util/median.js';
import { deviceOf } from '../src/node/renderer.js';
import type { Figure } from './rig.js';
import { crowd } from './world-scenes.js';
import { WorldStage } from './world-stage.js';

export async function measureSkinned(renderer: WebGPURenderer, software: boolean): Promise<Figure[]> {
  if (!deviceOf(renderer).features.has('timestamp-query')) throw new Error('The device has no timestamp queries');
  const figures = crowd(50);
  const stage = new WorldStage(renderer, [figures.object], { timing: true });
  await stage.load();
  const [cpu, gpu]: number[][] = [[], []];
  const frames = software ? 20 : 600;
  for (let frame = 0; frame < frames; frame++) {
    figures.animate(frame);
    cpu.push(await stage.frame(figures.object));
    gpu.push((await stage.world.times()).reduce((sum, { ms }) => sum + ms, 0));
  }
  const passes = await stage.world.times();
  console.log(`figures: ${passes.map(({ name, ms }) => `${name} ${ms.toFixed(3)} ms`).join(', ')}`);
  stage.dispose();
  return [
    {
      name: '50 figures of 5,000 triangles: pose and refit',
      value: median(gpu.slice(frames / 2)),
      atMost: 0.5,
      unit: ' ms',
    },
    { name: '50 figures: main thread', value: median(cpu.slice(frames / 2)), atMost: 2, unit: ' ms' },
  ];
}
