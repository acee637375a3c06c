// Where a light's own shadow map decides, and where rays take over.
import {
  float,
  lightPosition,
  lightProjectionUV,
  positionView,
  positionWorld,
  renderGroup,
  smoothstep,
  uniform,
} from 'three/tsl';
import { Vector3 } from 'three/webgpu';
import type {
  Camera,
  DirectionalLight,
  Light,
  Node,
  NodeBuilder,
  PerspectiveCamera,
  PointLight,
  WebGPURenderer,
} from 'three/webgpu';
import type { LightDescription } from '../../engine/index.js';

/** What is read of three's CSMShadowNode. */
interface CascadeNode {
  maxFar: number;
  lightMargin: number;
  fade: boolean;
}

interface Cascades {
  /** The depth in the view up to which they are in full strength. */
  depth: number;
  /** The least distance toward the light for which they hold all casters. */
  reach: number;
}

/** The share of a map's range over which rays fade in. */
const HAND_OVER = 0.1;

const shadowOf = (light: Light): DirectionalLight['shadow'] => (light as DirectionalLight).shadow;

const hasMap = (light: Light, renderer: Pick<WebGPURenderer, 'shadowMap'>): boolean =>
  light.castShadow && renderer.shadowMap.enabled && shadowOf(light) !== undefined;

/** Of a SunLight, or of a light with a CSMShadowNode. */
function cascadesOf(light: Light, camera: Camera): Cascades | undefined {
  const { far } = camera as PerspectiveCamera;
  const shadow = shadowOf(light);
  const node = shadow.shadowNode as Partial<CascadeNode> | null | undefined;
  if (node?.maxFar !== undefined && node.lightMargin !== undefined) {
    return { depth: Math.min(far, node.maxFar) * (node.fade ? 0.75 : 1), reach: node.lightMargin - shadow.camera.near };
  }
  const range = Math.min(far, shadow.camera.far);
  return 'isSunLight' in light && !node ? { depth: 0.9 * range, reach: range } : undefined;
}

/** For a directional light that shines along `direction`. Nothing if it has no map, or one of a kind that is not known. */
export function mappedReachOf(
  light: Light,
  direction: Vector3,
  renderer: WebGPURenderer,
  camera: Camera,
): LightDescription['mappedReach'] {
  if (!hasMap(light, renderer)) return undefined;
  const cascades = cascadesOf(light, camera);
  if (cascades) return [0, 0, 0, cascades.reach];
  if (shadowOf(light).shadowNode) return undefined;
  const place = new Vector3().setFromMatrixPosition(light.matrixWorld);
  return [...direction.toArray(), -direction.dot(place) - shadowOf(light).camera.near];
}

/** 1 where the light's own shadow map decides, and 0 where rays do. Under a custom shadow, both apply. */
export function shadowMapCoverage(light: Light | undefined, { renderer, object, camera }: NodeBuilder): Node<'float'> {
  if (!light || !hasMap(light, renderer) || !object.receiveShadow) return float(0);
  const within = (distance: Node<'float'>, range: (camera: Camera) => number): Node<'float'> => {
    const limit = uniform(1)
      .setGroup(renderGroup)
      .onRenderUpdate((frame) => range(frame.camera!));
    return smoothstep(1 - HAND_OVER, 1, distance.div(limit)).oneMinus();
  };
  if (cascadesOf(light, camera!))
    return within(positionView.z.negate(), (viewer) => cascadesOf(light, viewer)?.depth ?? 0);
  if (shadowOf(light).shadowNode) return float(0);
  if ('isPointLight' in light) {
    const distance = positionWorld.distance(lightPosition(light) as Node<'vec3'>);
    // A light with a range has faded out by the end of its map.
    return within(distance, () => 2 * (light as PointLight).distance || shadowOf(light).camera.far);
  }
  const fromCenter = (lightProjectionUV(light) as Node<'vec3'>).sub(0.5).abs();
  return smoothstep(0.48, 0.5, fromCenter.x.max(fromCenter.y).max(fromCenter.z)).oneMinus();
}
