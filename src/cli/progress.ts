import { progress } from '@clack/prompts';
import { INTERRUPTED } from './report.js';

export interface Progress {
  advance(): void;
  end(): void;
}

/** The bar takes Ctrl+C for itself, and exits as if all were well. */
function markInterrupted(code: number): void {
  process.exitCode = code || INTERRUPTED;
}

/** A progress bar on a terminal. A pipe or a log gets nothing. */
export function startProgress(frames: number): Progress {
  const bar = process.stdout.isTTY ? progress({ max: frames, size: 30, withGuide: false }) : undefined;
  let done = 0;
  process.on('exit', markInterrupted);
  bar?.start('compiling shaders');
  return {
    advance: () => bar?.advance(1, `${++done} of ${frames}`),
    end(): void {
      process.off('exit', markInterrupted);
      bar?.clear();
    },
  };
}
