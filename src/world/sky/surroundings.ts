import { RecordBuffer } from '../../gpu/record-buffer.js';
import type { Warnings } from '../../util/warnings.js';
import { luminance, scaled, transformPoint, uniformSky } from '../description.js';
import type { Background, FogDescription, SkyDescription, Vector, VolumeDescription } from '../description.js';
import type { Light, LightOrder } from '../lights/lights.js';
import { MAX_VOLUMES, Volumes } from '../volumes.gen.js';
import {
  BACKGROUND_AROUND,
  BACKGROUND_COLOR,
  BACKGROUND_ON_SCREEN,
  BACKGROUND_SKY,
  World as WorldUniform,
} from '../world.gen.js';
import { Sky, type SkyBindings } from './sky.js';

export type SurroundingsBindings = SkyBindings & Record<'world' | 'volumes', GPUBuffer> & { backgroundMap: GPUTexture };

/** What the world's uniform holds beside the sky and the fog. */
export interface WorldCounts extends LightOrder {
  emitterCount: number;
  alphaTests: number;
}

/** Brighter suns and skies are scaled down to this, which leaves half floats room for their highlights. */
const MAX_EXPOSED_LIGHT = 256;
/** Pre-exposure moves in steps this large, since each one drops all history. */
const EXPOSURE_STEP = 16;
const NO_VOLUME = new Float32Array(12);

function volumesUniform(volumes: readonly VolumeDescription[], origin: Vector): Volumes {
  const bitsOf = (kind: 'indoor' | 'underground'): number =>
    volumes.reduce((bits, volume, i) => bits | (Number(volume[kind]) << i), 0);
  return {
    indoor: bitsOf('indoor'),
    underground: bitsOf('underground'),
    box_from_world: Array.from({ length: MAX_VOLUMES }, (_, i) => {
      const m = volumes[i]?.box_from_world;
      return m ? [m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10], ...transformPoint(m, ...origin)] : NO_VOLUME;
    }),
  };
}

function kindOf(background: Background | undefined): number {
  if (!background?.map) return background ? BACKGROUND_COLOR : BACKGROUND_SKY;
  return background.isOnScreen ? BACKGROUND_ON_SCREEN : BACKGROUND_AROUND;
}

/** The sky, the fog, the user's volumes and the pre-exposure, on the GPU. */
export class Surroundings {
  /** What all light is multiplied by, to keep it within the range of half floats. */
  preExposure = 1;
  /** Whether the next update will change the picture. */
  hasEdits = true;
  readonly #warnings: Warnings;
  readonly #skyMaps: Sky;
  readonly #uniform: RecordBuffer<WorldUniform>;
  readonly #volumesUniform: RecordBuffer<Volumes>;
  #sky = uniformSky();
  #fog: FogDescription | undefined;
  #background: Background | undefined;
  #volumes: readonly VolumeDescription[] = [];

  constructor(device: GPUDevice, warnings: Warnings) {
    this.#warnings = warnings;
    this.#skyMaps = new Sky(device);
    this.#uniform = new RecordBuffer(device, 'world', WorldUniform);
    this.#volumesUniform = new RecordBuffer(device, 'volumes', Volumes);
  }

  get bindings(): SurroundingsBindings {
    const backgroundMap = this.#background?.map ?? this.#skyMaps.bindings.environmentMap;
    return {
      ...this.#skyMaps.bindings,
      backgroundMap,
      world: this.#uniform.buffer,
      volumes: this.#volumesUniform.buffer,
    };
  }

  get hasEnvironment(): boolean {
    return this.#sky.environment !== undefined;
  }

  get bytes(): number {
    return this.#skyMaps.bytes;
  }

  /** A sky that `drifts` differs only as time has moved its environment, so the picture need not settle anew. */
  setSky(sky: SkyDescription, drifts: boolean): void {
    this.#sky = sky;
    this.hasEdits ||= !drifts;
  }

  setFog(fog: FogDescription | undefined): void {
    this.#fog = fog;
    this.hasEdits = true;
  }

  setBackground(background: Background | undefined): void {
    this.#background = background;
    this.hasEdits = true;
  }

  setVolumes(volumes: readonly VolumeDescription[]): void {
    this.#volumes = volumes.slice(0, MAX_VOLUMES);
    this.hasEdits = true;
    if (volumes.length <= MAX_VOLUMES) return;
    const message = `The scene has ${volumes.length} volumes, and only the first ${MAX_VOLUMES} count`;
    this.#warnings.report('limit', new Error(message), 'volumes');
  }

  /** Chooses the pre-exposure for the sky and the suns. */
  expose(lights: Iterable<Light>): void {
    const { above, below, unoccluded, environment, environmentIntensity } = this.#sky;
    const levels = [above, below, unoccluded.above, unoccluded.below].map(luminance);
    levels.push(environment ? environmentIntensity : 0);
    for (const { description } of lights)
      if (description.kind === 'directional') levels.push(luminance(description.color));
    const brightest = Math.max(...levels.filter(Number.isFinite));
    while (brightest * this.preExposure > MAX_EXPOSED_LIGHT) this.preExposure /= EXPOSURE_STEP;
    // It comes back a step late, so that a light that wavers round a threshold does not keep dropping the history.
    while (this.preExposure < 1 && brightest * this.preExposure * EXPOSURE_STEP ** 2 < MAX_EXPOSED_LIGHT) {
      this.preExposure *= EXPOSURE_STEP;
    }
  }

  /** `isStale` says that the origin, the pre-exposure or the counts may have changed. Returns what the picture sees. */
  update(origin: Vector, counts: WorldCounts, isStale: boolean): { sky: boolean; anything: boolean } {
    const anything = this.hasEdits;
    const sky = this.#skyMaps.update(this.#sky.environment) && anything;
    if (anything || isStale) {
      this.#uniform.write(0, this.#describe(counts));
      this.#volumesUniform.write(0, volumesUniform(this.#volumes, origin));
      for (const uniform of [this.#uniform, this.#volumesUniform]) uniform.upload();
    }
    this.hasEdits = false;
    return { sky, anything };
  }

  dispose(): void {
    for (const owned of [this.#skyMaps, this.#uniform, this.#volumesUniform]) owned.dispose();
  }

  #describe({ lights, sunCount, keyLightCount, emitterCount, alphaTests }: WorldCounts): WorldUniform {
    const [sky, fog, { preExposure }] = [this.#sky, this.#fog, this];
    return {
      preExposure,
      skyAbove: scaled(sky.above, preExposure),
      skyBelow: scaled(sky.below, preExposure),
      skyAxis: sky.axis,
      unoccludedAbove: scaled(sky.unoccluded.above, preExposure),
      unoccludedBelow: scaled(sky.unoccluded.below, preExposure),
      environmentScale: sky.environment ? sky.environmentIntensity * preExposure : 0,
      lightCount: lights.length,
      sunCount,
      keyLightCount,
      emitterCount,
      maxAlphaTests: Math.min(alphaTests, 2 ** 32 - 1),
      backgroundKind: kindOf(this.#background),
      background: [...scaled(this.#background?.color ?? [0, 0, 0], preExposure), this.#background?.alpha ?? 1],
      fogColor: scaled(fog?.color ?? [0, 0, 0], preExposure),
      fog: fog ? [fog.near, fog.far, fog.density, 1] : [0, 1, 0, 0],
    };
  }
}
