// What rays see of a material's normal or bump map, and of a physical material's glass and finishes.
import { TangentSpaceNormalMap, type Mesh, type Texture, type Vector2 } from 'three/webgpu';
import type { Channel, Finish, Glass } from '../../engine/index.js';
import { hasVolume, rgbOf, type AnyMaterial } from './kinds.js';
import { bitangentSignOf, isOpenSheet } from './mesh-shape.js';
import { placementOf, type TextureSources } from './texture-sources.js';

/** A colour of attenuation is no darker than this, which keeps its logarithm finite. */
const MIN_ATTENUATION = 1e-6;

const finite = (value: number | undefined, fallback = 0): number => (Number.isFinite(value) ? value! : fallback);

export function glassOf(material: AnyMaterial, mesh: Mesh): Glass {
  const { attenuationColor, attenuationDistance = Infinity } = material;
  const isSolid = hasVolume(material) && !isOpenSheet(mesh.geometry);
  // A sheet has no inside for a ray to measure, so the material's thickness stands for it.
  const depth = isSolid ? 1 : Math.max(0, finite(material.thickness)) * mesh.matrixWorld.getMaxScaleOnAxis();
  const density = attenuationDistance > 0 ? depth / attenuationDistance : 0;
  const [r, g, b] = rgbOf(attenuationColor).map(
    (kept) => -density * Math.log(Math.min(1, Math.max(MIN_ATTENUATION, kept))),
  );
  return {
    ior: Math.max(1, finite(material.ior, 1.5)),
    isSolid,
    absorption: [r, g, b],
    dispersion: Math.max(0, finite(material.dispersion)),
  };
}

export function finishOf(material: AnyMaterial, mesh: Mesh, textures: TextureSources): Finish {
  const channel = (factor: Channel['factor'], map: Texture | null | undefined): Channel => ({
    factor: typeof factor === 'number' ? finite(factor) : factor.map((value) => finite(value)),
    map: textures.of(map),
    placement: placementOf(map, material),
  });
  const normalChannel = (map: Texture, scale: Vector2): Channel =>
    channel([scale.x, scale.y * bitangentSignOf(mesh.geometry)], map);
  const { clearcoat = 0, sheen = 0, iridescence = 0, anisotropy = 0, anisotropyRotation = 0 } = material;
  const finish: Finish = {};
  if (material.normalMap && material.normalMapType === TangentSpaceNormalMap)
    finish.normal = normalChannel(material.normalMap, material.normalScale!);
  else if (!material.normalMap && material.bumpMap)
    finish.normal = channel([0, 0, material.bumpScale!], material.bumpMap);
  if (clearcoat > 0) {
    finish.coat = channel(clearcoat, material.clearcoatMap);
    finish.coatRoughness = channel(material.clearcoatRoughness!, material.clearcoatRoughnessMap);
    if (material.clearcoatNormalMap)
      finish.coatNormal = normalChannel(material.clearcoatNormalMap, material.clearcoatNormalScale!);
  }
  if (sheen > 0) {
    finish.sheen = channel(rgbOf(material.sheenColor, sheen), material.sheenColorMap);
    finish.sheenRoughness = channel(material.sheenRoughness!, material.sheenRoughnessMap);
  }
  if (iridescence > 0) {
    const [least, most] = [material.iridescenceThicknessMinimum!, material.iridescenceThicknessMaximum!];
    finish.iridescence = channel(iridescence, material.iridescenceMap);
    finish.film = channel(
      [least, most - least, Math.max(1, material.iridescenceIOR!)],
      material.iridescenceThicknessMap,
    );
  }
  if (anisotropy > 0) {
    const vector = [anisotropy * Math.cos(anisotropyRotation), anisotropy * Math.sin(anisotropyRotation)];
    finish.anisotropy = channel([...vector, bitangentSignOf(mesh.geometry)], material.anisotropyMap);
  }
  const tint = rgbOf(material.specularColor);
  if (material.specularColorMap || Math.min(...tint) < Math.max(...tint))
    finish.specularTint = channel(rgbOf(material.specularColor, 1 / Math.max(...tint)), material.specularColorMap);
  if (material.specularIntensityMap) finish.specular = channel(1, material.specularIntensityMap);
  return finish;
}
