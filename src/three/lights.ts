import { Box3, Color, MathUtils, Matrix4, Vector3 } from 'three/webgpu';
import type { HemisphereLight, Light, Object3D, RectAreaLight, SpotLight } from 'three/webgpu';
import type { LightDescription, SkyDescription, Vector } from '../world/description.js';
import { placementsOf } from './followers.js';
import { rgbOf } from './materials.js';
import type { InheritedSettings } from './object-settings.js';
import type { Survey } from './survey.js';

const ZERO: Vector = [0, 0, 0];
/** A light that is farther from a mesh's centre than this share of its size is beside it, not its bulb. */
const BULB_CENTERING = 0.35;
/** A glowing mesh that is larger than this share of the scene is a room, not a bulb. */
const MAX_BULB_SHARE = 0.2;
/** Every light is held against every bulb in each frame, and so many instances are more likely stars or sparks. */
const MAX_BULB_INSTANCES = 1024;

const placeOf = (object: Object3D): Vector3 => new Vector3().setFromMatrixPosition(object.matrixWorld);

function kindOf(light: Light): LightDescription['kind'] | undefined {
  if ('isDirectionalLight' in light || 'isSunLight' in light) return 'directional';
  if ('isSpotLight' in light) return 'spot';
  if ('isPointLight' in light) return 'point';
  return 'isRectAreaLight' in light ? 'rect' : undefined;
}

interface Bulb {
  center: Vector3;
  size: Vector3;
}

/** The meshes that may hold a light: small ones that glow, or that hang from a light or carry one. */
function findBulbs({ lamps }: Survey, sceneSize: number): Bulb[] {
  const box = new Box3();
  return [...lamps]
    .filter(({ count }) => count <= MAX_BULB_INSTANCES)
    .flatMap((mesh) => {
      if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
      return Array.from(placementsOf(mesh), ({ matrix }) => {
        box.copy(mesh.geometry.boundingBox!).applyMatrix4(matrix);
        return { center: box.getCenter(new Vector3()), size: box.getSize(new Vector3()) };
      });
    })
    .filter(({ size }) => size.length() < MAX_BULB_SHARE * sceneSize);
}

/** How far from the light its own bulb reaches. */
function clearanceOf(position: Vector3, bulbs: readonly Bulb[]): number {
  let clearance = 0;
  for (const { center, size } of bulbs) {
    const offset = position.distanceTo(center);
    if (offset < BULB_CENTERING * Math.max(size.x, size.y, size.z))
      clearance = Math.max(clearance, offset + size.length() / 2);
  }
  return clearance;
}

function describeLight(
  light: Light,
  kind: LightDescription['kind'],
  settings: InheritedSettings,
  bulbs: Bulb[],
): LightDescription {
  const { target, distance = 0, decay = 2, angle = 0, penumbra = 0 } = light as Partial<SpotLight>;
  const { width = 0, height = 0 } = light as Partial<RectAreaLight>;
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
    clearance: kind === 'point' || kind === 'spot' ? clearanceOf(position, bulbs) : 0,
    shadowed: settings.castShadows,
  };
}

/** `sceneSize` is the diagonal of all that is traced. */
export function describeLights(survey: Survey, sceneSize: number): Map<Light, LightDescription> {
  const described = new Map<Light, LightDescription>();
  let bulbs: Bulb[] | undefined;
  for (const [light, settings] of survey.lights) {
    const kind = kindOf(light);
    if (kind === 'point' || kind === 'spot') bulbs ??= findBulbs(survey, sceneSize);
    if (kind) described.set(light, describeLight(light, kind, settings, bulbs ?? []));
  }
  return described;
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
