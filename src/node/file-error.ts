import { getSystemErrorMap } from 'node:util';

/** A fault in a file that the user named. Its message is the file's name and the cause. */
export class FileError extends Error {}

/** What went wrong, without the path that a system error repeats or the prefix of three's loaders. */
export function causeOf(error: unknown): string {
  const { errno = 0, message = String(error) } = error as Partial<NodeJS.ErrnoException>;
  return getSystemErrorMap().get(errno)?.[1] ?? message.replace(/^THREE\.\w+:\s*/, '');
}

/** Runs `work`, and lays its failure at the door of `name`. Calls nest: "view.json: a.gltf: a.bin: the cause". */
export async function naming<Result>(name: string, work: () => Promise<Result> | Result): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    throw new FileError(`${name}: ${causeOf(cause)}`, { cause });
  }
}
