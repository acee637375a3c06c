import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { parseJson } from '../view/json.js';
import { FileError, naming } from './file-error.js';

/** Its square still fits the GPU's 32-bit floats. */
const LARGEST = 1e18;
const coordinate = z.number().min(-LARGEST).max(LARGEST);
const amount = z.number().min(0).max(LARGEST);
const vector = z.tuple([coordinate, coordinate, coordinate]);
const color = z.tuple([amount, amount, amount]);

const camera = z
  .strictObject({ position: vector, target: vector, fov: z.number().min(0.001).lt(180).default(50) })
  .refine(({ position, target }) => position.some((x, i) => x !== target[i]), 'position and target are the same point');

const sun = z.strictObject({
  toward: vector.refine((toward) => toward.some((x) => x !== 0), 'a direction cannot be zero'),
  color: color.default([1, 1, 1]),
  intensity: amount,
});

const viewFile = z.strictObject({
  models: z.array(z.strictObject({ src: z.string().min(1) })),
  camera: camera.optional(),
  sun: sun.optional(),
  sky: z.strictObject({ color }).optional(),
});

export type ViewFile = z.infer<typeof viewFile>;

function describe({ path: place, message }: z.core.$ZodIssue): string {
  return `${z.core.toDotPath(place) || 'top level'}: ${message.replace(/^Invalid input: /, '')}`;
}

/** True for a view file, and false for a model. Throws for any other name. */
export function isViewFile(file: string): boolean {
  if (!/\.(json|glb|gltf)$/i.test(file)) throw new FileError(`${file}: not a .glb, .gltf or .json file`);
  return /\.json$/i.test(file);
}

/** Reads and checks a view file. Each model's `src` comes back as a path that can be opened. */
export function readViewFile(file: string): Promise<ViewFile> {
  return naming(file, async () => {
    const { data, error } = viewFile.safeParse(parseJson(await readFile(file)));
    if (error) throw new Error(error.issues.map(describe).join('; '));
    for (const model of data.models) {
      const src = model.src.replaceAll('\\', '/');
      model.src = path.isAbsolute(src) ? src : path.join(path.dirname(file), src);
    }
    return data;
  });
}
