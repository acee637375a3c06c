import { InvalidArgumentError, type Command } from 'commander';
import { fileURLToPath } from 'node:url';
import { gatherContent } from './view-content.js';
import { serveViewer } from './view-server.js';

interface ViewFlags {
  port?: number;
  env?: string;
  allowOutside?: boolean;
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('Expected a number from 0 to 65535.');
  return Number(text);
}

async function view(input: string | undefined, flags: ViewFlags): Promise<void> {
  const content = await gatherContent(input, flags);
  const url = await serveViewer(fileURLToPath(new URL('../viewer', import.meta.url)), content, flags.port ?? 0);
  console.log(`The viewer is at ${url}\nOpen that in a browser with WebGPU. Ctrl+C stops it.`);
}

export function addViewCommand(program: Command): void {
  program
    .command('view')
    .description('serve the viewer to this machine, with a model, a view file or the showcase')
    .argument('[input]', 'a .glb, .gltf or view .json; the showcase if there is none')
    .option('--port <n>', 'on 127.0.0.1 (default: any that is free)', port)
    .option('--env <file>', 'an equirectangular .hdr or .exr as the sky')
    .option('--allow-outside', 'let a model read files outside its own folder')
    .action(view);
}
