import { cubeTexture, equirectDirection, equirectUV, float, screenUV, texture, uniform, vec2, vec4 } from 'three/tsl';
import {
  CubeCamera,
  CubeRenderTarget,
  HalfFloatType,
  Matrix4,
  Mesh,
  NodeMaterial,
  QuadMesh,
  RendererUtils,
  RenderTarget,
  Scene,
  Vector3,
} from 'three/webgpu';
import type { CubeTexture, Node, Texture, WebGPURenderer } from 'three/webgpu';
import type { SourceTexture } from '../materials/description.js';
import type { SkyDescription } from '../world/description.js';
import { gpuTextureOf } from './backend.js';
import { Signature } from './signature.js';
import { materialsOf, worldBox, type Survey } from './survey.js';

const MAP_WIDTH = 1024;
const DOME_FACE_SIZE = 256;

interface Uniform {
  isUniformNode: true;
  value: number | object;
}

/** What decides a dome's look, as far as can be told from outside its shader. */
function signDome(signature: Signature, dome: Mesh): void {
  signature.add(dome).addAll(dome.quaternion.toArray());
  for (const { id, version, color, map } of materialsOf(dome))
    signature.addAll([id, version, color?.getHex(), map, map?.version]);
  for (const field of Object.values(dome) as (Partial<Uniform> | null)[]) {
    if (field?.isUniformNode)
      signature.addAll(typeof field.value === 'object' ? Object.values(field.value) : [field.value]);
  }
}

/** Draws whatever the scene has for a sky into one equirectangular map, whenever that changes. */
export class Environment {
  readonly #renderer: WebGPURenderer;
  readonly #map = new RenderTarget(MAP_WIDTH, MAP_WIDTH / 2, { type: HalfFloatType, depthBuffer: false });
  readonly #domeCube = new CubeRenderTarget(DOME_FACE_SIZE, { type: HalfFloatType });
  readonly #material = new NodeMaterial();
  readonly #sky_from_world = uniform(new Matrix4());
  readonly #signature = new Signature();
  #drawn: Node | Texture | undefined;
  #source: SourceTexture | undefined;

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
  }

  /** The scene's environment comes first, then sky domes, then a material's own map: each is the same sky. */
  update(scene: Scene, survey: Survey): Pick<SkyDescription, 'environment' | 'environmentIntensity'> {
    const own = scene.environmentNode ?? scene.environment;
    const domes = own ? [] : survey.skyDomes;
    const sky = own ?? (domes.length > 0 ? this.#domeCube.texture : survey.envMap);
    if (!sky || ('isTexture' in sky && sky.version === 0 && !sky.isRenderTargetTexture))
      return { environmentIntensity: 0 };

    if (own) this.#sky_from_world.value.makeRotationFromEuler(scene.environmentRotation).transpose();
    else this.#sky_from_world.value.identity();
    this.#signature
      .add(sky)
      .add(sky.version)
      .add((sky as Partial<Texture>).pmremVersion)
      .addAll(this.#sky_from_world.value.elements);
    for (const dome of domes) signDome(this.#signature, dome);
    if (this.#signature.changed()) {
      const state = RendererUtils.resetRendererState(this.#renderer, {} as RendererUtils.RendererState);
      if (domes.length > 0)
        this.#drawDomes(
          domes,
          [...survey.lights.keys()].some((light) => 'isDirectionalLight' in light || 'isSunLight' in light),
        );
      this.#drawMap(sky);
      RendererUtils.restoreRendererState(this.#renderer, state);
    }
    return { environment: this.#source, environmentIntensity: own ? scene.environmentIntensity : 1 };
  }

  dispose(): void {
    this.#map.dispose();
    this.#domeCube.dispose();
    this.#material.dispose();
  }

  #drawDomes(domes: readonly Mesh[], hasSun: boolean): void {
    const scene = new Scene();
    const box = worldBox(domes[0]);
    const size = box.getSize(new Vector3()).length();
    const camera = new CubeCamera(size / 1000, size * 10, this.#domeCube);
    box.getCenter(camera.position);
    for (const dome of domes) {
      const copy = new Mesh(dome.geometry, dome.material);
      copy.matrixAutoUpdate = copy.frustumCulled = false;
      copy.matrix.copy(dome.matrixWorld);
      scene.add(copy);
    }
    // A light object already gives the sun's light, which must not count twice.
    const discs = hasSun ? domes.flatMap((dome) => (dome as { showSunDisc?: Uniform }).showSunDisc ?? []) : [];
    const shown = discs.map(({ value }) => value);
    for (const disc of discs) disc.value = 0;
    camera.update(this.#renderer, scene);
    discs.forEach((disc, i) => (disc.value = shown[i]));
  }

  #drawMap(sky: Node | Texture): void {
    if (sky !== this.#drawn) {
      const direction = this.#sky_from_world.mul(
        vec4(equirectDirection(vec2(screenUV.x, screenUV.y.oneMinus())), 0),
      ).xyz;
      const level = float(0);
      let radiance: Node;
      if ('isNode' in sky)
        radiance = (sky as Node<'vec4'>).context({ getUV: () => direction, getTextureLevel: () => level });
      else if ('isCubeTexture' in sky) radiance = cubeTexture(sky as CubeTexture, direction, level);
      else radiance = texture(sky, equirectUV(direction), level);
      this.#material.fragmentNode = vec4((radiance as Node<'vec4'>).rgb.min(65000), 1);
      this.#material.needsUpdate = true;
      this.#drawn = sky;
    }
    this.#renderer.setRenderTarget(this.#map);
    new QuadMesh(this.#material).render(this.#renderer);
    this.#source = { texture: gpuTextureOf(this.#renderer, this.#map.texture)!, version: 0 };
  }
}
