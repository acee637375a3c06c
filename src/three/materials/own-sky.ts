// How a material's own environment map stands to the sky that rays see.
import type { Euler, MeshStandardNodeMaterial, Node, Texture } from 'three/webgpu';
import type { AnyMaterial } from './kinds.js';

export type Environment = Texture | Node;

/** The environment that rays see, unless sky domes are that. */
export interface SceneSky {
  source: Environment;
  rotation: Euler;
  intensity: number;
}

/** The other materials use their `envMap` as a colour, and not as light. */
export function environmentOf(material: AnyMaterial): Environment | undefined {
  if (!('isMeshStandardMaterial' in material)) return undefined;
  return (material as Partial<MeshStandardNodeMaterial>).envNode ?? material.envMap ?? undefined;
}

export const hasEnvMap = (material: AnyMaterial): boolean =>
  Boolean(material.envMap) && environmentOf(material) === material.envMap;

/** The `envMap` and intensity that most of these materials have, if most agree, and else those of one of them. */
export function commonestSky(materials: readonly (AnyMaterial | undefined)[]): SceneSky | undefined {
  // Boyer and Moore's majority vote.
  let leader: AnyMaterial | undefined;
  let lead = 0;
  for (const material of materials) {
    if (!material?.envMapIntensity) continue;
    if (lead === 0) leader = material;
    lead += material.envMap === leader!.envMap && material.envMapIntensity === leader!.envMapIntensity ? 1 : -1;
  }
  return leader && { source: leader.envMap!, rotation: leader.envMapRotation!, intensity: leader.envMapIntensity! };
}

/** How many times as bright a material's environment is as the sky, if it is the same one. For any other it is 0. */
export function skyGainOf(material: AnyMaterial, sky: SceneSky | undefined): number {
  const own = environmentOf(material);
  if (!own) return 1;
  if (own !== sky?.source || !(sky.intensity > 0)) return 0;
  if (!material.envMap) return 1;
  return material.envMapRotation!.equals(sky.rotation) ? material.envMapIntensity! / sky.intensity : 0;
}
