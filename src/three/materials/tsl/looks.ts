// The materials whose colour depends on the view. Rays see their mean over all views.
import { cubeTexture, equirectUV, float, materialReference, mix, texture, vec3 } from 'three/tsl';
import { AddOperation, MixOperation, Vector3 } from 'three/webgpu';
import type { CubeTexture, Material, MeshMatcapMaterial, MeshPhongMaterial, Node, Texture } from 'three/webgpu';
import type { DirtyCheck } from '../../../util/dirty-check.js';

export type Vec3 = Node<'vec3'>;
export type WithLook = Material &
  Partial<Pick<MeshPhongMaterial, 'envMap' | 'combine'> & Pick<MeshMatcapMaterial, 'matcap'>>;

const SAMPLE_COUNT = 16;

/** The mean of `sample` over a Fibonacci lattice on the unit square. */
export function meanOf(sample: (u: number, angle: number) => Vec3): Vec3 {
  const samples = Array.from({ length: SAMPLE_COUNT }, (_, i) => sample((i + 0.5) / SAMPLE_COUNT, 2.399963 * i));
  return samples.reduce((sum, next) => sum.add(next)).div(SAMPLE_COUNT);
}

const environmentAt = (map: Texture, direction: Vec3): Vec3 =>
  ('isCubeTexture' in map
    ? cubeTexture(map as CubeTexture, direction, float(0))
    : texture(map, equirectUV(direction), 0)
  ).rgb;

/** The map that a Basic, Lambert or Phong material blends into its colour. */
const blendedMapOf = (material: WithLook): Texture | null | undefined =>
  material.combine === undefined ? undefined : material.envMap;

export const hasLook = (material: WithLook): boolean =>
  Boolean(blendedMapOf(material)) || material.matcap !== undefined || 'isMeshNormalMaterial' in material;

/** Adds what `withLook` builds its nodes from. */
export const addLook = (check: DirtyCheck, material: WithLook): DirtyCheck =>
  check.add(blendedMapOf(material)).add(material.combine).add(material.matcap);

/** `color` with the material's blended environment map, if it has one: along `direction`, or else by its mean. */
export function withEnvironment(material: WithLook, color: Vec3, direction?: Vec3): Vec3 {
  const map = blendedMapOf(material);
  if (!map) return color;
  const at = (u: number, angle: number): Vec3 =>
    environmentAt(map, vec3(new Vector3().setFromSphericalCoords(1, Math.acos(1 - 2 * u), angle)));
  const seen = direction ? environmentAt(map, direction) : meanOf(at);
  const share = float(materialReference('reflectivity', 'float') as unknown as Node<'float'>);
  if (material.combine === AddOperation) return color.add(seen.mul(share));
  return mix(color, material.combine === MixOperation ? seen : color.mul(seen), share);
}
