import { shiftBlocks } from '../bvh/tlas/shift.gen.js';
import { compileAll, pipelineFor } from '../gpu/pipelines.js';
import { constantsFor } from '../gpu/scene-constants.js';
import { averageTexture, bakeTile, shrinkTile } from '../materials/bake.gen.js';
import { copyLightMap } from './lights/light-map-copy.gen.js';
import { ANY_MATERIAL } from './materials/opacities.js';
import { measureOpacities } from './opacities.gen.js';
import { pickBrightSky, resampleSky, shrinkSky, sumSky } from './sky/sky-split.gen.js';

/** Compiles the small kernels that follow edits to the world, none of which can be put off. */
export function compileWorldKernels(device: GPUDevice): Promise<void> {
  const sky = [resampleSky, sumSky, pickBrightSky, shrinkSky];
  const plain = [bakeTile, shrinkTile, ...sky, copyLightMap, shiftBlocks];
  return compileAll([
    ...[false, true].map((IS_SUMMED) => pipelineFor(device, averageTexture, { IS_SUMMED })),
    ...plain.map((kernel) => pipelineFor(device, kernel)),
    pipelineFor(device, measureOpacities, constantsFor(measureOpacities, ANY_MATERIAL)),
  ]);
}
