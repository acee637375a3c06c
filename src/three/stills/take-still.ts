// The entry of the code for stills, which a page downloads only when it first asks for one.
import type { Scene, WebGPURenderer } from 'three/webgpu';
import type { Settings } from '../../engine/index.js';
import type { WarningListener } from '../../util/warnings.js';
import type { ViewCamera } from '../raster/antialiasing.js';
import type { StillPlan } from './options.js';
import { StillRenderer } from './still-renderer.js';
import { Still, type StillLook } from './still.js';

export { planStill } from './options.js';
export { refiningStills } from './refining-stills.js';
export { StillRenderer };

export interface StillSubject {
  renderer: WebGPURenderer;
  scene: Scene;
  view: ViewCamera;
  settings: Settings;
  look: StillLook;
  onWarning: WarningListener;
}

export async function takeStill(subject: StillSubject, plan: StillPlan): Promise<Still> {
  const { renderer, scene, view, settings, look, onWarning } = subject;
  const stills = new StillRenderer(renderer, scene, onWarning);
  try {
    return new Still(await stills.render(view, plan, settings), renderer, look);
  } finally {
    stills.dispose();
  }
}
