// three no longer reads KHR_materials_pbrSpecularGlossiness. Such materials are converted to metallic-roughness.
import type { GLTFLoaderPlugin, GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import { mix, screenUV, sRGBTransferOETF, texture, uniform, vec3, vec4 } from 'three/tsl';
import {
  DataTexture,
  FloatType,
  LinearFilter,
  NearestFilter,
  NoColorSpace,
  SRGBColorSpace,
  Vector3,
} from 'three/webgpu';
import type { Material, MeshPhysicalMaterial, Node, Texture, WebGPURenderer } from 'three/webgpu';
import { drawPixels, type ImageSize } from '../../three/draw-pixels.js';
import { texturesOf } from './materials.js';

const EXTENSION = 'KHR_materials_pbrSpecularGlossiness';
/** The reflectance of every dielectric in the metallic-roughness model. */
const DIELECTRIC = 0.04;

interface Extension {
  diffuseFactor?: number[];
  diffuseTexture?: object;
  specularFactor?: number[];
  glossinessFactor?: number;
  specularGlossinessTexture?: object;
}

interface MaterialJson {
  pbrMetallicRoughness?: object;
  extensions?: Record<string, object | undefined>;
  extras?: object;
}

/** Marks, in `userData`, a material that holds its specular colour and texture in `specularColor` and its map. */
const UNCONVERTED = 'isSpecularGlossiness';

/** Rewrites the materials so that GLTFLoader loads their textures. `convertSpecularGlossiness` does the rest. */
export function gltfSpecularGlossiness(parser: GLTFParser): GLTFLoaderPlugin {
  for (const material of (parser.json as { materials?: MaterialJson[] }).materials ?? []) {
    const { [EXTENSION]: extension, ...others } = material.extensions ?? {};
    if (!extension) continue;
    const { diffuseFactor, diffuseTexture, specularFactor = [1, 1, 1], glossinessFactor = 1 } = extension as Extension;
    const { specularGlossinessTexture } = extension as Extension;
    material.pbrMetallicRoughness = {
      baseColorFactor: diffuseFactor,
      baseColorTexture: diffuseTexture,
      metallicFactor: 0,
      roughnessFactor: 1 - glossinessFactor,
    };
    // A plain dielectric needs no more than a tint of the usual reflectance.
    const isDielectric = !specularGlossinessTexture && Math.max(...specularFactor) <= DIELECTRIC;
    const specularColorFactor = specularFactor.map((value) => (isDielectric ? value / DIELECTRIC : value));
    material.extensions = {
      ...others,
      KHR_materials_specular: { specularColorFactor, specularColorTexture: specularGlossinessTexture },
    };
    if (!isDielectric && !others.KHR_materials_unlit) material.extras = { ...material.extras, [UNCONVERTED]: true };
  }
  return { name: EXTENSION };
}

const isUnconverted = (material: Material): material is MeshPhysicalMaterial =>
  UNCONVERTED in material.userData && 'specularColor' in material;

const brightness = (color: Node<'vec3'>): Node<'float'> =>
  color
    .mul(color)
    .dot(vec3(0.299, 0.587, 0.114))
    .sqrt();

/**
 * The base colour and metalness that reflect as much, diffusely and specularly, as the material does. They follow from
 * diffuse (1 - max specular) = base (1 - metal) (1 - DIELECTRIC) and specular = mix(DIELECTRIC, base, metal).
 */
function solve(material: MeshPhysicalMaterial): { base: Node<'vec4'>; finish: Node<'vec4'> } {
  const sample = (map: Texture | null): Node<'vec4'> => (map ? texture(map, screenUV) : vec4(1));
  const [diffuseTexel, specularTexel] = [sample(material.map), sample(material.specularColorMap)];
  const specular = specularTexel.rgb.mul(uniform(new Vector3().setFromColor(material.specularColor)));
  const diffuse = diffuseTexel.rgb.mul(uniform(new Vector3().setFromColor(material.color))).mul(
    specular.r
      .max(specular.g)
      .max(specular.b)
      .oneMinus()
      .div(1 - DIELECTRIC),
  );
  const b = brightness(diffuse)
    .add(brightness(specular))
    .sub(2 * DIELECTRIC);
  const excess = brightness(specular).sub(DIELECTRIC).max(0);
  const root = b
    .mul(b)
    .add(excess.mul(4 * DIELECTRIC))
    .sqrt()
    .sub(b)
    .div(2 * DIELECTRIC);
  const metal = root.mul(excess.sign()).clamp();
  const asDielectric = diffuse.div(metal.oneMinus().max(1e-4));
  const asMetal = specular.sub(metal.oneMinus().mul(DIELECTRIC)).div(metal.max(1e-4));
  const roughness = specularTexel.a.mul(uniform(1 - material.roughness)).oneMinus();
  return {
    base: vec4(mix(asDielectric, asMetal, metal.mul(metal)).clamp(), diffuseTexel.a),
    finish: vec4(1, roughness, metal, 1),
  };
}

function haveOneMapping(a: Texture, b: Texture): boolean {
  const key = ({ channel, offset, repeat, rotation }: Texture): string =>
    [channel, ...offset, ...repeat, rotation].join();
  return key(a) === key(b);
}

const largest = (maps: Texture[]): Texture => maps.reduce((a, b) => (b.width * b.height > a.width * a.height ? b : a));
const sourceMapsOf = ({ map, specularColorMap }: MeshPhysicalMaterial): Texture[] =>
  [map, specularColorMap].filter((each) => each !== null);

/** For the texture budget: an entry for each texture that the material will have, as large as that will be. */
export function plannedTextures(material: Material): { shared: Texture[]; own: Texture[] } {
  const sources = isUnconverted(material) ? sourceMapsOf(material) : [];
  const shared = texturesOf(material).filter((each) => !sources.includes(each));
  return { shared, own: sources.length > 0 ? [largest(sources), largest(sources)] : [] };
}

/** Draws `node` into a new texture with the size, the sampler and the mapping of `like`. */
async function bake(renderer: WebGPURenderer, node: Node, like: Texture, colorSpace: string): Promise<Texture> {
  const { width, height, name, channel, rotation, wrapS, wrapT, minFilter, magFilter } = like;
  const size: ImageSize = { width, height };
  const baked = new DataTexture(await drawPixels(renderer, node, size), width, height);
  baked.offset.copy(like.offset);
  baked.repeat.copy(like.repeat);
  const generateMipmaps = minFilter !== NearestFilter && minFilter !== LinearFilter;
  const sampler = { wrapS, wrapT, minFilter, magFilter, generateMipmaps };
  return Object.assign(baked, { name, channel, rotation, colorSpace, ...sampler, needsUpdate: true });
}

async function convert(
  material: MeshPhysicalMaterial,
  renderer: WebGPURenderer,
  warn: (message: string) => void,
): Promise<void> {
  const maps = sourceMapsOf(material);
  const { base, finish } = solve(material);
  if (maps.length === 0) {
    const [color, [, , metalness]] = await Promise.all(
      [base, finish].map((node) => drawPixels(renderer, node, { width: 1, height: 1 }, FloatType)),
    );
    material.color.fromArray(color);
    material.metalness = metalness;
  } else if (maps.length === 2 && !haveOneMapping(maps[0], maps[1])) {
    warn(
      `the material ${JSON.stringify(material.name)} maps its diffuse and specular textures differently, so of the latter only the glossiness is used`,
    );
    Object.assign(material, { roughnessMap: await bake(renderer, finish, maps[1], NoColorSpace), roughness: 1 });
  } else {
    const encoded = vec4(sRGBTransferOETF(base.rgb) as Node<'vec3'>, base.a);
    const map = await bake(renderer, encoded, largest(maps), SRGBColorSpace);
    const roughnessMap = await bake(renderer, finish, largest(maps), NoColorSpace);
    Object.assign(material, { map, roughnessMap, metalnessMap: roughnessMap, roughness: 1, metalness: 1 });
    material.color.setScalar(1);
  }
  material.specularColor.setScalar(1);
  material.specularColorMap = null;
  delete material.userData[UNCONVERTED];
  // This frees the copies on the GPU. One that another material still uses is uploaded again.
  for (const map of maps) map.dispose();
}

/** Call it once the textures are decoded. It runs on the GPU, which also reads the compressed ones. */
export async function convertSpecularGlossiness(
  materials: Iterable<Material>,
  renderer: WebGPURenderer,
  warn: (message: string) => void,
): Promise<void> {
  for (const material of materials) if (isUnconverted(material)) await convert(material, renderer, warn);
}
