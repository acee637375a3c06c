/** A fault in a file that the user named. Its message is the file's name and the cause. */
export class FileError extends Error {}

/** What went wrong, without the code and path of a system error or the prefix of three's loaders. */
export function causeOf(error: unknown): string {
  // In a browser, the workers of three's decoders fail with `{ error }`.
  const {
    syscall,
    error: reported,
    message = reported ?? String(error),
  } = Object(error) as Record<string, string | undefined>;
  return (syscall && /\bE[A-Z]+: ([a-z/ -]*[a-z])/.exec(message)?.[1]) ?? message.replace(/^THREE\.\w+:\s*/, '');
}

/** Runs `work`, and puts `name` in front of its error. Calls nest: "view.json: a.gltf: a.bin: the cause". */
export async function naming<Result>(name: string, work: () => Promise<Result> | Result): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    throw new FileError(`${name}: ${causeOf(cause)}`, { cause });
  }
}
