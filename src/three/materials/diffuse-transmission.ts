import type { GLTFLoaderPlugin, GLTFParser } from 'three/addons/loaders/GLTFLoader.js';
import { Color, MeshPhysicalMaterial, SRGBColorSpace, type Texture } from 'three/webgpu';
import { putFirst } from '../internals/gltf-parser.js';

const EXTENSION = 'KHR_materials_diffuse_transmission';

interface TextureInfo {
  index: number;
  texCoord?: number;
}

interface Extension {
  diffuseTransmissionFactor?: number;
  diffuseTransmissionTexture?: TextureInfo;
  diffuseTransmissionColorFactor?: number[];
  diffuseTransmissionColorTexture?: TextureInfo;
}

/** It keeps the extension's textures through `clone`, which `userData` does not. */
export class DiffuseTransmissionMaterial extends MeshPhysicalMaterial {
  diffuseTransmission = 0;
  diffuseTransmissionColor = new Color(1, 1, 1);
  /** Its alpha channel multiplies the share. */
  diffuseTransmissionMap: Texture | null = null;
  diffuseTransmissionColorMap: Texture | null = null;

  constructor(parameters?: ConstructorParameters<typeof MeshPhysicalMaterial>[0]) {
    super();
    if (parameters) this.setValues(parameters);
  }

  override copy(source: this): this {
    super.copy(source);
    this.diffuseTransmission = source.diffuseTransmission ?? 0;
    this.diffuseTransmissionColor.copy(source.diffuseTransmissionColor ?? new Color(1, 1, 1));
    this.diffuseTransmissionMap = source.diffuseTransmissionMap ?? null;
    this.diffuseTransmissionColorMap = source.diffuseTransmissionColorMap ?? null;
    return this;
  }
}

/**
 * Makes GLTFLoader read `KHR_materials_diffuse_transmission`, so that leaves and paper glow when lit from behind.
 *
 * ```ts
 * new GLTFLoader().register(gltfDiffuseTransmission);
 * ```
 */
export function gltfDiffuseTransmission(parser: GLTFParser): GLTFLoaderPlugin {
  const { materials = [] } = parser.json as { materials?: { extensions?: Record<string, Extension | undefined> }[] };
  const extensionOf = (index: number): Extension | undefined => materials[index].extensions?.[EXTENSION];
  const plugin: GLTFLoaderPlugin = {
    name: EXTENSION,
    getMaterialType: (index) => (extensionOf(index) ? (DiffuseTransmissionMaterial as never) : null),
    async extendMaterialParams(index, parameters): Promise<void> {
      const extension = extensionOf(index);
      if (!extension) return;
      const { diffuseTransmissionTexture: share, diffuseTransmissionColorTexture: color } = extension;
      parameters.diffuseTransmission = extension.diffuseTransmissionFactor ?? 0;
      parameters.diffuseTransmissionColor = new Color().fromArray(
        extension.diffuseTransmissionColorFactor ?? [1, 1, 1],
      );
      await Promise.all([
        share && parser.assignTexture(parameters, 'diffuseTransmissionMap', share),
        color && parser.assignTexture(parameters, 'diffuseTransmissionColorMap', color, SRGBColorSpace),
      ]);
    },
    // three's own plugins, for clearcoat and the like, would choose another type of material.
    beforeRoot(): null {
      putFirst(parser, plugin);
      return null;
    },
  };
  return plugin;
}
