import type { Command } from 'commander';
import path from 'node:path';
import { bakeModel } from '../node/bake.js';
import { naming } from '../view/file-error.js';
import { bakeFileOf, readModels } from '../node/gltf.js';
import { createRenderer } from '../node/renderer.js';
import { filesToBake } from './inputs.js';
import { checkOutputs, writeOutput } from './output.js';
import { note } from './report.js';

interface BakeFlags {
  allowOutside?: boolean;
}

async function bake(file: string, { allowOutside }: BakeFlags): Promise<void> {
  const output = bakeFileOf(file);
  await checkOutputs([output], await filesToBake(file));
  const { renderer, dispose } = await createRenderer({ width: 1, height: 1 });
  const onWarning = (text: string): void => note(`warning: ${text}`);
  const [model] = await readModels([file], renderer, { allowOutside, onWarning, hasEnvironment: false });
  const bytes = await naming(file, () => bakeModel(model, renderer));
  await dispose();
  await writeOutput(output, bytes);
  console.log(`Wrote ${path.resolve(output)}`);
}

export function addBakeCommand(program: Command): void {
  program
    .command('bake')
    .description('write BVHs that are quicker to trace beside a model, as MODEL.rtgi')
    .argument('<model>', 'a .glb or .gltf')
    .option('--allow-outside', 'let the model read files outside its own folder')
    .action(bake);
}
