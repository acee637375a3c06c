import { Engine } from '../engine/engine.js';
import { Graph } from '../gpu/graph.js';
import type { Size } from '../gpu/resources.js';
import type { GBuffer } from '../render/screen/screen.js';
import { viewUniform, type CameraDescription } from '../render/screen/view.js';
import { View } from '../render/screen/view.gen.js';
import { resolveSettings, type Settings } from '../engine/settings.js';
import { Describer } from './describer.js';
import { packGBuffer } from './gbuffer.gen.js';
import { shadePicture, spreadLight } from './light.gen.js';
import { sourceOf, type MeshData } from './mesh.js';
import type { Light, Mesh, Scene } from './scene.js';

/** These are about how three.js draws. */
const NOT_FOR_CORE = ['antialias', 'debug', 'maxPixels', 'occludeAmbient', 'reference', 'season', 'timing'] as const;

/** As the options of `RTGI`. */
export type Options = Partial<Omit<Settings, (typeof NOT_FOR_CORE)[number]>>;

export interface Camera {
  /** Sixteen numbers, column-major: a rotation and a translation. The camera looks along its -Z. */
  world_from_view: ArrayLike<number>;
  /** Perspective or orthographic, as the surfaces were drawn: with any jitter. Its depth row is not read. */
  clip_from_view: ArrayLike<number>;
  near: number;
}

/** The opaque surfaces that the camera sees: float textures of one size, with `TEXTURE_BINDING`. */
export interface Surfaces {
  /** `r32float`: the distance along the camera's -Z, or 0 where there is no surface. */
  depth: GPUTexture;
  /** The normal in world space, on the camera's side, and the roughness. */
  normal: GPUTexture;
  /** The base colour and the metalness. */
  color: GPUTexture;
  emission?: GPUTexture;
  /** This frame's x and y in clip space less the last one's, and the last depth less this. By default, the camera's. */
  motion?: GPUTexture;
}

/** `rgba16float` textures of the surfaces' size, which hold until the next frame. */
export interface LightTextures {
  /** All of the light, shaded, over the sky. Linear. */
  picture: GPUTexture;
  /** The light of bounces, emitters and the sky, to multiply by the diffuse albedo. */
  diffuse: GPUTexture;
  /** Reflections, to multiply by the specular albedo. */
  specular: GPUTexture;
  /** The share that arrives of the first key light, in colour, and in alpha of the second. */
  keyShadows: GPUTexture;
  /** Of all other lights together: in colour for the diffuse lobe, and in alpha for the specular. */
  lampShadows: GPUTexture;
  /** Up to two of the scene's lights, chosen for their brightness. */
  keyLights: Light[];
}

function settingsOf(options: Options): Settings {
  const foreign = NOT_FOR_CORE.find((name) => name in options);
  if (foreign) throw new TypeError(`There is no option "${foreign}" in three-rtgi/core`);
  return resolveSettings(options);
}

function describeCamera({ world_from_view, clip_from_view, near }: Camera): CameraDescription {
  const [pose, lens] = [Array.from(world_from_view), Array.from(clip_from_view)];
  if (pose.length !== 16 || lens.length !== 16 || ![...pose, ...lens, near].every(Number.isFinite))
    throw new TypeError('A camera needs two matrices of 16 finite numbers, and a near');
  return { world_from_view: pose, clip_from_view: lens, near };
}

function sizeOf(surfaces: Surfaces): Size {
  const { width, height } = surfaces.depth;
  for (const name of ['normal', 'color', 'emission', 'motion'] as const) {
    const texture = surfaces[name];
    const fits = texture
      ? texture.width === width && texture.height === height
      : name === 'emission' || name === 'motion';
    if (!fits) throw new RangeError(`The ${name} texture must be ${width} x ${height}, as the depth is`);
  }
  return [width, height];
}

/** The lighting for any WebGPU engine: meshes and a G-buffer go in, and textures of light come out. */
export class RTGICore {
  readonly #lighting: Engine;
  readonly #inputs: Graph;
  readonly #outputs: Graph;
  readonly #describer = new Describer();
  #options: Options;
  #settings: Settings;
  #previousCamera: CameraDescription | undefined;
  #isDisposed = false;

  /** The device needs no optional feature or raised limit. Throws if an option is wrong. */
  constructor(device: GPUDevice, options: Options = {}) {
    this.#settings = settingsOf(options);
    this.#options = { ...options };
    this.#lighting = new Engine(device);
    this.#inputs = new Graph(device);
    this.#outputs = new Graph(device);
  }

