// Turns one of three's lights into what rays see of it.
import { MathUtils, Matrix4, Vector3 } from 'three/webgpu';
import type { Light, Object3D, RectAreaLight, SpotLight, Texture } from 'three/webgpu';
import type { BeamDescription, LightDescription, Vector } from '../../../engine/index.js';
import { rgbOf } from '../../materials/kinds.js';
import type { TextureSources } from '../../materials/texture-sources.js';
import { mappedReachOf } from '../../raster/shadow-maps.js';
import type { SyncContext } from '../context.js';
import type { InheritedSettings } from '../object-settings.js';

type SpotExtras = { iesMap?: Texture | null; aspect?: number | null };
/** Any light, with the fields that some have. */
export type AnyLight = Light &
  SpotExtras &
  Partial<Omit<SpotLight, keyof Light> & Pick<RectAreaLight, 'width' | 'height'>>;

const ZERO: Vector = [0, 0, 0];

const placeOf = (object: Object3D): Vector3 => new Vector3().setFromMatrixPosition(object.matrixWorld);

export function kindOf(light: Light): LightDescription['kind'] | undefined {
  if ('isDirectionalLight' in light || 'isSunLight' in light) return 'directional';
  if ('isSpotLight' in light) return 'spot';
  if ('isPointLight' in light) return 'point';
  return 'isRectAreaLight' in light ? 'rect' : undefined;
}

/** three's ProjectorLight has no flag of its own. */
const isProjector = (light: Light): boolean => 'isSpotLight' in light && 'aspect' in light;

export const hasBeam = (light: AnyLight): boolean => isProjector(light) || Boolean(light.map ?? light.iesMap);

/** three projects a spot's maps through its shadow's camera. */
function describeBeam(light: SpotLight & SpotExtras, textures: TextureSources): BeamDescription {
  const { shadow, map, angle } = light;
  const pictureAspect = light.aspect ?? (map ? map.width / map.height : 1);
  const aspect = (shadow.mapSize.width / shadow.mapSize.height) * (isProjector(light) ? pictureAspect : shadow.aspect);
  const zoom = 1 / Math.tan(angle * shadow.focus);
  const axes = new Matrix4().lookAt(placeOf(light), placeOf(light.target), shadow.camera.up);
  const axis = (column: number, scale: number): Vector =>
    new Vector3().setFromMatrixColumn(axes, column).multiplyScalar(scale).toArray();
  return {
    across: axis(0, zoom / aspect),
    up: axis(1, zoom),
    map: textures.uploaded(map),
    depths: [shadow.camera.near, light.distance || shadow.camera.far],
    profile: textures.uploaded(light.iesMap),
    edge: isProjector(light) ? angle * (1 - light.penumbra) : undefined,
  };
}

export function describeLight(
  light: AnyLight,
  kind: LightDescription['kind'],
  settings: InheritedSettings,
  { renderer, camera, isPooled, materials }: SyncContext,
): LightDescription {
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
    shadowed: settings.castShadows,
    mappedReach: kind === 'directional' ? mappedReachOf(light, aim, renderer, camera) : undefined,
    pooled: (kind === 'point' || kind === 'spot') && isPooled(light),
    beam: kind === 'spot' && hasBeam(light) ? describeBeam(light as SpotLight, materials.textures) : undefined,
  };
}
