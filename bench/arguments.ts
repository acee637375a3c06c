import { parseArgs } from 'node:util';
import type { RTGIOptions } from '../src/index.js';
import { createRenderer, type HeadlessRenderer } from '../src/node/renderer.js';

export interface Bench extends HeadlessRenderer {
  names: string[];
  options: RTGIOptions;
}

/** Reads `[--size WxH] [--options JSON] [NAME ...]` and makes the renderer. The CPU's default size is its own. */
export async function openBench(args: string[], gpuSize: string, cpuSize = '160x90'): Promise<Bench> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { size: { type: 'string' }, options: { type: 'string' } },
  });
  const host = await createRenderer({ width: 1, height: 1 });
  const [width, height] = (values.size ?? (host.software ? cpuSize : gpuSize)).split('x').map(Number);
  host.renderer.setSize(width, height);
  console.log(`${host.adapter}, ${width}x${height}`);
  return { ...host, names: positionals, options: JSON.parse(values.options ?? '{}') as RTGIOptions };
}
