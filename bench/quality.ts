// npm run bench -- quality [--size WxH] [--options JSON] [VIEW.json | reflections ...]
import { existsSync } from 'node:fs';
import path from 'node:path';
import { openBench } from './arguments.js';
import { diffuseFigures } from './quality-diffuse.js';
import { reflectionFigures } from './quality-reflections.js';
import { describe, holds } from './rig.js';

const USUAL_VIEWS = ['window', 'sponza-nave'].map((name) => `../shared/references/${name}.json`);

export async function run(args: string[]): Promise<void> {
  const { renderer, names, options, dispose } = await openBench(args, '640x360');
  if (names.length === 0) {
    for (const view of USUAL_VIEWS) if (!existsSync(view)) console.log(`${view} is not there, and is left out`);
    names.push(...USUAL_VIEWS.filter((view) => existsSync(view)), 'reflections');
  }
  for (const name of names) {
    console.log(path.basename(name, '.json'));
    for await (const figure of name === 'reflections'
      ? reflectionFigures(renderer, options)
      : diffuseFigures(name, renderer, options)) {
      console.log(`  ${describe(figure)}`);
      if (!holds(figure)) process.exitCode = 1;
    }
  }
  await dispose();
}
