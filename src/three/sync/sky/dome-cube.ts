import { CubeCamera, CubeRenderTarget, HalfFloatType, Mesh, Scene, Vector3 } from 'three/webgpu';
import type { BufferAttribute, Light, Object3D, PerspectiveCamera, Texture, WebGPURenderer } from 'three/webgpu';
import type { DirtyCheck } from '../../../util/dirty-check.js';
import { getOrCreate } from '../../../util/maps.js';
import { materialsOf } from '../../materials/kinds.js';
import { boxOfAll } from './sky-domes.js';

const FACE_SIZE = 256;

interface Uniform {
  value: number | object;
}

/** Adds what a dome is made of to one dirty check, and to another what an application may animate besides its shader's uniforms. */
export function addDome(makeup: DirtyCheck, look: DirtyCheck, dome: Mesh): void {
  makeup.add(dome);
  look.addAll(dome.quaternion.toArray()).add((dome.geometry.attributes.color as BufferAttribute | undefined)?.version);
  for (const { id, version, color, emissive, map } of materialsOf(dome)) {
    makeup.addAll([id, version, map]);
    look.addAll([color?.r, color?.g, color?.b, emissive?.r, emissive?.g, emissive?.b]);
    if (map) look.addAll([map.version, ...map.offset, ...map.repeat, map.rotation]);
  }
}

/** A cube map of the scene's sky meshes, seen from their middle. */
export class DomeCube {
  readonly #target = new CubeRenderTarget(FACE_SIZE, { type: HalfFloatType });
  readonly #camera = new CubeCamera(1, 2, this.#target);
  readonly #scene = Object.assign(new Scene(), { matrixWorldAutoUpdate: false });
  readonly #standIns = new WeakMap<Object3D, Object3D>();

  get texture(): Texture {
    return this.#target.texture;
  }

  /** The lights are for a dome that takes light. */
  draw(
    renderer: WebGPURenderer,
    domes: readonly Mesh[],
    ambientLights: readonly Light[],
    suns: readonly Light[],
  ): void {
    const [box, camera] = [boxOfAll(domes), this.#camera];
    const size = box.getSize(new Vector3()).length();
    for (const face of camera.children as PerspectiveCamera[]) {
      Object.assign(face, { near: size / 1000, far: size * 10 }).updateProjectionMatrix();
    }
    box.getCenter(camera.position);
    const copies = domes.map((dome) => {
      const { geometry, material, matrixWorld, renderOrder } = dome;
      const copy = getOrCreate(this.#standIns, dome, () => new Mesh());
      return Object.assign(copy, { geometry, material, matrixWorld, renderOrder, frustumCulled: false });
    });
    const lights = [...ambientLights, ...suns].map((light) =>
      getOrCreate(this.#standIns, light, () =>
        Object.assign(Object.create(light) as Light, { children: [], castShadow: false }),
      ),
    );
    this.#scene.children = [...copies, ...lights];
    // A light object already gives the sun's light, which must not count twice.
    const discs = suns.length > 0 ? domes.flatMap((dome) => (dome as { showSunDisc?: Uniform }).showSunDisc ?? []) : [];
    const shown = discs.map(({ value }) => value);
    for (const disc of discs) disc.value = 0;
    camera.updateMatrixWorld();
    camera.update(renderer, this.#scene);
    discs.forEach((disc, i) => (disc.value = shown[i]));
  }

  dispose(): void {
    this.#target.dispose();
  }
}
