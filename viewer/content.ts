// What the viewer shows.
import type { DataTexture, Material, Mesh, Object3D, Scene, Texture, Vector3 } from 'three/webgpu';
import type { ViewCamera } from '../src/node/framing.js';
import type { ViewFile } from '../src/node/view-file.js';

export const WEATHERS = { clear: 0, fair: 0.3, cloudy: 0.6, overcast: 0.95 };

/** `'own'` is what the model, or its view file, came with. */
export type Source = 'own' | 'daylight' | 'HDR';

export interface Conditions {
  source: Source;
  hours: number;
  weather: keyof typeof WEATHERS;
  /** From 0 to 1, spring to spring. */
  season: number;
  floor: boolean;
  environment: DataTexture | undefined;
}

export const DEFAULT_CONDITIONS: Omit<Conditions, 'environment'> = {
  source: 'daylight',
  hours: 10,
  weather: 'clear',
  season: 0.25,
  floor: false,
};

export interface Content {
  readonly name: string;
  readonly scene: Scene;
  readonly camera: ViewCamera;
  /** What the camera orbits. */
  readonly target: Vector3;
  /** The names of its animations. */
  readonly clips: readonly string[];
  /** What it is best seen in at first. */
  readonly conditions: Partial<Conditions>;
  /** What it was made to be seen at. Without it the picture is metered. */
  readonly exposure?: number;
  /** What a walk follows. */
  readonly groundHeight?: (x: number, z: number) => number;
  /** Returns the stops to add to the exposure: a night should look dark. */
  setConditions(conditions: Conditions): number;
  play(clip: number): void;
  advance(seconds: number): void;
  /** After the camera has moved, or the picture has changed shape. */
  fitCamera(aspect: number): void;
  /** All of a view file but its camera. Only models have this, and only they take another light or a floor. */
  describe?(): ViewFile;
  dispose(): void;
}

/** Frees every geometry, material and texture under `root`. */
export function disposeAll(root: Object3D): void {
  root.traverse((object) => {
    const { geometry, material = [] as Material[] } = object as Partial<Mesh>;
    geometry?.dispose();
    for (const used of [material].flat()) {
      for (const value of Object.values(used) as (Texture | null)[]) if (value?.isTexture) value.dispose();
      used.dispose();
    }
  });
}
