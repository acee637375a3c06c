// The format of view files. A key that has a flag on the command line has that flag's name.
import { z } from 'zod';
import { TONE_MAPPINGS, type ToneMappingName } from './display.js';
import { parseJson } from './json.js';

/** The square of a number up to this still fits the GPU's 32-bit floats. */
const LARGEST = 1e18;
export const coordinate = z.number().min(-LARGEST).max(LARGEST);
export const amount = z.number().min(0).max(LARGEST);
const positive = amount.min(1 / LARGEST);
const share = z.number().min(0).max(1);
const vector = z.tuple([coordinate, coordinate, coordinate]);
const direction = vector.refine((toward) => toward.some((x) => x !== 0), 'a direction cannot be zero');
const color = z.tuple([amount, amount, amount]);

const camera = z
  .strictObject({
    position: vector,
    target: vector,
    up: direction.optional(),
    fov: z.number().min(0.001).lt(180).default(50),
    height: positive.optional(),
    near: amount.optional(),
    far: positive.optional(),
  })
  .refine(({ position, target }) => position.some((x, i) => x !== target[i]), 'position and target are the same point')
  .refine(({ near = 0, far = Infinity }) => near < far, 'near must be less than far')
  .refine(({ near, height }) => near !== 0 || height !== undefined, 'near must be above 0 for a perspective camera');

const BACKGROUNDS = 'expected "sky", "transparent", "#rrggbb" or three linear numbers from 0 to 1';
export const background = z.union(
  [
    z.enum(['sky', 'transparent']),
    z.string().regex(/^#([\da-f]{3}){1,2}$/i, BACKGROUNDS),
    z.tuple([share, share, share]),
  ],
  { error: BACKGROUNDS },
);

const viewFile = z
  .strictObject({
    models: z.array(z.strictObject({ src: z.string().min(1) })),
    camera: z.union([camera, z.string().min(1)]).optional(),
    sun: z.strictObject({ toward: direction, color: color.default([1, 1, 1]), intensity: amount }).optional(),
    sky: z.strictObject({ color }).optional(),
    hour: z.number().min(0).max(24).optional(),
    cloudiness: share.optional(),
    env: z.string().min(1).optional(),
    envRotation: coordinate.optional(),
    envIntensity: amount.optional(),
    background: background.optional(),
    floor: z.literal([true, false, 'shadow']).optional(),
    exposure: positive.optional(),
    toneMapping: z.enum(Object.keys(TONE_MAPPINGS) as ToneMappingName[]).optional(),
    time: amount.optional(),
    clip: z.union([z.int().min(0), z.string()], { error: 'expected the name or the index of a clip' }).optional(),
    season: share.optional(),
    bounceIntensity: z.number().min(0).max(100).optional(),
  })
  .refine(({ hour, sun, sky, env }) => hour === undefined || !(sun ?? sky ?? env), {
    path: ['hour'],
    error: 'it makes its own sun and sky, so leave out sun, sky and env',
  })
  .refine(({ hour, cloudiness }) => cloudiness === undefined || hour !== undefined, {
    path: ['cloudiness'],
    error: 'it needs an hour',
  });

export type ViewFile = z.infer<typeof viewFile>;

/** All of a view but the files that it names. */
export type ViewSettings = Omit<ViewFile, 'models' | 'env'>;

function describe(issue: z.core.$ZodIssue): string {
  // A camera is an object or a name, and what is wrong with an object is in the first of the two.
  if (issue.code === 'invalid_union' && issue.path[0] === 'camera')
    return issue.errors[0].map((inner) => describe({ ...inner, path: [...issue.path, ...inner.path] })).join('; ');
  return `${z.core.toDotPath(issue.path) || 'top level'}: ${issue.message.replace(/^Invalid input: /, '')}`;
}

export function parseViewFile(bytes: Uint8Array): ViewFile {
  const { data, error } = viewFile.safeParse(parseJson(bytes));
  if (error) throw new Error(error.issues.map(describe).join('; '));
  return data;
}
