import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { startCli } from './cli.js';

/** Runs `rtgi view` until the test ends, and resolves to the URL that it prints. */
export async function startViewer(args: string[], options = {}) {
  const { child, done } = startCli(['view', ...args], options);
  onTestFinished(async () => {
    child.kill();
    await done;
  });
  const failure = done.then(({ stderr }) => [stderr]);
  const [text] = await Promise.race([once(child.stdout, 'data'), failure]);
  const url = /http:\S+/.exec(text)?.[0];
  if (!url) throw new Error(text);
  return url;
}
