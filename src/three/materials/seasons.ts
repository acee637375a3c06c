import type { Rgb, Season } from '../../engine/index.js';
import type { MaterialSettings, SeasonSettings } from './settings.js';

const PRESETS: Record<Extract<MaterialSettings['seasons'], string>, SeasonSettings> = {
  deciduous: { tints: [[1.05, 1.6, 0.25], null, [3.2, 0.85, 0.1], [1.3, 0.7, 0.3]], leaves: [0.8, 1, 0.85, 0] },
  evergreen: { tints: [[0.7, 1.35, 0.3], null, null, [0.65, 1.05, 0.85]] },
  grass: { tints: [[0.75, 1.5, 0.2], null, [1.6, 1.15, 0.3], [1.7, 1.4, 0.85]] },
};

/** The look of a material with `seasons` at the time `season`, from 0 to 4. */
export function seasonAt(seasons: NonNullable<MaterialSettings['seasons']>, season: number): Season {
  const { tints = [], leaves = [] } = typeof seasons === 'string' ? PRESETS[seasons] : seasons;
  const first = Math.floor(season);
  const blend = (valueAt: (index: number) => number): number =>
    valueAt(first % 4) + (season - first) * (valueAt((first + 1) % 4) - valueAt(first % 4));
  return {
    tint: [0, 1, 2].map((channel) => blend((i) => tints[i]?.[channel] ?? 0)) as unknown as Rgb,
    kept: blend((i) => Number(!tints[i])),
    leaves: blend((i) => leaves[i] ?? 1),
  };
}
