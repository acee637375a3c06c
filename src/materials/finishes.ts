// Turns a material's finish into the channels that hits read.
import type { Channel, Finish, MaterialDescription, SourceTexture } from './description.js';
import * as gen from './finish_maps.gen.js';

/** Which maps of finishes the atlas holds. Reflections show normal maps and anisotropy, and the path tracer shows all. */
export type FinishDetail = 'none' | 'reflected' | 'all';

type ChannelName = keyof Finish | 'roughness' | 'metalness' | 'transmission';

/** Each channel's place, and its factor in a material that does not set it. */
const CHANNELS: Record<ChannelName, [index: number, factor: number]> = {
  normal: [gen.CHANNEL_NORMAL, 0],
  coatNormal: [gen.CHANNEL_COAT_NORMAL, 0],
  anisotropy: [gen.CHANNEL_ANISOTROPY, 0],
  film: [gen.CHANNEL_FILM, 1],
  roughness: [gen.CHANNEL_ROUGHNESS, 0],
  metalness: [gen.CHANNEL_METALNESS, 0],
  transmission: [gen.CHANNEL_TRANSMISSION, 0],
  coat: [gen.CHANNEL_COAT, 0],
  coatRoughness: [gen.CHANNEL_COAT_ROUGHNESS, 0],
  sheen: [gen.CHANNEL_SHEEN, 0],
  sheenRoughness: [gen.CHANNEL_SHEEN_ROUGHNESS, 0],
  iridescence: [gen.CHANNEL_IRIDESCENCE, 0],
  specularTint: [gen.CHANNEL_SPECULAR_TINT, 1],
  specular: [gen.CHANNEL_SPECULAR, 1],
};

/** A material's channels in their order, or none if its record alone says all that `detail` asks for. */
export function channelsOf(material: MaterialDescription, detail: FinishDetail): Channel[] {
  const { finish = {}, placements = {} } = material;
  const isNeeded =
    detail === 'all'
      ? [...Object.values(finish), ...Object.values(placements)].some(Boolean)
      : detail === 'reflected' && (finish.normal?.placement ?? finish.anisotropy);
  if (!isNeeded) return [];
  const given: Partial<Record<ChannelName, Channel>> = { ...finish };
  for (const name of ['roughness', 'metalness', 'transmission'] as const)
    given[name] = { factor: material[name], map: material[`${name}Map`], placement: placements[name] };
  const channels: Channel[] = [];
  for (const name of Object.keys(CHANNELS) as ChannelName[]) {
    const [index, factor] = CHANNELS[name];
    channels[index] = ((detail === 'all' || name === 'normal' || name === 'anisotropy') && given[name]) || { factor };
  }
  return channels;
}

/** The maps that count as their mean, since they lie on UVs that the triangles do not carry. */
export const averagedMapsOf = (channels: readonly Channel[]): SourceTexture[] =>
  channels.flatMap(({ map, placement }) => (map && !placement ? [map] : []));

/** A channel's factor, for a map that has `mean` and is not in the atlas. */
export function foldedFactor({ factor }: Channel, index: number, mean: ArrayLike<number>): number[] {
  const scales = { [gen.CHANNEL_ANISOTROPY]: [mean[2], mean[2], 1], [gen.CHANNEL_FILM]: [1, mean[1], 1] };
  const scale = scales[index as keyof typeof scales] ?? mean;
  return [0, 1, 2, 3].map((i) => (typeof factor === 'number' ? factor : (factor[i] ?? 0)) * (scale[i] ?? 1));
}
