// Decides, for each channel of a material's graph, how rays will see it.
import type { Node } from 'three/webgpu';
import { FINISH_INPUTS, PATTERNED_INPUTS, type FinishInput } from '../finish-nodes.js';
import { hasHoles, takesLight } from '../kinds.js';
import type { Environment } from '../own-sky.js';
import { nameOf, type MaterialSettings } from '../settings.js';
import { channelsOf, type Channel } from './channels.js';
import { compileGraph } from './compile.js';
import { NODE_NAMES, type WithNodes } from './node-names.js';
import type { Instruction, Program, Surroundings } from './program.js';

export interface ChannelPlan {
  channel: Channel;
  node: Node;
  program: Program;
  /**
   * - `mean`: the CPU runs the program
   * - `map`: likewise, for the factor of `texture`
   * - `bake`: the GPU runs the node into a texture
   */
  method: 'mean' | 'map' | 'bake';
  texture?: Instruction['texture'];
}

export interface Plan {
  channels: ChannelPlan[];
  /** The result differs from one mesh to the next. */
  isPerMesh: boolean;
  /** The mesh itself is drawn for some bake, and not the unit square of UVs. */
  bakesMesh: boolean;
  /** It discards fragments. */
  discards: boolean;
  /** It shows what is behind it, or nothing but a picture that three draws for it, so rays pass through it. */
  isClear: boolean;
  /** No channel reads a picture. */
  isRunnable: boolean;
}

/** The channels that a hit reads from a texture, beside the patterned ones of a finish. It knows only the mean of the others. */
const TEXTURED: Partial<Record<Channel, 'color' | 'alpha'>> = {
  color: 'color',
  opacity: 'alpha',
  emission: 'color',
  light: 'color',
};

function methodFor(
  material: WithNodes,
  channel: Channel,
  program: Program,
  mode: MaterialSettings['graph'],
): ChannelPlan['method'] {
  if (program.unsupported.length > 0) return 'bake';
  if (mode === 'mean' || !program.reads('texture', 'uv') || !(TEXTURED[channel] ?? PATTERNED_INPUTS[channel]))
    return 'mean';
  if (TEXTURED[channel] && program.scaledTexture(TEXTURED[channel])) return 'map';
  // What changes in every frame would be baked in every frame. Only a cut-out is worth that.
  const isRestless = program.reads('clock') && !(channel === 'opacity' && hasHoles(material));
  return isRestless && mode !== 'baked' && mode !== 'exact' ? 'mean' : 'bake';
}

/** A tile takes the alpha of its colour map only. */
function reconcile(channels: readonly ChannelPlan[], surroundings: Surroundings): void {
  const [color, opacity] = ['color', 'opacity'].map((name) => channels.find(({ channel }) => channel === name));
  if (!color || !opacity) return;
  if (opacity.method === 'map' && color.texture?.(surroundings) !== opacity.texture!(surroundings))
    opacity.method = 'bake';
}

export function planGraph(
  surroundings: Surroundings,
  mode: MaterialSettings['graph'],
  environment: Environment | undefined,
  warn: (message: string) => void,
): Plan {
  const { material } = surroundings;
  const channels: ChannelPlan[] = [];
  const own = NODE_NAMES.flatMap((name) => (material as WithNodes)[name] ?? []);
  const programs = own.map((node) => compileGraph(node, material));
  const discarding = own.filter((_, i) => programs[i].reads('discard'));
  const readsPicture = programs.some((program) => program.reads('picture', 'backdrop'));
  const isClear = readsPicture && (!takesLight(material) || programs.some((program) => program.reads('backdrop')));
  for (const [channel, node] of Object.entries(isClear ? {} : channelsOf(material, discarding, environment)) as [
    Channel,
    Node,
  ][]) {
    const program = compileGraph(node, material);
    const subject = `The ${channel} of the material ${nameOf(material)} uses ${program.unsupported.join(', ')}`;
    if (program.reads('picture') && program.unsupported.length > 0) {
      warn(`${subject} and a picture, which rays cannot run: they see its plain properties`);
      continue;
    }
    if (
      program.unsupported.length > 0 &&
      FINISH_INPUTS.includes(channel as FinishInput) &&
      !PATTERNED_INPUTS[channel]
    ) {
      // Rays measure a solid's thickness themselves.
      if (channel !== 'thickness') warn(`${subject}, which the CPU cannot run: rays see its plain property`);
      continue;
    }
    if (mode === 'mean' && program.unsupported.length > 0) warn(`${subject}, which the CPU cannot run: it is baked`);
    // A bake would have three draw the picture again.
    const found = methodFor(material, channel, program, mode);
    const method = found === 'bake' && program.reads('picture') ? 'mean' : found;
    const texture = method === 'map' ? program.scaledTexture(TEXTURED[channel]!) : undefined;
    channels.push({ channel, node, program, method, texture });
  }
  reconcile(channels, surroundings);
  return {
    channels,
    isClear,
    discards: discarding.length > 0,
    isRunnable: !readsPicture,
    isPerMesh: channels.some(({ program }) => program.reads('place', 'vertices', 'object')),
    bakesMesh: channels.some(({ method, program }) => method === 'bake' && program.reads('place', 'vertices')),
  };
}
