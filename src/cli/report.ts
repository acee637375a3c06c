import { inspect } from 'node:util';

/** The exit code that shells use for Ctrl+C. */
export const INTERRUPTED = 130;

/** The exit code of a command that did all its work, but had to do without a damaged file. */
export const DAMAGED_INPUT = 3;

/** Names come from files: keep a message to one line, and keep escape codes from the terminal. */
function oneLine(text: string): string {
  return text.replace(/\s*\p{Cc}[\s\p{Cc}]*/gu, ' ').trim();
}

/** Prints to the user's standard error, which only the launching process has. */
function print(text: string, fatal: boolean): Promise<unknown> {
  return new Promise((resolve) => {
    if (process.send) process.send({ text: `rtgi: ${text}`, fatal }, resolve);
    else process.stderr.write(`rtgi: ${text}\n`, resolve);
  });
}

export function note(message: string): void {
  void print(oneLine(message), false);
}

/** Says in one line why the command failed, and ends the process. */
export function reportFailure(error: unknown): void {
  const message = error instanceof Error ? error.message : String(error);
  void print(process.env.RTGI_DEBUG ? inspect(error) : oneLine(message), true).then(() => process.exit(1));
}
