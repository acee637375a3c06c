// The materials whose colour depends on the view. Rays see their mean over all views.
import {
  context,
  cubeTexture,
  equirectUV,
  float,
  isolate,
  materialReference,
  mix,
  pmremTexture,
  texture,
  vec2,
  vec3,
} from 'three/tsl';
import { AddOperation, MixOperation, Vector3 } from 'three/webgpu';
import type {
  CubeTexture,
  Material,
  MeshMatcapMaterial,
  MeshPhongMaterial,
  Node,
  Texture,
  TextureNode,
} from 'three/webgpu';
import type { DirtyCheck } from '../../../util/dirty-check.js';
import type { Environment } from '../own-sky.js';

type Vec3 = Node<'vec3'>;
type WithLook = Material & Partial<Pick<MeshPhongMaterial, 'envMap' | 'combine'> & Pick<MeshMatcapMaterial, 'matcap'>>;

const SAMPLE_COUNT = 16;
/** The linear mean of a ball's normals, as MeshNormalMaterial shows them. */
const MEAN_NORMAL_COLOR = [0.27, 0.27, 0.69] as const;
/** The mean of the gradient that three shows for a missing matcap. */
const MEAN_DEFAULT_MATCAP = 0.5;

/** The mean of these four normals' irradiance is exact for its first three bands of spherical harmonics. */
const TETRAHEDRON = [
  [1, 1, 1],
  [1, -1, -1],
  [-1, 1, -1],
  [-1, -1, 1],
] as const;

/** The mean of `sample` over a Fibonacci lattice on the unit square. */
function meanOf(sample: (u: number, angle: number) => Vec3): Vec3 {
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

/** The irradiance that a physical material's own environment gives, as a mean over all normals. */
export function meanIrradianceOf({ envMap }: WithLook, environment: Environment): Vec3 {
  const source = 'isTextureNode' in environment ? (environment as TextureNode).value : environment;
  const node = 'isTexture' in source ? pmremTexture(source) : source;
  const toward = (normal: Vec3): Vec3 =>
    vec3(isolate(context(node, { getUV: () => normal, getTextureLevel: () => float(1) })) as unknown as Vec3);
  const sum = TETRAHEDRON.map((corner) => toward(vec3(...corner).normalize())).reduce((all, next) => all.add(next));
  const intensity = envMap ? (materialReference('envMapIntensity', 'float') as unknown as Node<'float'>) : 1;
  return sum.mul(intensity, Math.PI / TETRAHEDRON.length);
}

/** `color` as the material shows it on average. */
export function withLook(material: WithLook, color: Vec3): Vec3 {
  const { matcap } = material;
  if ('isMeshNormalMaterial' in material) return vec3(...MEAN_NORMAL_COLOR);
  if (matcap === undefined) return withEnvironment(material, color);
  if (!matcap) return color.mul(MEAN_DEFAULT_MATCAP);
  const at = (u: number, angle: number): Vec3 =>
    texture(
      matcap,
      vec2(Math.cos(angle), Math.sin(angle))
        .mul(0.495 * Math.sqrt(u))
        .add(0.5),
      0,
    ).rgb;
  return color.mul(meanOf(at));
}
