// A new kind of material needs a shader for the pre-pass and another for the picture, and building both in one frame
// doubles the stall. So for its first frame the pre-pass draws it with a plain material, whose shader is built ahead.
import { BufferGeometry, Float32BufferAttribute, Mesh, MeshStandardMaterial } from 'three/webgpu';
import type { Material, Side, WebGPURenderer } from 'three/webgpu';
import { hasShaderFor } from '../internals/built-shaders.js';
import { isRigid, type DrawFunction } from '../internals/draw-cache.js';
import { withOverrides } from '../internals/overrides.js';
import { hasCoatLayer, hasHoles, hasLightMap, takesLight, type AnyMaterial } from '../materials/kinds.js';

type Draw = Parameters<DrawFunction>;

/** Whether a plain material covers the same pixels, and takes the same kind of light. */
function isOrdinary(material: AnyMaterial): boolean {
  const { transparent, displacementMap, wireframe, polygonOffset, stencilWrite, envMap, userData } = material;
  const isSpecial = [transparent, displacementMap, wireframe, polygonOffset, stencilWrite, envMap, userData.rtgi];
  if (isSpecial.some(Boolean) || hasHoles(material) || hasCoatLayer(material) || hasLightMap(material)) return false;
  const hasNodes = Object.values(material).some((value: unknown) => (value as { isNode?: boolean } | null)?.isNode);
  return (
    !hasNodes && !('isNodeMaterial' in material) && takesLight(material) && material.depthTest && material.depthWrite
  );
}

/** The plain materials of one pre-pass. */
export class Placeholders {
  /** Whether their shaders are compiled. */
  areReady = false;
  readonly #renderer: WebGPURenderer;
  /** three keeps a shader only while something uses it, so each side has a mesh that is never drawn. */
  readonly #keepers: Mesh<BufferGeometry, Material>[];
  readonly #geometry = new BufferGeometry();
  /** The first render that drew each material. */
  readonly #firstRenders = new WeakMap<Material, number>();
  readonly #used: Material[] = [];
  #render = 0;

  constructor(renderer: WebGPURenderer, sides: readonly Side[]) {
    this.#renderer = renderer;
    for (const name of ['position', 'normal']) this.#geometry.setAttribute(name, new Float32BufferAttribute(9, 3));
    this.#keepers = sides.map((side) => new Mesh(this.#geometry, new MeshStandardMaterial({ side })));
  }

  /** Returns what takes the place of every draw in a pass that is being compiled, to have their shaders built. */
  compiling(): DrawFunction {
    const keepers = [...this.#keepers];
    return (_object, scene, camera, _geometry, _material, _group, ...rest) => {
      for (const keeper of keepers.splice(0))
        this.#renderer.renderObject(keeper, scene, camera, keeper.geometry, keeper.material, null, ...rest);
    };
  }

  beginRender(): void {
    this.#render++;
    for (const material of this.#used.splice(0)) material.dispose();
  }

  /** Makes a draw with a plain material if that puts off building a shader, and returns whether it did. */
  tryToDraw(draw: Draw): boolean {
    const [object, scene, camera, geometry, material, ...rest] = draw;
    const firstRender = this.#firstRenders.get(material);
    if (firstRender === undefined) this.#firstRenders.set(material, this.#render);
    else if (firstRender !== this.#render) return false;
    if (!this.areReady || scene.overrideMaterial || !isRigid(object) || !isOrdinary(material)) return false;
    const { position, normal } = geometry.attributes;
    if (!normal || hasShaderFor(this.#renderer, draw)) return false;

    const { side, color, metalness = 0, roughness = 1 } = material as AnyMaterial;
    const placeholder = new MeshStandardMaterial({ side, color });
    this.#used.push(placeholder);
    const plainDraw: Draw = [object, scene, camera, geometry, placeholder, ...rest];
    return withOverrides(object, { receiveShadow: false }, () => {
      // three chooses a shader by all of a mesh's attributes, and by which of a material's numbers are 0.
      const isBuilt = (): boolean => hasShaderFor(this.#renderer, plainDraw);
      if (!withOverrides(geometry, { attributes: { position, normal } }, isBuilt)) return false;
      Object.assign(placeholder, { metalness, roughness });
      this.#renderer.renderObject(...plainDraw);
      return true;
    });
  }

  dispose(): void {
    for (const owned of [...this.#used, ...this.#keepers.map(({ material }) => material), this.#geometry])
      owned.dispose();
  }
}
