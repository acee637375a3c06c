import { constants, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { access } from 'node:fs/promises';
import path from 'node:path';
import { causeOf, naming } from '../node/file-error.js';

/** Finds out before a long render that its result cannot be saved, or would replace another of its files. */
export function checkWritable(file: string, otherFiles: (string | undefined)[]): Promise<void> {
  return naming(file, async () => {
    if (otherFiles.some((other) => other !== undefined && path.resolve(other) === path.resolve(file)))
      throw new Error('the command would overwrite a file that it also uses');
    await access(path.dirname(file), constants.W_OK).catch((cause: unknown) => {
      throw new Error(`cannot write to its folder: ${causeOf(cause)}`, { cause });
    });
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is not a regular file');
  });
}

/** The file is either whole and new, or as it was. */
export function writeAtomically(file: string, data: Uint8Array | string): Promise<void> {
  const partial = path.join(path.dirname(file), `.rtgi-${process.pid}.partial`);
  return naming(file, () => {
    try {
      writeFileSync(partial, data);
      renameSync(partial, file);
    } finally {
      rmSync(partial, { force: true });
    }
  });
}
