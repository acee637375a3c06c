// What the viewer shows.
import type { Mesh, Object3D, Scene, Vector3 } from 'three/webgpu';
import type { Background, ToneMappingName } from '../src/view/display.js';
import type { ViewCamera } from '../src/view/framing.js';
import { materialsIn, texturesOf } from '../src/view/gltf/materials.js';
import type { Stage } from '../src/view/stage.js';
import type { ViewFile } from '../src/view/view-file.js';
import type { NamedEnvironment } from './loaders.js';

/** `'own'` is what the model, or its view file, came with. */
export type Source = 'own' | 'daylight' | 'HDR';

export const BACKGROUNDS = ['sky', 'colour', 'transparent'] as const;

/** What the panel sets of a scene and its picture. A name that view files have means the same here. */
export interface Conditions {
  source: Source;
  hour: number;
  cloudiness: number;
  season: number;
  environment: NamedEnvironment | undefined;
  envRotation: number;
  envIntensity: number;
  background: (typeof BACKGROUNDS)[number];
  /** In sRGB hex. */
  backgroundColor: string;
  floor: boolean | 'shadow';
  toneMapping: ToneMappingName;
  bounceIntensity?: number;
}

export const DEFAULT_CONDITIONS: Omit<Conditions, 'environment'> = {
  source: 'daylight',
  hour: 10,
  cloudiness: 0,
  season: 0.25,
  envRotation: 0,
  envIntensity: 1,
  background: 'sky',
  backgroundColor: '#ffffff',
  floor: false,
  toneMapping: 'neutral',
};

export const backgroundOf = ({ background, backgroundColor }: Conditions): Background =>
  background === 'colour' ? backgroundColor : background;

export interface Content {
  readonly name: string;
  readonly scene: Scene;
  readonly camera: ViewCamera;
  /** What the camera orbits. */
  readonly target: Vector3;
  /** The names of its animations. */
  readonly clips: readonly string[];
  /** Whether any of its materials changes with the season. */
  readonly hasSeasons: boolean;
  /** The clip that it opens with. With `seconds`, it opens paused at that time. */
  readonly start?: { clip?: number; seconds?: number };
  /** The conditions that it opens in, where they are not the defaults. */
  readonly conditions: Partial<Conditions>;
  /** The exposure that it was made for. Without it the picture is metered. */
  readonly exposure?: number;
  /** The ground that a walking camera follows. */
  readonly groundHeight?: (x: number, z: number) => number;
  /** Only models have a stage, and only they take another light, a background or a floor. */
  readonly stage?: Stage;
  /** Returns the stops to add to the exposure: a night should look dark. */
  setConditions(conditions: Conditions): number;
  /** Starts a clip anew. With none, it starts those that `rtgi render` would play. */
  play(clip: number | undefined): void;
  advance(seconds: number): void;
  /** Call it after the camera has moved, or the picture has changed shape. */
  fitCamera(aspect: number): void;
  /** The scene as a view file, for content with a stage. */
  describe?(): ViewFile;
  dispose(): void;
}

/** Frees every geometry, material and texture under `root`. */
export function disposeAll(root: Object3D): void {
  root.traverse((object) => (object as Partial<Mesh>).geometry?.dispose());
  for (const material of materialsIn(root)) for (const owned of [...texturesOf(material), material]) owned.dispose();
}
