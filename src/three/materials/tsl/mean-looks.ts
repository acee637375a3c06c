// The mean over all views of a material whose colour depends on the view. It is downloaded with the code for node materials.
import { context, float, isolate, materialReference, pmremTexture, texture, vec2, vec3 } from 'three/tsl';
import type { Node, TextureNode } from 'three/webgpu';
import type { Environment } from '../own-sky.js';
import { meanOf, withEnvironment, type Vec3, type WithLook } from './looks.js';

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
