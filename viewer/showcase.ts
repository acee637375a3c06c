import { createShowcase, SHOWCASE_DEFAULTS } from '../src/demo/showcase/showcase.js';
import { disposeAll, WEATHERS, type Content } from './content.js';

/** In metres. The camera goes no lower. */
const CLEARANCE = 0.6;

export function showcaseContent(): Content {
  const { scene, camera, target, groundHeight, update } = createShowcase();
  let seconds = 0;
  return {
    name: 'A village by a lake',
    scene,
    camera,
    target,
    groundHeight,
    exposure: 1,
    clips: ['village life'],
    conditions: {
      source: 'daylight',
      hours: SHOWCASE_DEFAULTS.hour,
      weather: 'fair',
      season: SHOWCASE_DEFAULTS.season,
    },
    setConditions({ hours, weather, season }): number {
      update({ hour: hours, cloudiness: WEATHERS[weather], season });
      return 0;
    },
    play: () => void (seconds = 0),
    advance: (step) => update({ seconds: (seconds += step) }),
    fitCamera(aspect): void {
      const { position } = camera;
      position.y = Math.max(position.y, groundHeight(position.x, position.z) + CLEARANCE);
      camera.aspect = aspect;
      camera.updateProjectionMatrix();
      update();
    },
    dispose: () => disposeAll(scene),
  };
}
