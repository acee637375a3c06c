import {
  context,
  cubeTexture,
  equirectDirection,
  equirectUV,
  float,
  floatBitsToUint,
  materialEnvRotation,
  normalLocal,
  normalWorld,
  normalWorldGeometry,
  overrideNodes,
  positionWorld,
  positionWorldDirection,
  reflectVector,
  screenUV,
  texture,
  uniform,
  vec2,
  vec3,
  vec4,
} from 'three/tsl';
import { HalfFloatType, Matrix4, NodeMaterial, QuadMesh, RenderTarget } from 'three/webgpu';
import type { CubeTexture, Node, Scene, Texture, TextureNode } from 'three/webgpu';
import type { SkyDescription, SourceTexture } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { gpuTextureOf } from '../../internals/backend.js';
import { addKind, addProperties } from '../../materials/describe.js';
import { materialsOf } from '../../materials/kinds.js';
import { commonestSky, hasEnvMap, type SceneSky } from '../../materials/own-sky.js';
import { drawingTo } from '../../materials/drawing-to.js';
import type { SceneContents, SyncContext } from '../context.js';
import { geometryStampOf } from '../geometry/geometry-check.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { ShaderInputs } from '../shader-inputs.js';
import { DomeCube } from './dome-cube.js';

export type DrawnSky = Pick<SkyDescription, 'environment' | 'environmentIntensity'> & { drifts: boolean };

const MAP_WIDTH = 1024;
/** A sky that the application changes in every frame is drawn once in this many frames. */
const CHANGING_INTERVAL = 8;
/** A sky that only time moves is drawn once in this many frames. */
const DRIFTING_INTERVAL = 32;
/** The nodes by which an environment's graph may ask which way it is looked at. */
const DIRECTIONS = [normalWorld, normalWorldGeometry, normalLocal, reflectVector, positionWorldDirection];
const MAX_RADIANCE = 65000;
const INFINITY_BITS = 0x7f800000;

/** Caps a value, and gives 0 if it is negative or NaN. It tests the bits, since a compiler may assume that no float is NaN. */
const finite = (value: Node<'float'>): Node<'float'> =>
  (floatBitsToUint(value) as unknown as Node<'uint'>)
    .greaterThan(INFINITY_BITS)
    .select(float(0), value.min(MAX_RADIANCE));

/** The scene's environment. Where no lit mesh takes that, or there is none, it is the map that most have as their own. */
export function skyOf(scene: Scene, { envMaps, lit }: SceneContents): SceneSky | undefined {
  const source = scene.environmentNode ?? scene.environment;
  const ofScene = source && { source, rotation: scene.environmentRotation, intensity: scene.environmentIntensity };
  if (source ? envMaps.size < lit.size : 2 * envMaps.size <= lit.size) return ofScene ?? undefined;
  const shared = commonestSky(Array.from(envMaps, ({ object }) => materialsOf(object).find(hasEnvMap)));
  return shared && (!source || shared.source === source) ? shared : (ofScene ?? undefined);
}

/** Draws whatever the scene has for a sky into one equirectangular map, whenever that changes. */
export class Environment {
  /** How often it has drawn the sky for another reason than that time has passed. */
  editCount = 0;
  readonly #context: SyncContext;
  readonly #map = new RenderTarget(MAP_WIDTH, MAP_WIDTH / 2, { type: HalfFloatType, depthBuffer: false });
  readonly #domeCube = new DomeCube();
  readonly #material = new NodeMaterial();
  readonly #quad = new QuadMesh(this.#material);
  readonly #sky_from_world = uniform(new Matrix4());
  readonly #checks = { makeup: new DirtyCheck(), looks: new DirtyCheck(), shader: new DirtyCheck() };
  readonly #inputs = new ShaderInputs();
  #drawnAt = 0;
  #wasChanging = false;
  #isStale = false;
  #source: SourceTexture | undefined;

  constructor(context: SyncContext) {
    this.#context = context;
  }

