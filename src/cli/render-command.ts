import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { DEBUG_VIEWS } from '../index.js';
import { TONE_MAPPINGS } from '../view/display.js';
import { amount, background, coordinate } from '../view/view-file.js';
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
const numeral = z.string().trim().min(1).transform(Number);
const upTo = (most: number): ((text: string) => number) =>
  parser(numeral.pipe(z.number().min(0).max(most)), `a number from 0 ${most < Infinity ? `to ${most}` : 'up'}`);

const floor = parser(
  z.enum(['true', 'false', 'shadow']).transform((kind) => (kind === 'shadow' ? kind : kind === 'true')),
  'true, false or shadow',
);

/** Far more than one run can render, and few enough to check their files first. */
const MAX_SEQUENCE_FRAMES = 100_000;

function range(text: string): RenderFlags['sequence'] {
  const [first, last] = /^(\d{1,9}):(\d{1,9})$/.exec(text)?.slice(1).map(Number) ?? [1, 0];
  if (first > last) throw new InvalidArgumentError('Expected FIRST:LAST, frame numbers from 0 up, such as 0:119.');
  if (last - first >= MAX_SEQUENCE_FRAMES)
    throw new InvalidArgumentError(`A range holds at most ${MAX_SEQUENCE_FRAMES} frames.`);
  return { first, last };
}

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
    .argument('[input]', 'a .glb, .gltf or view .json, or "showcase"; the built-in scene if there is none')
    .option('-o, --output <file>', 'a .png, .jpg or .webp, or a linear .exr or .pfm', 'render.png')
    .option('--size <WxH>', 'in pixels (default: 1280x720)', size)
    .option('--frames <n>', 'real-time frames to run; the last is written (default: 128)', count)
    .addOption(new Option('--quality <preset>').choices(['lowest', 'low', 'balanced', 'high']).default('balanced'))
    .option('--env <file>', 'an equirectangular .hdr or .exr as the sky')
    .option('--env-rotation <degrees>', 'turns the sky about +Y', parser(numeral.pipe(coordinate), 'a number'))
    .option('--env-intensity <factor>', 'multiplies the sky', parser(numeral.pipe(amount), 'a number from 0 up'))
    .option(
      '--background <kind>',
      '"sky", "transparent" or a colour such as "#ffffff"',
      parser(background, 'sky, transparent or #rrggbb'),
    )
    .option('--floor <kind>', '"true" for a grey floor, "shadow" for one that shows only shadows, or "false"', floor)
    .option('--camera <name>', "one of the model's cameras, by the name of its node")
    .option('--exposure <factor>', 'multiplies the light before tone mapping (default: automatic)', factor)
    .addOption(new Option('--tone-mapping <name>', '(default: neutral)').choices(Object.keys(TONE_MAPPINGS)))
    .addOption(
      new Option('--still', 'a clean path-traced picture, with full-size textures').conflicts([
        'frames',
        'reference',
        'realTime',
        'debug',
        'stats',
      ]),
    )
    .option('--no-denoise', 'with --still: keep the noise that the samples leave')
    .option('--aperture <diameter>', 'with --still: the size of the lens in world units, for depth of field', factor)
    .option(
      '--focus-distance <distance>',
      "with --aperture: how far ahead it is sharp (default: the camera's target)",
      factor,
    )
    .addOption(
      new Option('--panorama', 'with --still: all 360 degrees (default size: 2560x1280)').conflicts('aperture'),
    )
    .addOption(
      new Option('--reference', 'the bare path tracer, to check the real-time light against').conflicts('frames'),
    )
    .option('--samples <n>', 'samples per pixel, with --still (default: 256) or --reference (default: 1024)', count)
    .addOption(
      new Option('--time <seconds>', 'the moment of the animation to show')
        .argParser(upTo(Infinity))
        .conflicts('sequence'),
    )
    .option('--sequence <first:last>', 'write these frames of the animation as numbered files', range)
    .option('--fps <n>', 'frames a second, with --sequence (default: 30)', factor)
    .addOption(
      new Option('--real-time', 'with --sequence: run one frame for each file, as an application would').conflicts(
        'reference',
      ),
    )
    .option('--hour <0..24>', "the showcase's time of day", upTo(24))
    .option('--cloudiness <0..1>', "the showcase's share of clouds", upTo(1))
    .option('--season <0..1>', "the showcase's time of year, from spring on", upTo(1))
    .addOption(new Option('--debug <name>', 'write a debug view in place of the picture').choices(DEBUG_VIEWS))
    .option('--set <name=value>', 'any other option of RTGI, with a JSON value; repeatable', setting)
    .option('--stats <file>', 'write pass times, rays and memory as JSON')
    .option(
      '--memory <GiB>',
      "refuse a render that needs more (default: half of the machine's; 4 at most with no GPU)",
      factor,
    )
    .option('--allow-outside', 'let a model read files outside its own folder')
    .action(render);
}
