import { createShowcase, SHOWCASE_DEFAULTS } from '../demo/showcase/showcase.js';
import { disposeAll, type Content } from './content.js';

/** The camera stays this many metres above the ground. */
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
    hasSeasons: true,
    clips: ['village life'],
    conditions: {
      source: 'daylight',
      hour: SHOWCASE_DEFAULTS.hour,
      cloudiness: SHOWCASE_DEFAULTS.cloudiness,
      season: SHOWCASE_DEFAULTS.season,
    },
    setConditions({ hour, cloudiness, season }): number {
      update({ hour, cloudiness, season });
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
