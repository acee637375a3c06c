import { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import { SCREEN_TRACE } from '../../render/frame.js';
import * as screenPasses from '../../render/rays/screen-passes.js';
import type { GBuffer } from '../../render/screen/screen.js';
import { View } from '../../render/screen/view.gen.js';
import { viewUniform, type CameraDescription } from '../../render/screen/view.js';
import type { Light } from '../../world/lights/lights.js';
import { Engine } from '../engine.js';
import type { Settings } from '../settings.js';
import { packGBuffer } from './gbuffer.gen.js';
import { shadePicture, spreadLight } from './light.gen.js';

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
export interface SurfaceLight {
  /** All of the light, shaded, over the sky. Linear. */
  picture: GPUTexture;
  /** The light of bounces, emitters and the sky, to multiply by the diffuse albedo. */
  diffuse: GPUTexture;
  /** Reflections, to multiply by the specular albedo. */
  specular: GPUTexture;
  /** The share that arrives of the first key light, in colour, and in alpha of the second. */
  keyShadows: GPUTexture;
  /** The same for all other lights together: in colour for the diffuse lobe, and in alpha for the specular. */
  lampShadows: GPUTexture;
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

/** The engine for a host that gives its G-buffer, and takes its light, as plain float textures. */
export class SurfaceEngine extends Engine {
  readonly #inputs = new Graph(this.device);
  readonly #outputs = new Graph(this.device);
  #previousCamera: CameraDescription | undefined;

  /** Runs both halves of a frame. Throws if the textures differ in size, or are too large for the device. */
  lightSurfaces(
    camera: CameraDescription,
    surfaces: Surfaces,
    settings: Settings,
  ): SurfaceLight & { keyLights: Light[] } {
    // Such a host has no load to wait for, so its first frame must not lack this.
    SCREEN_TRACE.exports = screenPasses;
    const { size } = this.beginFrame({ camera, pictureSize: sizeOf(surfaces), settings });
    const counters = { frameIndex: 0, frameSeed: 0, stillFrames: 0 };
    const uniform = viewUniform(camera, this.#previousCamera ?? camera, this.world.origin, size, counters);
    const view = this.#inputs.uniform('view', View, uniform);
    this.#previousCamera = camera;
    const gbuffer = this.#pack(surfaces, view, size);
    const { opaque, keyLights } = this.render({ opaque: gbuffer });
    return { ...this.#unpack({ ...gbuffer, view, packedLight: opaque! }, size), keyLights };
  }

  override dispose(): void {
    super.dispose();
    this.#inputs.dispose();
    this.#outputs.dispose();
  }

  /** The host has drawn its surfaces already, so every pixel of them is lit. */
  protected override litSize(size: Size, settings: Settings): Size {
    const limit = this.frames.maxPixels({ ...settings, maxPixels: Infinity });
    if (size[0] * size[1] > limit) throw new RangeError(`The surfaces are over this device's limit of ${limit} pixels`);
    return size;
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
    const resources = { ...this.world.bindings, ...engine, view, geometryOut, colorOut, motionOut };
    graph.pass('pack', packGBuffer, size, resources, { HAS_EMISSION: Boolean(emission), HAS_MOTION: Boolean(motion) });
    graph.submit();
    return { gbufferGeometry: geometryOut, gbufferColor: colorOut, gbufferMotion: motionOut };
  }

  #unpack(frame: GBuffer & { view: GPUBuffer; packedLight: GPUTexture }, size: Size): SurfaceLight {
    const graph = this.#outputs;
    const { bindings, constants } = this.world;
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
    graph.setSceneConstants(constants);
    graph.pass('spread', spreadLight, size, { ...bindings, ...frame, ...signals });
    graph.pass('shade', shadePicture, size, { ...bindings, ...frame, pictureOut: picture });
    graph.submit();
    return { picture, diffuse, specular, keyShadows, lampShadows };
  }
}
