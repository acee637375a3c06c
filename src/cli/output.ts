// Where results are written. No output may replace a file that the command reads, or another output.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { causeOf, naming } from '../view/file-error.js';

/** As Linux has it. */
const MAX_LINKS = 40;

const statOf = (file: string): fs.BigIntStats | undefined => fs.statSync(file, { bigint: true, throwIfNoEntry: false });

/** The absolute path that `file` leads to, through all links, even if the file or its folder does not exist yet. */
function targetOf(file: string, links = 0): string {
  if (links > MAX_LINKS) throw new Error('too many symbolic links encountered');
  try {
    return fs.realpathSync.native(file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT' || path.dirname(file) === file) throw error;
  }
  const folder = targetOf(path.dirname(file), links);
  const target = path.join(folder, path.basename(file));
  if (!fs.lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink()) return target;
  const link = fs.readlinkSync(target);
  // `path.join` would resolve a ".." in the link before the links that lead up to it.
  return targetOf(path.isAbsolute(link) ? link : folder + path.sep + link, links + 1);
}

/** macOS and Windows ignore letter case, and macOS how accents are stored. A command does the same on every system. */
const folded = (target: string): string => target.normalize().toLowerCase();

/** Two names are of one file if they share an identity: the path, or the inode, which hard links have in common. */
function identitiesOf(target: string): string[] {
  const stats = statOf(target);
  return stats?.ino ? [folded(target), `${stats.dev}:${stats.ino}`] : [folded(target)];
}

function foldersAbove(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file ? [] : [folder, ...foldersAbove(folder)];
}

function checkWritable(target: string): void {
  const stats = statOf(target);
  if (stats && !stats.isFile()) throw new Error('it is not a regular file');
  if (stats) fs.accessSync(target, fs.constants.W_OK);
  try {
    fs.accessSync(foldersAbove(target).find(statOf) ?? target, fs.constants.W_OK);
  } catch (cause) {
    throw new Error(`cannot write to its folder: ${causeOf(cause)}`, { cause });
  }
}

/** Throws, before any long work, if an output cannot be written or would replace an input or another output. */
export async function checkOutputs(outputs: readonly string[], inputs: readonly string[]): Promise<void> {
  const taken = new Map<string, string>();
  for (const input of inputs) {
    // An input whose path cannot be followed is reported when it is read.
    const identities = await naming(input, () => identitiesOf(targetOf(input))).catch(() => []);
    for (const identity of identities) taken.set(identity, `${input}, which this command reads`);
  }
  const folders = new Map<string, string>();
  for (const output of outputs) {
    await naming(output, () => {
      if (output === '' || /[/\\]$/.test(output)) throw new Error('an output needs a file name');
      const target = targetOf(output);
      const [identities, above] = [identitiesOf(target), foldersAbove(folded(target))];
      const other = [...identities, ...above].map((key) => taken.get(key)).find(Boolean) ?? folders.get(folded(target));
      if (other) throw new Error(`it would overwrite ${other}`);
      checkWritable(target);
      for (const identity of identities) taken.set(identity, `${output}, which this command also writes`);
      for (const folder of above) folders.set(folder, `the folder of ${output}`);
    });
  }
}

/** Makes the file's folder if need be, and writes through links. The file is either whole and new, or as it was. */
export function writeOutput(file: string, data: Uint8Array | string): Promise<void> {
  return naming(file, () => {
    const target = targetOf(file);
    const old = statOf(target);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    const partial = path.join(path.dirname(target), `.rtgi-${randomUUID()}.partial`);
    try {
      fs.writeFileSync(partial, data, { flag: 'wx' });
      if (old) fs.chmodSync(partial, Number(old.mode));
      if (!old || old.nlink < 2n) return fs.renameSync(partial, target);
    } finally {
      fs.rmSync(partial, { force: true });
    }
    // A rename would part the file from its other hard links. The trial above has shown that the data fits.
    fs.writeFileSync(target, data);
  });
}
