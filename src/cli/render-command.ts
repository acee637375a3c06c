import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { DEBUG_VIEWS } from '../index.js';
import { render, type RenderFlags } from './render.js';

function parser<Value>(schema: z.ZodType<Value>, expected: string): (text: string) => Value {
  return (text) => {
    const { success, data } = schema.safeParse(text);
    if (!success) throw new InvalidArgumentError(`Expected ${expected}.`);
    return data;
  };
}

const count = parser(z.coerce.number().int().positive(), 'a whole number from 1 up');
const factor = parser(z.coerce.number().positive(), 'a number above 0');

function size(text: string): RenderFlags['size'] {
  const match = /^(\d+)[x×](\d+)$/i.exec(text);
  if (!match) throw new InvalidArgumentError('Expected WIDTHxHEIGHT, such as 1280x720.');
  return { width: Number(match[1]), height: Number(match[2]) };
}

function setting(text: string, earlier: RenderFlags['set']): RenderFlags['set'] {
  const match = /^(\w+)=(.+)$/.exec(text);
  if (!match) throw new InvalidArgumentError('Expected NAME=VALUE.');
  try {
    return { ...earlier, [match[1]]: JSON.parse(match[2]) as unknown };
  } catch {
    // A shell strips the quotes from a JSON string.
    return { ...earlier, [match[1]]: match[2] };
  }
}

export function addRenderCommand(program: Command): void {
  program
    .command('render')
    .description('render a model, a view file or the built-in scene to an image')
    .argument('[input]', 'a .glb, .gltf or view .json; the built-in scene if there is none')
    .option('-o, --output <file>', 'a .png, or a linear .exr or .pfm', 'render.png')
    .option('--size <WxH>', 'in pixels (default: 1280x720)', size)
    .option('--frames <n>', 'real-time frames to run; the last is written (default: 128)', count)
    .addOption(new Option('--quality <preset>').choices(['low', 'balanced', 'high']).default('balanced'))
    .option('--env <file>', 'an equirectangular .hdr or .exr as the sky')
    .option('--exposure <factor>', "multiplies a PNG's light before tone mapping (default: automatic)", factor)
    .addOption(new Option('--reference', 'use the path tracer').conflicts('frames'))
    .option('--samples <n>', 'paths a pixel, with --reference (default: 1024)', count)
    .addOption(new Option('--debug <name>', 'write an inner buffer').choices(DEBUG_VIEWS))
    .option('--set <name=value>', 'a finer option of RTGI, with a JSON value; repeatable', setting)
    .option('--stats <file>', 'write pass times, rays and memory as JSON')
    .option('--allow-outside', 'let a model read files outside its own folder')
    .action(render);
}
