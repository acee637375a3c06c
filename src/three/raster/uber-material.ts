// A material with every common feature and map of three's standard and physical ones, so that its one shader can draw
// what any of theirs would.
import {
  DataTexture,
  DoubleSide,
  FrontSide,
  LinearFilter,
  MeshPhysicalMaterial,
  MeshStandardMaterial,
  NearestFilter,
  NearestMipmapNearestFilter,
  RGBAFormat,
  UnsignedByteType,
  UVMapping,
  Vector2,
} from 'three/webgpu';
import type { BufferGeometry, Texture } from 'three/webgpu';
import type { AnyMaterial } from '../materials/kinds.js';

/** three writes each of these into a shader only if it is over 0. */
const FEATURES = ['clearcoat', 'sheen', 'iridescence', 'transmission'] as const;
const MAPS = ['map', 'normalMap', 'roughnessMap', 'metalnessMap', 'emissiveMap', 'aoMap'] as const;
/** These are uniforms, or the state of a pipeline. */
const VALUES = [
  'side',
  'color',
  'roughness',
  'metalness',
  'emissive',
  'emissiveIntensity',
  'normalScale',
  'aoMapIntensity',
  'ior',
  'specularColor',
  'specularIntensity',
  'clearcoatRoughness',
  'sheenColor',
  'sheenRoughness',
  'iridescenceIOR',
  'iridescenceThicknessMinimum',
  'iridescenceThicknessMaximum',
  'thickness',
  'attenuationColor',
  'attenuationDistance',
] as const;
/** These make no difference to a material that has nothing else. */
const IRRELEVANT = [
  'uuid',
  'name',
  'type',
  'version',
  'userData',
  'defines',
  '_listeners',
  'shadowSide',
  'blendColor',
  'envMapRotation',
  'clearcoatNormalScale',
];
const FOLLOWED = new Set<string>([...FEATURES.map((name) => `_${name}`), ...MAPS, ...VALUES, ...IRRELEVANT]);

/** So little of a feature cannot be seen. */
const TRACE = 1e-12;
const DEFAULTS = new MeshPhysicalMaterial();
const STOCK_CLASSES: unknown[] = [MeshStandardMaterial, MeshPhysicalMaterial];
const FLAT = new Vector2();

/** Whether a shader reads it as it reads any plain image. */
function isPlainMap(map: Texture | null | undefined): boolean {
  if (!map) return true;
  const isFiltered =
    map.magFilter !== NearestFilter && map.minFilter !== NearestFilter && map.minFilter !== NearestMipmapNearestFilter;
  const isImage = map.format === RGBAFormat && map.type === UnsignedByteType && !map.isRenderTargetTexture;
  return isImage && isFiltered && map.channel === 0 && map.mapping === UVMapping && !('isVideoTexture' in map);
}

/** Whether an uber material gives the same picture as `material` does on `geometry`. */
export function canImitate(material: AnyMaterial, { attributes }: BufferGeometry): boolean {
  if (!STOCK_CLASSES.includes(material.constructor)) return false;
  const hasFloats = ['position', 'normal', 'uv'].every((name) => attributes[name]?.array instanceof Float32Array);
  if (material.userData.rtgi || !hasFloats) return false;
  // The uber shader takes its tangents from the UVs.
  if (material.normalMap && attributes.tangent) return false;
  const isStock = ([name, value]: [string, unknown]): boolean =>
    FOLLOWED.has(name) || value === Reflect.get(DEFAULTS, name);
  return Object.entries(material).every(isStock) && MAPS.every((name) => isPlainMap(material[name]));
}

/** Makes uber materials, and has them follow others. */
export class UberMaterials {
  /** Each map has a white texture of its own, since three binds a texture once for all that read it. */
  readonly #blanks = MAPS.map(() => {
    const settings = { magFilter: LinearFilter, minFilter: LinearFilter, needsUpdate: true };
    return Object.assign(new DataTexture(new Uint8Array(4).fill(255)), settings);
  });

  create(isGlass: boolean): MeshPhysicalMaterial {
    const uber = new MeshPhysicalMaterial();
    for (const name of FEATURES) uber[name] = isGlass || name !== 'transmission' ? TRACE : 0;
    this.reset(uber);
    return uber;
  }

  /** Gives it the values for which three chooses the ubershader. That for both sides serves the front alone too. */
  reset(uber: MeshPhysicalMaterial): void {
    this.follow(uber, DEFAULTS);
    // three draws the two sides of glass one after the other.
    uber.side = uber.transmission > 0 ? FrontSide : DoubleSide;
  }

  /** It leaves the version of `uber` as it is, so that three does not choose a shader anew. */
  follow(uber: MeshPhysicalMaterial, material: AnyMaterial): void {
    for (const name of VALUES) Reflect.set(uber, name, material[name] ?? DEFAULTS[name]);
    for (const name of FEATURES) if (uber[name] > 0) uber[name] = Math.max(TRACE, material[name] ?? 0);
    for (const [i, name] of MAPS.entries()) uber[name] = material[name] ?? this.#blanks[i];
    if (!material.normalMap) uber.normalScale = FLAT;
  }

  dispose(): void {
    for (const blank of this.#blanks) blank.dispose();
  }
}
