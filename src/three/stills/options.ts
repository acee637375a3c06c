import { MAX_STILL_SAMPLES, type Size } from '../../engine/index.js';
import { check, FLAG, givenIn, integer, isRecord, type Rule } from '../../util/rules.js';
import type { ViewCamera } from '../raster/antialiasing.js';

/** The options of `gi.still()`. */
export interface StillOptions {
  /** In pixels, up to 8192. With one side given, the other keeps the camera's shape. With none, it is the canvas's size. */
  width?: number;
  height?: number;
  /** Paths for each pixel. Four times as many halve the noise. Default 256. */
  samples?: number;
  /** Leaves out the background and the sky, which still light the scene. Default false. */
  transparent?: boolean;
  /** Filters the noise that the samples leave. Default true. */
  denoise?: boolean;
  /** In world units: how far ahead of the camera things are sharp, and the diameter of the lens. */
  depthOfField?: { focusDistance: number; aperture: number };
  /** Gives all 360 by 180 degrees round the camera, level and equirectangular, with its heading in the middle. */
  panorama?: boolean;
  /** Stops the work, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Hears how much is done, from 0 to 1. */
  onProgress?: (progress: number) => void;
}

type Defaulted = 'width' | 'height' | 'samples' | 'transparent' | 'denoise';

export interface StillPlan extends Omit<StillOptions, Defaulted>, Required<Pick<StillOptions, Defaulted>> {
  /** Whether it is the canvas's picture, whose pixels need not be square. */
  keepsProjection: boolean;
}

const MAX_STILL_SIDE = 8192;
export const DEFAULT_STILL_SAMPLES = 256;

const LENGTH: Rule = {
  expected: 'a number over 0',
  accepts: (value) => typeof value === 'number' && value > 0 && value < Infinity,
};

const RULES: Record<keyof StillOptions, Rule> = {
  width: integer(1, MAX_STILL_SIDE),
  height: integer(1, MAX_STILL_SIDE),
  samples: integer(1, MAX_STILL_SAMPLES),
  transparent: FLAG,
  denoise: FLAG,
  depthOfField: {
    expected: 'an object with a focusDistance and an aperture',
    accepts: (value) => isRecord(value) && ['focusDistance', 'aperture'].every((name) => name in givenIn(value)),
    fields: { focusDistance: LENGTH, aperture: LENGTH },
  },
  panorama: FLAG,
  signal: { expected: 'an AbortSignal', accepts: (value) => value instanceof AbortSignal },
  onProgress: { expected: 'a function', accepts: (value) => typeof value === 'function' },
};

/** Checks the options and fills in the defaults. */
export function planStill(options: StillOptions, view: ViewCamera, canvasSize: Size): StillPlan {
  if (!isRecord(options)) throw new TypeError('The options of a still must be an object');
  const given: StillOptions = check(options, RULES, {
    unknown: (name) => `A still has no option "${name}"`,
    subject: (name) => `The option "${name}" of a still`,
  });
  const { panorama, depthOfField } = given;
  if (panorama && depthOfField) throw new RangeError('A panorama cannot have depth of field');
  if ('isOrthographicCamera' in view && (panorama || depthOfField))
    throw new RangeError(`${panorama ? 'A panorama' : 'Depth of field'} needs a PerspectiveCamera`);

  const { elements } = view.projectionMatrix;
  const aspect = panorama ? 2 : Math.abs(elements[5] / elements[0]);
  const rounded = (side: number): number => Math.max(1, Math.round(side));
  const keepsCanvas = !panorama && given.width === undefined;
  const width = given.width ?? (given.height ? rounded(given.height * aspect) : canvasSize[0]);
  const height = given.height ?? (keepsCanvas ? canvasSize[1] : rounded(width / aspect));
  if (![width, height].every(RULES.width.accepts))
    throw new RangeError(`A still cannot be ${width} x ${height}: the limit is 1 to ${MAX_STILL_SIDE} pixels a side`);
  const keepsProjection = keepsCanvas && given.height === undefined;
  return {
    samples: DEFAULT_STILL_SAMPLES,
    transparent: false,
    denoise: true,
    ...given,
    width,
    height,
    keepsProjection,
  };
}
