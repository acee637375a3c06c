// The nodes of a physical material's finish and volume, which rays see in place of the properties that they replace.
import { Color } from 'three/webgpu';
import type { Channel, Finish } from '../../engine/index.js';
import type { AnyMaterial } from './kinds.js';

/** Each is the name of a node without its "Node". */
export const FINISH_INPUTS = [
  'clearcoat',
  'clearcoatRoughness',
  'sheen',
  'sheenRoughness',
  'iridescence',
  'iridescenceIOR',
  'iridescenceThickness',
  'anisotropy',
  'specularIntensity',
  'specularColor',
  'ior',
  'thickness',
  'attenuationDistance',
  'attenuationColor',
  'dispersion',
] as const;

export type FinishInput = (typeof FINISH_INPUTS)[number];

/** The inputs whose patterns rays can see, with their channels. Rays know only the mean of the others. */
export const PATTERNED_INPUTS: Partial<Record<string, keyof Finish>> = {
  clearcoat: 'coat',
  clearcoatRoughness: 'coatRoughness',
  sheen: 'sheen',
  iridescence: 'iridescence',
} satisfies Partial<Record<FinishInput, keyof Finish>>;

/** What each node gives: three numbers, times a baked map if it has a pattern. */
export type FinishNodeValues = Partial<Record<FinishInput, Omit<Channel, 'factor'> & { value: readonly number[] }>>;

function propertiesFor(input: FinishInput, [x, y, z]: readonly number[]): Partial<AnyMaterial> {
  switch (input) {
    case 'sheen':
      return { sheen: 1, sheenColor: new Color(x, y, z), sheenColorMap: null };
    case 'iridescenceThickness':
      return { iridescenceThicknessMinimum: x, iridescenceThicknessMaximum: x, iridescenceThicknessMap: null };
    case 'anisotropy':
      return { anisotropy: Math.hypot(x, y), anisotropyRotation: Math.atan2(y, x), anisotropyMap: null };
    case 'specularColor':
    case 'attenuationColor':
      return { [input]: new Color(x, y, z), [`${input}Map`]: null };
    default:
      return { [input]: x, [`${input}Map`]: null };
  }
}

/** A view of the material in which each node's value stands as the plain property, with no map. */
export function withNodeValues(material: AnyMaterial, values: FinishNodeValues): AnyMaterial {
  const properties = FINISH_INPUTS.flatMap((input) =>
    Object.entries(values[input] ? propertiesFor(input, values[input].value) : {}),
  );
  // They are defined and not assigned, since three's setters have the material compiled again.
  const own = Object.fromEntries(properties.map(([name, value]) => [name, { value }]));
  return Object.create(material, own) as AnyMaterial;
}

/** Gives the channels of `finish` the maps that their nodes were baked into. */
export function withNodePatterns(finish: Finish, values: FinishNodeValues): Finish {
  const patterned = { ...finish };
  for (const input of FINISH_INPUTS) {
    const name = PATTERNED_INPUTS[input];
    const { map, placement } = values[input] ?? {};
    if (name && finish[name] && map) patterned[name] = { ...finish[name], map, placement };
  }
  return patterned;
}
