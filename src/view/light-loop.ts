// three writes every light into every material's shader, which takes minutes to compile for a thousand of them. Its
// ClusteredLighting drops the lights past 64 in a cluster. This shades them all, in a loop over a texture.
import { cameraViewMatrix, Fn, If, ivec2, Loop, positionView, smoothstep, textureLoad, vec4 } from 'three/tsl';
import { DataTexture, FloatType, Lighting, NodeUpdateType, RGBAFormat, Vector3 } from 'three/webgpu';
import type { Light, LightsNode, Node, NodeFrame, Object3D, SpotLight } from 'three/webgpu';
import { PooledLightsNode, type ShadeLight } from '../three/internals/pooled-lights-node.js';
import { luminanceOf } from '../three/exposure/metering.js';

/** Up to this many lights stay in the shader, where they cost a little less. */
export const MAX_UNROLLED_LIGHTS = 16;
/** The brightest directional lights stay there in any case, since RTGI gives each of them a shadow of its own. */
const UNROLLED_SUNS = 4;

const TEXTURE_WIDTH = 2048;
/** Position and range; colour and decay; direction and whether it is directional; the cone's two cosines. */
const TEXELS_PER_LIGHT = 4;

type PunctualLight = Light & Partial<Pick<SpotLight, 'distance' | 'decay' | 'angle' | 'penumbra' | 'target'>>;

const isSun = (light: Light): boolean => 'isDirectionalLight' in light;
const brightnessOf = ({ color, intensity }: Light): number => intensity * luminanceOf(color.toArray(), 0);

/** A light as glTF has them, with no shadow map or pattern. */
const isPlain = (light: Light): boolean =>
  ['PointLight', 'SpotLight', 'DirectionalLight'].includes(light.type) &&
  !light.castShadow &&
  !(
    'iesMap' in light ||
    'aspect' in light ||
    (light as Partial<SpotLight>).map ||
    (light as { colorNode?: Node }).colorNode
  );

function castsTracedShadows(object: Object3D | null): boolean {
  if (!object) return true;
  return (
    (object.userData.rtgi as { castShadows?: boolean } | undefined)?.castShadows ?? castsTracedShadows(object.parent)
  );
}

const [position, direction] = [new Vector3(), new Vector3()];

function writeLight(light: PunctualLight, data: Float32Array, at: number): void {
  const { color, intensity, distance = 0, decay = 0, angle, penumbra = 0, target } = light;
  position.setFromMatrixPosition(light.matrixWorld);
  if (target) direction.setFromMatrixPosition(target.matrixWorld).subVectors(position, direction).normalize();
  // Every direction is inside a cone that starts at a cosine under -1.
  const [outer, inner] = angle === undefined ? [-3, -2] : [Math.cos(angle), Math.cos(angle * (1 - penumbra))];
  data.set([position.x, position.y, position.z, distance], at);
  data.set([color.r * intensity, color.g * intensity, color.b * intensity, decay], at + 4);
  data.set([direction.x, direction.y, direction.z, Number(isSun(light))], at + 8);
  data.set([outer, Math.max(inner, outer + 1e-6)], at + 12);
}

class LoopedLightsNode extends PooledLightsNode {
  #unrolled: Light[] = [];
  /** The lights with traced shadows, and those without. Each group that has any gets a loop. */
  #groups: Light[][] = [];
  #texture: DataTexture | undefined;

  constructor() {
    super();
    this.updateBeforeType = NodeUpdateType.RENDER;
  }

  override setLights(lights: Light[]): this {
    const plain = lights.length > MAX_UNROLLED_LIGHTS ? lights.filter(isPlain) : [];
    const suns = plain.filter(isSun).sort((a, b) => brightnessOf(b) - brightnessOf(a));
    const looped = new Set([...plain.filter((light) => !isSun(light)), ...suns.slice(UNROLLED_SUNS)]);
    this.#unrolled = lights.filter((light) => !looped.has(light));
    this.#groups = [true, false]
      .map((casts) => [...looped].filter((light) => castsTracedShadows(light) === casts))
      .filter((group) => group.length > 0);
    return super.setLights(lights);
  }

  protected unrolledLights(): Light[] {
    return this.#unrolled;
  }

  protected poolKeys(): number[] {
    return this.#groups.flatMap((group) => [group.length, group[0].id]);
  }

  override updateBefore({ renderer }: NodeFrame): undefined {
    if (this.#groups.length === 0) return;
    const texture = this.#lightsTexture();
    for (const [i, light] of this.#groups.flat().entries())
      writeLight(light, texture.image.data as Float32Array, 4 * TEXELS_PER_LIGHT * i);
    texture.needsUpdate = true;
    // three uploads a shader's textures only for a mesh that has changed.
    renderer!.initTexture(texture);
  }

  protected shadePool(shade: ShadeLight): void {
    let start = 0;
    for (const group of this.#groups) {
      this.#shadeInLoop(shade, start, group);
      start += group.length;
    }
  }

  override dispose(): void {
    this.#texture?.dispose();
    super.dispose();
  }

  #lightsTexture(): DataTexture {
    const rows = Math.ceil((TEXELS_PER_LIGHT * this.#groups.flat().length) / TEXTURE_WIDTH);
    if (this.#texture?.image.height === rows) return this.#texture;
    this.#texture?.dispose();
    this.#texture = new DataTexture(
      new Float32Array(4 * TEXTURE_WIDTH * rows),
      TEXTURE_WIDTH,
      rows,
      RGBAFormat,
      FloatType,
    );
    this.#texture.needsUpdate = true;
    return this.#texture;
  }

  #shadeInLoop(shade: ShadeLight, start: number, group: Light[]): void {
    const texture = this.#lightsTexture();
    Fn(() => {
      Loop({ start, end: start + group.length }, ({ i }) => {
        const first = (i as unknown as Node<'int'>).mul(TEXELS_PER_LIGHT);
        const texel = (k: number): Node<'vec4'> =>
          textureLoad(texture, ivec2(first.mod(TEXTURE_WIDTH).add(k), first.div(TEXTURE_WIDTH))).toVar();
        const place = texel(0);
        const toLight = cameraViewMatrix.mul(vec4(place.xyz, 1)).xyz.sub(positionView).toVar();
        If(place.w.equal(0).or(toLight.length().lessThan(place.w)), () => {
          const [color, aim, cone] = [texel(1), texel(2), texel(3)];
          const backward = cameraViewMatrix.mul(vec4(aim.xyz, 0)).xyz.toVar();
          const lightVector = aim.w.greaterThan(0).select(backward, toLight).toVar();
          const inCone = smoothstep(cone.x, cone.y, lightVector.normalize().dot(backward));
          const light = { color: color.rgb.mul(inCone), lightVector, cutoffDistance: place.w, decayExponent: color.w };
          shade(light, group[0]);
        });
      });
    }, 'void')();
  }
}

/** For `renderer.lighting`. A scene with few lights is drawn as with three's own. */
export class LoopedLighting extends Lighting {
  override createNode(lights: Light[] = []): LightsNode {
    return new LoopedLightsNode().setLights(lights);
  }
}
