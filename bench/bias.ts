// npm run bench -- bias [--size WxH] VIEW.json ...: the light that each calming or artistic option adds or takes.
import { median } from '../src/util/median.js';
import type { RTGIOptions } from '../src/index.js';
import { loadView } from '../src/node/view.js';
import { openBench } from './arguments.js';
import { mean, Rig, shrink, type LinearImage } from './rig.js';

const VARIANTS: RTGIOptions[] = [
  { fireflyLimit: 1e6 },
  { fireflyLimit: 50 },
  { probeOcclusion: 1 },
  { occlusion: 1 },
  { probeVisibility: 'moments' },
  { diffuseRayLength: 2 },
  { reflectionTailCut: 0.15 },
  { reflectionCompression: 1 / 16 },
];

/** As in the accuracy check, so that a sunlit patch does not hide what happens in the shade. */
const CAP_MEDIANS = 20;

export async function run(args: string[]): Promise<void> {
  const { renderer, names, options, dispose } = await openBench(args, '320x180');
  for (const name of names) {
    const { scene, camera } = await loadView(name, renderer);
    async function render(variant: RTGIOptions): Promise<LinearImage['data']> {
      const rig = await Rig.start(renderer, scene, camera, { ...options, ...variant });
      const image = await rig.settle();
      rig.dispose();
      return shrink(image, 80).data;
    }
    const plain = await render({});
    const cap = CAP_MEDIANS * median(plain);
    const energy = (data: LinearImage['data']): number => mean(data.map((value) => Math.min(value, cap)));
    console.log(name);
    for (const variant of VARIANTS) {
      console.log(
        `  ${JSON.stringify(variant)}: ${(100 * (energy(await render(variant)) / energy(plain) - 1)).toFixed(1)}%`,
      );
    }
  }
  await dispose();
}
