import { PerspectiveCamera, Scene, Vector3 } from 'three/webgpu';
import { makeFigures } from './figures.js';
import { makeFlames } from './flames.js';
import { makeForest } from './forest.js';
import { makeLake, makeTerrain, SQUARE_HEIGHT } from './land.js';
import { SKY_RADIUS } from './sky.js';
import { makeVillage } from './village.js';
import { makeWeather } from './weather.js';

export interface ShowcaseState {
  /** Moves the figures, the fires, the water and the clouds. */
  seconds: number;
  /** The time of day, from 0 to 24. */
  hour: number;
  /** From 0, clear, to 1, overcast. */
  cloudiness: number;
  /** Round the year from 0 to 1: spring is 0, summer 0.25, autumn 0.5 and winter 0.75. */
  season: number;
}

export interface Showcase {
  scene: Scene;
  camera: PerspectiveCamera;
  /** What the camera looks at. */
  target: Vector3;
  /** The height to walk at, in metres. */
  groundHeight: (x: number, z: number) => number;
  /** Changes any of the state. The scene is a function of the state alone. */
  update: (changes?: Partial<ShowcaseState>) => void;
}

export const SHOWCASE_DEFAULTS: Readonly<ShowcaseState> = { seconds: 0, hour: 15.8, cloudiness: 0.3, season: 0.33 };

/** A village on a lake among wooded mountains, 4 km square and in metres, to be shown at an exposure of 1. */
export function createShowcase(): Showcase {
  const terrain = makeTerrain();
  const village = makeVillage();
  const { lake, ripple } = makeLake();
  const { forest, dress } = makeForest();
  const { figures, walk } = makeFigures();
  const { flames, burn } = makeFlames(village);
  const { weather, fog, pass } = makeWeather();
  const scene = Object.assign(new Scene(), { fog }).add(terrain, lake, forest, village.group, figures, flames, weather);

  const camera = new PerspectiveCamera(47, 16 / 9, 0.3, 1.6 * SKY_RADIUS);
  const target = new Vector3(1, 7.6, -6);
  camera.position.set(-6, 4.2, 46);
  camera.lookAt(target);

  const state = { ...SHOWCASE_DEFAULTS };
  function update(changes: Partial<ShowcaseState> = {}): void {
    const {
      seconds = state.seconds,
      hour = state.hour,
      cloudiness = state.cloudiness,
      season = state.season,
    } = changes;
    Object.assign(state, { seconds, hour, cloudiness, season });
    burn(seconds, pass(seconds, hour, cloudiness));
    dress(season);
    ripple(seconds);
    walk(seconds);
    terrain.update(camera);
  }
  update();
  const groundHeight = (x: number, z: number): number => Math.max(SQUARE_HEIGHT, terrain.heightAt(x, z) || 0);
  return { scene, camera, target, groundHeight, update };
}
