import { Color, MathUtils, Matrix4, Vector3 } from 'three/webgpu';
import type {
  Camera,
  HemisphereLight,
  Light,
  LightsNode,
  Object3D,
  RectAreaLight,
  SpotLight,
  Texture,
  WebGPURenderer,
} from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { SourceTexture } from '../../../materials/description.js';
import type { LightDescription, SkyDescription, Vector } from '../../../world/description.js';
import type { BeamDescription, CloudDescription } from '../../../world/lights/description.js';
import { gpuTextureOf } from '../../internals/backend.js';
import { Bulbs } from './bulbs.js';
import type { CloudShadow } from '../../objects/cloud-shadow.js';
import { rgbOf } from '../../materials/kinds.js';
import type { InheritedSettings } from '../object-settings.js';
import { mappedReachOf } from '../../raster/shadow-maps.js';
import { Signature } from '../../../util/dirty-check.js';
import type { Survey } from '../traversal.js';

/** Any light, with the fields that some have. */
type AnyLight = Light &
  Partial<Omit<SpotLight, keyof Light> & Pick<RectAreaLight, 'width' | 'height'>> & {
    iesMap?: Texture | null;
    aspect?: number | null;
  };

const ZERO: Vector = [0, 0, 0];
const FIELDS = ['intensity', 'distance', 'decay', 'angle', 'penumbra', 'width', 'height', 'castShadow'] as const;

const placeOf = (object: Object3D): Vector3 => new Vector3().setFromMatrixPosition(object.matrixWorld);

function kindOf(light: Light): LightDescription['kind'] | undefined {
  if ('isDirectionalLight' in light || 'isSunLight' in light) return 'directional';
  if ('isSpotLight' in light) return 'spot';
  if ('isPointLight' in light) return 'point';
  return 'isRectAreaLight' in light ? 'rect' : undefined;
}

/** three's ProjectorLight has no flag of its own. */
const isProjector = (light: Light): boolean => 'isSpotLight' in light && 'aspect' in light;

const hasBeam = (light: AnyLight): boolean => isProjector(light) || Boolean(light.map ?? light.iesMap);

function describeLight(light: AnyLight, kind: LightDescription['kind'], settings: InheritedSettings): LightDescription {
  const { target, distance = 0, decay = 2, angle = 0, penumbra = 0, width = 0, height = 0 } = light;
  const position = placeOf(light);
  const rotation = new Matrix4().extractRotation(light.matrixWorld);
  const turned = (x: number, y: number, z: number): Vector3 => new Vector3(x, y, z).applyMatrix4(rotation);
  const aim =
    kind === 'rect' || kind === 'point' ? turned(0, 0, -1) : (target ? placeOf(target) : new Vector3()).sub(position);
  return {
    kind,
    color: rgbOf(light.color, light.intensity),
    position: position.toArray(),
    direction: kind === 'point' ? [0, -1, 0] : aim.normalize().toArray(),
    range: distance,
    decay,
    cosOuter: Math.cos(angle),
    cosInner: Math.cos(angle * (1 - penumbra)),
    halfWidth: kind === 'rect' ? turned(width / 2, 0, 0).toArray() : ZERO,
    halfHeight: kind === 'rect' ? turned(0, height / 2, 0).toArray() : ZERO,
    radius: kind === 'directional' ? Math.tan(MathUtils.degToRad(settings.angleDegrees) / 2) : settings.radius,
    clearance: 0,
    shadowed: settings.castShadows,
  };
}

interface Followed {
  signature: Signature;
  description?: LightDescription;
}

