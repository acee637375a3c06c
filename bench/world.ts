// npm run bench -- world [instances] [streaming] [figures] [gains VIEW.json]
import { openBench } from './arguments.js';
import { describe, type Figure } from './rig.js';
import { measureFigures } from './world-figures.js';
import { measureInstances, measureStreaming } from './world-instances.js';

export async function run(args: string[]): Promise<void> {
  const { renderer, software, names, dispose } = await openBench(args, '1920x1080');
  const parts: Record<string, () => Promise<Figure[]>> = {
    instances: () => measureInstances(renderer),
    streaming: () => measureStreaming(renderer),
    figures: () => measureFigures(renderer, software),
  };
  const unknown = names.find((name) => !Object.hasOwn(parts, name));
  if (unknown) throw new Error(`There is no part "${unknown}": choose from ${Object.keys(parts).join(', ')}`);
  for (const name of names.length > 0 ? names : Object.keys(parts)) {
    for (const figure of await parts[name]()) console.log(describe(figure));
  }
  await dispose();
}
