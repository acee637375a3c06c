import type { Material, Mesh, Object3D, Texture } from 'three/webgpu';

export function materialsIn(root: Object3D): Set<Material> {
  const materials = new Set<Material>();
  root.traverse((object) => {
    for (const material of [(object as Partial<Mesh>).material ?? []].flat()) materials.add(material);
  });
  return materials;
}

/** Each once, though it may serve as several maps. */
export function texturesOf(material: Material): Texture[] {
  return [...new Set(Object.values(material) as (Texture | null)[])].filter((value): value is Texture =>
    Boolean(value?.isTexture),
  );
}