/** Follows a scene's lights and its clouds. */
export class SceneLights {
  readonly #renderer: WebGPURenderer;
  readonly #sources = new WeakMap<GPUTexture, SourceTexture>();
  readonly #bulbs = new Bulbs();
  readonly #followed = new WeakMap<Light, Followed>();
  /** Tells which lights the application's lighting shades in a pool, where none can have a shadow of its own. */
  readonly #sorter: LightsNode & { getBuiltinLights(): Light[] };

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
    this.#sorter = renderer.lighting.createNode() as never;
  }

  /** `sceneSize` is the diagonal of all that is traced. */
  update({ lights, lamps }: Survey, sceneSize: number, camera: Camera): Map<Light, LightDescription> {
    const described = new Map<Light, LightDescription>();
    let hasBulbs = false;
    for (const [light, settings] of lights) {
      const kind = kindOf(light);
      if (!hasBulbs && (kind === 'point' || kind === 'spot')) {
        this.#bulbs.update(lamps, sceneSize);
        hasBulbs = true;
      }
      if (kind) described.set(light, this.#describe(light, kind, settings, camera));
    }
    return described;
  }

  /** The first that has a map. */
  describeClouds(layers: readonly CloudShadow[]): CloudDescription | undefined {
    const layer = layers.find(({ map }) => this.#sourceOf(map));
    if (!layer) return undefined;
    const { size, map, matrixWorld } = layer;
    if (!(size > 0 && size < Infinity))
      throw new RangeError(`A CloudShadow's size must be a number over 0, not ${size}`);
    return {
      map: this.#sourceOf(map)!,
      clouds_from_world: matrixWorld.clone().scale(new Vector3().setScalar(size)).invert().elements,
    };
  }

  #describe(
    light: AnyLight,
    kind: LightDescription['kind'],
    settings: InheritedSettings,
    camera: Camera,
  ): LightDescription {
    const followed = getOrCreate(this.#followed, light, (): Followed => ({ signature: new Signature() }));
    const { signature } = followed;
    for (const field of FIELDS) signature.add(light[field]);
    signature.add(light.color.r).add(light.color.g).add(light.color.b).addAll(light.matrixWorld.elements);
    signature.add(settings.radius).add(settings.castShadows).add(this.#bulbs.version).add(hasBeam(light));
    if (light.target) signature.addAll(light.target.matrixWorld.elements);
    // Lamps come in thousands, and most stand still. The other lights are few, and depend on much more.
    if (!signature.changed() && kind !== 'directional' && !hasBeam(light)) return followed.description!;

    const description = describeLight(light, kind, settings);
    if (kind === 'directional') {
      description.mappedReach = mappedReachOf(light, new Vector3(...description.direction), this.#renderer, camera);
    } else if (kind !== 'rect') {
      description.clearance = this.#bulbs.clearanceAt(placeOf(light));
      description.pooled =
        'isClusteredLightsNode' in this.#sorter && this.#sorter.setLights([light]).getBuiltinLights().length === 0;
      if (hasBeam(light)) description.beam = this.#describeBeam(light as SpotLight);
    }
    return (followed.description = description);
  }

  #sourceOf(texture: Texture | null | undefined): SourceTexture | undefined {
    if (!texture || (texture.version === 0 && !texture.isRenderTargetTexture)) return undefined;
    this.#renderer.initTexture(texture);
    const uploaded = gpuTextureOf(this.#renderer, texture);
    if (!uploaded) return undefined;
    const source = getOrCreate(this.#sources, uploaded, () => ({ texture: uploaded, version: 0 }));
    return Object.assign(source, { version: texture.version });
  }

  /** three projects a spot's maps through its shadow's camera. */
  #describeBeam(light: SpotLight & Pick<AnyLight, 'iesMap' | 'aspect'>): BeamDescription {
    const { shadow, map, angle } = light;
    const pictureAspect = light.aspect ?? (map ? map.width / map.height : 1);
    const aspect =
      (shadow.mapSize.width / shadow.mapSize.height) * (isProjector(light) ? pictureAspect : shadow.aspect);
    const zoom = 1 / Math.tan(angle * shadow.focus);
    const axes = new Matrix4().lookAt(placeOf(light), placeOf(light.target), shadow.camera.up);
    const axis = (column: number, scale: number): Vector =>
      new Vector3().setFromMatrixColumn(axes, column).multiplyScalar(scale).toArray();
    return {
      across: axis(0, zoom / aspect),
      up: axis(1, zoom),
      map: this.#sourceOf(map),
      depths: [shadow.camera.near, light.distance || shadow.camera.far],
      profile: this.#sourceOf(light.iesMap),
      edge: isProjector(light) ? angle * (1 - light.penumbra) : undefined,
    };
  }
}

/** Ambient and hemisphere lights, as the sky that would give their irradiance. */
export function describeAmbient(
  lights: Iterable<Light>,
  occluded: boolean,
): Pick<SkyDescription, 'above' | 'below' | 'axis' | 'unoccluded'> {
  const above = new Color(0, 0, 0);
  const below = new Color(0, 0, 0);
  let axis: Vector = [0, 1, 0];
  const add = (sum: Color, color: Color, scale: number): Color => sum.add(new Color(...rgbOf(color, scale / Math.PI)));
  for (const light of lights) {
    const { groundColor } = light as Partial<HemisphereLight>;
    if (!groundColor && !('isAmbientLight' in light)) continue;
    add(above, light.color, light.intensity);
    add(below, groundColor ?? light.color, light.intensity);
    if (groundColor && placeOf(light).lengthSq() > 0) axis = placeOf(light).normalize().toArray();
  }
  const [sky, dark] = [
    { above: rgbOf(above), below: rgbOf(below) },
    { above: ZERO, below: ZERO },
  ];
  return occluded ? { ...sky, axis, unoccluded: dark } : { ...dark, axis, unoccluded: sky };
}
