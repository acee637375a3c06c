import type { SkyMesh } from 'three/addons/objects/SkyMesh.js';
import { CubeCamera, CubeRenderTarget, HalfFloatType, Mesh, Scene, Vector3 } from 'three/webgpu';
import type { Light, Object3D, PerspectiveCamera, Texture } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { SyncContext } from '../context.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { boxOfAll } from './sky-domes.js';

const FACE_SIZE = 256;

/** A cube map of the scene's sky meshes, seen from their middle. */
export class DomeCube {
  readonly #target = new CubeRenderTarget(FACE_SIZE, { type: HalfFloatType });
  readonly texture: Texture = this.#target.texture;
  readonly #camera = new CubeCamera(1, 2, this.#target);
  readonly #scene = Object.assign(new Scene(), { matrixWorldAutoUpdate: false });
  readonly #standIns = new WeakMap<Object3D, Object3D>();

  /** The lights are for a dome that takes light. */
  draw(domes: readonly MeshProxy[], { renderer, contents, suns }: SyncContext): void {
    const [box, camera] = [boxOfAll(domes), this.#camera];
    const size = box.getSize(new Vector3()).length();
    for (const face of camera.children as PerspectiveCamera[]) {
      Object.assign(face, { near: size / 1000, far: size * 10 }).updateProjectionMatrix();
    }
    box.getCenter(camera.position);
    const copies = domes.map(({ object: dome }) => {
      const { geometry, material, matrixWorld, renderOrder } = dome;
      const copy = getOrCreate(this.#standIns, dome, () => new Mesh());
      return Object.assign(copy, { geometry, material, matrixWorld, renderOrder, frustumCulled: false });
    });
    const lights = [...contents.ambientLights, ...suns].map((light) =>
      getOrCreate(this.#standIns, light, () =>
        Object.assign(Object.create(light) as Light, { children: [], castShadow: false }),
      ),
    );
    this.#scene.children = [...copies, ...lights];
    // A light object already gives the sun's light, which must not count twice.
    const discs =
      suns.length > 0 ? domes.flatMap(({ object: dome }) => (dome as Partial<SkyMesh>).showSunDisc ?? []) : [];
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
