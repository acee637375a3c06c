// The process that main.ts launches.
import { format } from 'node:util';
import { Command, CommanderError } from 'commander';
import { manifest } from './manifest.js';
import { addBakeCommand } from './bake-command.js';
import { addRenderCommand } from './render-command.js';
import { INTERRUPTED, note, reportFailure } from './report.js';
import { addViewCommand } from './view-command.js';

let failed = false;

function fail(error: unknown): void {
  if (!failed) reportFailure(error);
  failed = true;
}

process.on('uncaughtException', fail);
// Whatever ended the launcher ends the render.
process.on('disconnect', () => process.exit(INTERRUPTED));
// The launcher may have ended while this file's imports were loading.
if (process.send && !process.connected) process.exit(INTERRUPTED);
console.warn = console.error = (...parts: unknown[]): void => note(`warning: ${format(...parts)}`);

const program = new Command('rtgi')
  .description('Ray-traced lighting for glTF models')
  .version(manifest.version)
  .configureOutput({ outputError: () => undefined, writeErr: (help) => process.stdout.write(help) })
  .exitOverride();
addRenderCommand(program);
addViewCommand(program);
addBakeCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) fail(error);
  else if (error.exitCode !== 0 && error.code !== 'commander.help') fail(error.message.replace(/^error: /, ''));
}
// A listener for `disconnect` would keep the process alive.
if (!failed) process.channel?.unref();
