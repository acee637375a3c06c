import {
  cubeTexture,
  equirectDirection,
  equirectUV,
  float,
  floatBitsToUint,
  screenUV,
  texture,
  uniform,
  vec2,
  vec3,
  vec4,
} from 'three/tsl';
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
import type { BufferAttribute, CubeTexture, Node, PerspectiveCamera, Texture, WebGPURenderer } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { SkyDescription, SourceTexture } from '../../../engine/index.js';
import { gpuTextureOf } from '../../internals/backend.js';
import { ShaderInputs } from '../shader-inputs.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { materialsOf } from '../../materials/kinds.js';
import type { SceneLights } from '../lights/scene-lights.js';
import { worldBox } from './sky-domes.js';

const MAP_WIDTH = 1024;
const DOME_FACE_SIZE = 256;
/** A sky that the application changes in every frame is drawn once in this many frames. */
const CHANGING_INTERVAL = 8;
/** A sky that only time moves is drawn once in this many frames. */
const DRIFTING_INTERVAL = 32;
const MAX_RADIANCE = 65000;
const INFINITY_BITS = 0x7f800000;

/** Caps a value, and gives 0 if it is negative or NaN. It tests the bits, since a compiler may assume that no float is NaN. */
const finite = (value: Node<'float'>): Node<'float'> =>
  (floatBitsToUint(value) as unknown as Node<'uint'>)
    .greaterThan(INFINITY_BITS)
    .select(float(0), value.min(MAX_RADIANCE));

interface Uniform {
  value: number | object;
}

/** Adds what a dome is made of to one dirty check, and to another what an application may animate besides its shader's uniforms. */
function addDome(makeup: DirtyCheck, look: DirtyCheck, dome: Mesh): void {
  makeup.add(dome);
  look.addAll(dome.quaternion.toArray()).add((dome.geometry.attributes.color as BufferAttribute | undefined)?.version);
  for (const { id, version, color, map } of materialsOf(dome)) {
    makeup.addAll([id, version, map]);
    look.addAll([color?.r, color?.g, color?.b]);
    if (map) look.addAll([map.version, ...map.offset, ...map.repeat, map.rotation]);
  }
}

/** Draws whatever the scene has for a sky into one equirectangular map, whenever that changes. */
export class Environment {
  readonly #renderer: WebGPURenderer;
  readonly #map = new RenderTarget(MAP_WIDTH, MAP_WIDTH / 2, { type: HalfFloatType, depthBuffer: false });
  readonly #domeCube = new CubeRenderTarget(DOME_FACE_SIZE, { type: HalfFloatType });
  readonly #domeCamera = new CubeCamera(1, 2, this.#domeCube);
  readonly #domeScene = new Scene();
  readonly #domeCopies = new WeakMap<Mesh, Mesh>();
  readonly #material = new NodeMaterial();
  readonly #quad = new QuadMesh(this.#material);
  readonly #sky_from_world = uniform(new Matrix4());
  readonly #makeup = new DirtyCheck();
  readonly #domeLooks = new DirtyCheck();
  readonly #inputs = new ShaderInputs();
  readonly #lights: SceneLights;
  #drawnAt = 0;
  #wasChanging = false;
  #isStale = false;
  #drawn: Node | Texture | undefined;
  #source: SourceTexture | undefined;

  constructor(renderer: WebGPURenderer, lights: SceneLights) {
    this.#lights = lights;
    this.#renderer = renderer;
  }

  /** The scene's environment comes first, then sky domes, then a material's own map: each is the same sky. */
  update(
    scene: Scene,
    skyDomes: readonly Mesh[],
    envMap: Texture | undefined,
    frame: number,
  ): Pick<SkyDescription, 'environment' | 'environmentIntensity'> & { drifts: boolean } {
    const own = scene.environmentNode ?? scene.environment;
    const domes = own ? [] : skyDomes;
    const sky = own ?? (domes.length > 0 ? this.#domeCube.texture : envMap);
    if (!sky || ('isTexture' in sky && sky.version === 0 && !sky.isRenderTargetTexture))
      return { environmentIntensity: 0, drifts: false };

    if (own) this.#sky_from_world.value.makeRotationFromEuler(scene.environmentRotation).transpose();
    else this.#sky_from_world.value.identity();
    this.#makeup.add(sky).addAll(this.#sky_from_world.value.elements);
    // The domes' cube gets a new version whenever we draw it.
    if (domes.length === 0) this.#makeup.add(sky.version).add((sky as Partial<Texture>).pmremVersion);
    for (const dome of domes) addDome(this.#makeup, this.#domeLooks, dome);
    const isNew = this.#makeup.changed();
    const isChanging = [this.#inputs.changed(), this.#domeLooks.changed()].includes(true);
    this.#isStale ||= isChanging;
    const framesSinceDrawn = frame - this.#drawnAt;
    const isDue =
      isNew || (this.#isStale && (!(isChanging && this.#wasChanging) || framesSinceDrawn >= CHANGING_INTERVAL));
    // A dome has more ways to change than are followed, such as a uniform's callback.
    const mayDrift = this.#inputs.readsTime || domes.length > 0;
    const drifts = !isDue && mayDrift && framesSinceDrawn >= DRIFTING_INTERVAL;
    this.#wasChanging = isChanging;
    if (isDue || drifts) {
      const state = RendererUtils.resetRendererState(this.#renderer, {} as RendererUtils.RendererState);
      this.#inputs.watch(this.#renderer, () => {
        if (domes.length > 0) this.#drawDomes(domes);
        this.#drawMap(sky);
      });
      RendererUtils.restoreRendererState(this.#renderer, state);
      this.#drawnAt = frame;
      this.#isStale = false;
    }
    return { environment: this.#source, environmentIntensity: own ? scene.environmentIntensity : 1, drifts };
  }

  dispose(): void {
    this.#map.dispose();
    this.#domeCube.dispose();
    this.#material.dispose();
  }

  #drawDomes(domes: readonly Mesh[]): void {
    const scene = this.#domeScene.clear();
    const box = worldBox(domes[0]);
    const size = box.getSize(new Vector3()).length();
    const camera = this.#domeCamera;
    for (const face of camera.children as PerspectiveCamera[]) {
      Object.assign(face, { near: size / 1000, far: size * 10 }).updateProjectionMatrix();
    }
    box.getCenter(camera.position);
    for (const dome of domes) {
      const { geometry, material } = dome;
      const copy = Object.assign(
        getOrCreate(this.#domeCopies, dome, () => new Mesh()),
        { geometry, material },
      );
      copy.matrixAutoUpdate = copy.frustumCulled = false;
      copy.matrix.copy(dome.matrixWorld);
      copy.matrixWorldNeedsUpdate = true;
      scene.add(copy);
    }
    // A light object already gives the sun's light, which must not count twice.
    const discs = this.#lights.hasSun
      ? domes.flatMap((dome) => (dome as { showSunDisc?: Uniform }).showSunDisc ?? [])
      : [];
    const shown = discs.map(({ value }) => value);
    for (const disc of discs) disc.value = 0;
    camera.updateMatrixWorld();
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
      const { r, g, b } = vec3((radiance as Node<'vec4'>).rgb).toVar();
      this.#material.fragmentNode = vec4(finite(r), finite(g), finite(b), 1);
      this.#material.needsUpdate = true;
      this.#drawn = sky;
    }
    this.#renderer.setRenderTarget(this.#map);
    this.#quad.render(this.#renderer);
    this.#source = {
      texture: gpuTextureOf(this.#renderer, this.#map.texture)!,
      version: (this.#source?.version ?? 0) + 1,
    };
  }
}