  /** Changes options from the next frame on. If one is wrong it throws, and none changes. */
  set(options: Options): void {
    const all = { ...this.#options, ...options };
    this.#settings = settingsOf(all);
    this.#options = all;
  }

  /** Builds a mesh's tree in a worker. Rejects if the arrays are wrong, or the mesh is over a limit. */
  async addMesh(data: MeshData): Promise<Mesh> {
    const { world } = this.#live;
    const geometry = world.addGeometry(sourceOf(data));
    while (!geometry.mesh.ready && !geometry.mesh.error) await this.#live.world.settle();
    if (geometry.mesh.error) {
      world.removeGeometry(geometry);
      throw geometry.mesh.error;
    }
    const mesh = {} as Mesh;
    this.#describer.geometries.set(mesh, geometry);
    return mesh;
  }

  /** Frees a mesh. No later frame may have an instance of it. */
  removeMesh(mesh: Mesh): void {
    const geometry = this.#describer.geometries.get(mesh);
    if (geometry) this.#lighting.world.removeGeometry(geometry);
    this.#describer.geometries.delete(mesh);
  }

  /** Submits a frame's passes. Call it once those that draw `surfaces` are submitted. Throws if an argument is wrong. */
  render(scene: Scene, camera: Camera, surfaces: Surfaces): LightTextures {
    const lighting = this.#live;
    const [eye, size, description] = [describeCamera(camera), sizeOf(surfaces), this.#describer.describe(scene)];
    const settings = lighting.frames.qualityController.afford(this.#settings, size[0] * size[1]);
    const limit = lighting.frames.maxPixels({ ...settings, maxPixels: Infinity });
    if (size[0] * size[1] > limit) throw new RangeError(`The surfaces are over this device's limit of ${limit} pixels`);

    const { world } = lighting;
    world.accelerator.upload();
    lighting.updateWorld(description, eye, settings);
    const counters = { frameIndex: 0, frameSeed: 0, stillFrames: 0 };
    const view = this.#inputs.uniform(
      'view',
      View,
      viewUniform(eye, this.#previousCamera ?? eye, world.origin, size, counters),
    );
    this.#previousCamera = eye;
    const opaque = this.#pack(surfaces, view, size);
    const packedLight = lighting.frames.render({ camera: eye, size, opaque }, settings).opaque!;

    const { lights, keyLightCount } = world.lightOrder;
    const keyLights = lights.slice(0, keyLightCount).map((light) => scene.lights![description.lights.indexOf(light)]);
    return { ...this.#unpack({ ...opaque, view, packedLight }, size), keyLights };
  }

  /** Frees all that it holds, at any moment. The device is left as it was. */
  dispose(): void {
    this.#isDisposed = true;
    this.#describer.geometries.clear();
    for (const owned of [this.#lighting, this.#inputs, this.#outputs]) owned.dispose();
  }

  get #live(): Engine {
    if (this.#isDisposed) throw new Error('This RTGICore has been disposed');
    return this.#lighting;
  }

  #pack({ depth, normal, color, emission, motion }: Surfaces, view: GPUBuffer, size: Size): GBuffer {
    const graph = this.#inputs;
    const geometryOut = graph.texture('geometry', 'rgba32uint', size);
    const colorOut = graph.texture('color', 'rg32uint', size);
    const motionOut = graph.texture('motion', 'rgba16float', size);
    const engine = {
      engineDepth: depth,
      engineNormal: normal,
      engineColor: color,
      engineEmission: emission ?? color,
      engineMotion: motion ?? color,
    };
    const resources = { ...this.#lighting.world.bindings, ...engine, view, geometryOut, colorOut, motionOut };
    graph.pass('pack', packGBuffer, size, resources, { HAS_EMISSION: Boolean(emission), HAS_MOTION: Boolean(motion) });
    graph.submit();
    return { gbufferGeometry: geometryOut, gbufferColor: colorOut, gbufferMotion: motionOut };
  }

  #unpack(frame: GBuffer & { view: GPUBuffer; packedLight: GPUTexture }, size: Size): Omit<LightTextures, 'keyLights'> {
    const graph = this.#outputs;
    const { bindings, constants } = this.#lighting.world;
    const [picture, diffuse, specular, keyShadows, lampShadows] = [
      'picture',
      'diffuse',
      'specular',
      'keys',
      'lamps',
    ].map((name) => graph.texture(name, 'rgba16float', size));
    const signals = {
      diffuseOut: diffuse,
      specularOut: specular,
      keyShadowsOut: keyShadows,
      lampShadowsOut: lampShadows,
    };
    graph.sceneConstants = constants;
    graph.pass('spread', spreadLight, size, { ...bindings, ...frame, ...signals });
    graph.pass('shade', shadePicture, size, { ...bindings, ...frame, pictureOut: picture });
    graph.submit();
    return { picture, diffuse, specular, keyShadows, lampShadows };
  }
}