  /** `sky` is the scene's environment, or else its sky meshes. */
  update(sky: SceneSky | readonly MeshProxy[]): DrawnSky {
    const { renderer, materials, frame } = this.#context;
    const { makeup, looks } = this.#checks;
    const [own, domes] = 'source' in sky ? [sky, []] : [undefined, sky];
    const source = domes.length > 0 ? this.#domeCube.texture : own && loaded(own.source);
    if (!source) return { environmentIntensity: 0, drifts: false };
    if (own) this.#sky_from_world.value.makeRotationFromEuler(own.rotation).transpose();
    else this.#sky_from_world.value.identity();
    makeup.add(source).addAll(this.#sky_from_world.value.elements);
    // The domes' cube gets a new version whenever we draw it.
    if (own) makeup.add(source.version).add((source as Partial<Texture>).pmremVersion);
    for (const { object: dome } of domes) {
      makeup.add(dome);
      looks.addAll(dome.quaternion.toArray()).add(geometryStampOf(dome.geometry));
      for (const material of materialsOf(dome)) addProperties(addKind(looks, material), material, materials.textures);
    }
    const isNew = makeup.changed();
    const isChanging = [this.#inputs.changed(), looks.changed()].includes(true);

    this.#isStale ||= isChanging;
    const framesSinceDrawn = frame - this.#drawnAt;
    const isDue =
      isNew || (this.#isStale && (!(isChanging && this.#wasChanging) || framesSinceDrawn >= CHANGING_INTERVAL));
    // A dome has more ways to change than are followed, such as a uniform's callback.
    const mayDrift = this.#inputs.readsTime || domes.length > 0;
    const drifts = !isDue && mayDrift && framesSinceDrawn >= DRIFTING_INTERVAL;
    this.#wasChanging = isChanging;
    if (isDue || drifts) {
      this.#buildShader(source);
      drawingTo(renderer, this.#map, () =>
        this.#inputs.watch(renderer, () => {
          if (domes.length > 0) this.#domeCube.draw(domes, this.#context);
          this.#quad.render(renderer);
        }),
      );
      this.#source = { texture: gpuTextureOf(renderer, this.#map.texture)!, version: (this.#source?.version ?? 0) + 1 };
      this.#drawnAt = frame;
      this.editCount += Number(isDue);
      this.#isStale = false;
    }
    return { environment: this.#source, environmentIntensity: own?.intensity ?? 1, drifts };
  }

  dispose(): void {
    for (const owned of [this.#map, this.#domeCube, this.#material]) owned.dispose();
  }

  #buildShader(source: Node | Texture): void {
    if (!this.#checks.shader.add(source).changed()) return;
    const direction = equirectDirection(vec2(screenUV.x, screenUV.y.oneMinus())) as Node<'vec3'>;
    const { r, g, b } = this.#lookUp(source, direction).toVar();
    this.#material.fragmentNode = vec4(finite(r), finite(g), finite(b), 1);
    this.#material.needsUpdate = true;
  }

  /** Of a graph, three turns only the look-ups of prefiltered maps by the environment's rotation. */
  #lookUp(source: Node | Texture, direction: Node<'vec3'>): Node<'vec3'> {
    const [turned, level] = [this.#sky_from_world.mul(vec4(direction, 0)).xyz, float(0)];
    if ('isCubeTexture' in source) return cubeTexture(source as CubeTexture, turned, level).rgb;
    if (!('isNode' in source)) return texture(source, equirectUV(turned), level).rgb;
    const overrides: [Node, Node][] = [
      ...DIRECTIONS.map((node): [Node, Node] => [node, direction]),
      [positionWorld, vec3(0)],
      [materialEnvRotation, this.#sky_from_world],
    ];
    const getUV = ({ value, isTextureNode }: TextureNode): Node =>
      isTextureNode && !('isCubeTexture' in value) ? equirectUV(direction) : direction;
    return vec3(
      context(overrideNodes(overrides, source), { getUV, getTextureLevel: () => level }) as unknown as Node<'vec3'>,
    );
  }
}

/** Nothing for a texture that has no image yet. three takes a bare texture node for its texture, whatever its UVs. */
function loaded(source: Node | Texture): Node | Texture | undefined {
  const plain = 'isTextureNode' in source ? (source as TextureNode).value : source;
  return 'isTexture' in plain && plain.version === 0 && !plain.isRenderTargetTexture ? undefined : plain;
}
