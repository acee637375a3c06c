// npm run bench -- world [instances] [streaming] [skinned] [showcase] [lights]
// npm run bench -- world gains [VIEW.json]
// npm run bench -- world alpha VIEW.json
import { openBench } from './arguments.js';
import { describe, type Figure } from './rig.js';
import { measureSkinned } from './world-skinned.js';
import { reportGains } from './world-gains.js';
import { measureInstances, measureStreaming } from './world-instances.js';
import { measureAlphaMethods, measureLights, measureShowcase } from './world-lighting.js';

export async function run(args: string[]): Promise<void> {
  const bench = await openBench(args, '1920x1080');
  const { renderer, software, names, dispose } = bench;
  const parts: Record<string, () => Promise<Figure[]>> = {
    instances: () => measureInstances(renderer),
    streaming: () => measureStreaming(renderer),
    skinned: () => measureSkinned(renderer, software),
    showcase: () => measureShowcase(renderer),
    lights: () => measureLights(renderer),
  };
  const print = (figures: Figure[]): void => figures.forEach((figure) => console.log(describe(figure)));
  if (names[0] === 'gains') {
    await reportGains(bench, names[1]);
  } else if (names[0] === 'alpha') {
    if (names.length !== 2) throw new Error('usage: npm run bench -- world alpha VIEW.json');
    print(await measureAlphaMethods(renderer, names[1]));
  } else {
    const unknown = names.find((name) => !Object.hasOwn(parts, name));
    if (unknown) throw new Error(`There is no part "${unknown}": choose from ${Object.keys(parts).join(', ')}`);
    for (const name of names.length > 0 ? names : Object.keys(parts)) print(await parts[name]());
  }
  await dispose();
}
