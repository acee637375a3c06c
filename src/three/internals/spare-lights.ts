// three writes each light into every shader, so a light that comes or goes has all of them built again. Here each shader
// has a loop over a few spare places, which the point and spot lights take that join the scene later.
import { Loop, positionView, renderGroup, uniform, wgslFn } from 'three/tsl';
import {
  LightingModel,
  LightsNode,
  Matrix4,
  MeshPhongNodeMaterial,
  MeshStandardNodeMaterial,
  MeshToonNodeMaterial,
  PointLight,
  ShadowNodeMaterial,
  SpotLight,
  Vector3,
} from 'three/webgpu';
import type { Camera, Light, Node, NodeBuilder } from 'three/webgpu';
import { sameItems } from '../../util/maps.js';
import { lightingContextOf, wrapLights } from './lights-node.js';

export const SPARE_LIGHTS = 4;

type Columns = { element(column: number): Node<'vec3'> };

/**
 * Returns the direction to a light, its colour at the fragment, and its `extra`, with the falloff and the cone of three's
 * own lights. Each matrix holds position and range, colour and decay, axis and outer cosine, then inner cosine and `extra`.
 */
const lightAt =
  wgslFn(`fn rtgi_spareLight(index: i32, a: mat4x4f, b: mat4x4f, c: mat4x4f, d: mat4x4f, place: vec3f) -> mat3x3f {
  var lights = array(a, b, c, d);
  let light = lights[index];
  let distance = length(light[0].xyz - place);
  let direction = (light[0].xyz - place) / distance;
  let window = select(1.0, saturate(1.0 - pow(distance / light[0].w, 4.0)), light[0].w > 0.0);
  let cone = saturate((dot(direction, light[2].xyz) - light[2].w) / max(light[3].x - light[2].w, 1e-7));
  let share = window * window * cone * cone * (3.0 - 2.0 * cone) / max(pow(distance, light[1].w), 0.01);
  return mat3x3f(direction, share * light[1].rgb, light[3].yzw);
}`) as (...inputs: Node[]) => Node<'mat3'>;

const nodeClassOf = (light: object): unknown => (light as { _lightNode?: unknown })._lightNode;

/** Whether the numbers above are all that there is to a light. */
function isPlainLight(light: Light): light is PointLight | SpotLight {
  const isStock = [PointLight, SpotLight].some(({ prototype }) => nodeClassOf(prototype) === nodeClassOf(light));
  const { map, colorNode } = light as Partial<SpotLight & { colorNode: Node }>;
  return isStock && !light.castShadow && !map && !colorNode;
}

const directOf = (model: object | null): unknown => (model as { direct?: unknown } | null)?.direct;

/** These read only a light's direction and colour. Another lighting model, such as a volume's, may ask for the light itself. */
const stockDirects = (): unknown[] =>
  [MeshStandardNodeMaterial, MeshPhongNodeMaterial, MeshToonNodeMaterial, ShadowNodeMaterial].map((Stock) =>
    directOf(Stock.prototype.setupLightingModel.call({} as never)),
  );

const [position, axis, target] = [new Vector3(), new Vector3(), new Vector3()];

function storeLight(light: PointLight | SpotLight, extra: number[], camera: Camera, out: Matrix4): Matrix4 {
  const { color, intensity, distance, decay } = light;
  const spot = 'isSpotLight' in light ? light : undefined;
  position.setFromMatrixPosition(light.matrixWorld);
  if (spot) axis.subVectors(position, target.setFromMatrixPosition(spot.target.matrixWorld));
  else axis.set(0, 0, 1);
  // A point light's cone ends past every direction.
  const [outer, inner] = spot ? [Math.cos(spot.angle), Math.cos(spot.angle * (1 - spot.penumbra))] : [-3, -2];
  position.applyMatrix4(camera.matrixWorldInverse);
  axis.transformDirection(camera.matrixWorldInverse);
  const rgb = color.toArray().map((channel) => channel * intensity);
  return out.fromArray([...position, distance, ...rgb, decay, ...axis, outer, inner, ...extra]);
}

/**
 * Gives a plain LightsNode the spare places. `extraOf` returns three numbers for a light, which `setupDirectLight` gets
 * as the `extra` of its data. When more lights come than there is room for, three writes them all into its shaders.
 */
export function addSpareLights(node: LightsNode, extraOf: (light: Light) => number[]): void {
  // A subclass inherits its `type`, and has its own way with lights.
  if (node.constructor !== LightsNode) return;
  let room = SPARE_LIGHTS;
  let spare: (PointLight | SpotLight)[] = [];
  /** The lights that three has written into its shaders. */
  let written: Light[] | undefined;
  const [setLights, betweenRenders] = [node.setLights.bind(node), node.getLights()];
  node.setLights = (lights): LightsNode => {
    if (lights === betweenRenders) return setLights(lights);
    if (spare.length > 0 || !sameItems(written, lights)) {
      const known = new Set(written ?? lights);
      spare = lights.filter((light) => !known.has(light)).filter(isPlainLight);
      if (spare.length > room) spare = [];
      written = lights.filter((light) => !(spare as Light[]).includes(light));
    }
    return setLights(lights);
  };
  node.getBuiltinLights = (): Light[] => written ?? betweenRenders;

  const count = uniform(0, 'int')
    .setGroup(renderGroup)
    .onRenderUpdate(() => spare.length);
  const records = Array.from({ length: SPARE_LIGHTS }, (_, i) =>
    uniform(new Matrix4())
      .setGroup(renderGroup)
      .onRenderUpdate(({ camera }, { value }) => spare[i] && storeLight(spare[i], extraOf(spare[i]), camera!, value)),
  );
  wrapLights(node, (builder: NodeBuilder, setUp) => {
    const { reflectedLight, lightingModel, positionView: place = positionView } = lightingContextOf(builder);
    if (!stockDirects().includes(directOf(lightingModel))) {
      if (directOf(lightingModel) !== directOf(LightingModel.prototype)) room = 0;
      return setUp();
    }
    // The sums must be declared outside the loop.
    reflectedLight.directDiffuse.toStack();
    reflectedLight.directSpecular.toStack();
    setUp();
    Loop(count, ({ i }) => {
      const light = lightAt(i, ...records, place).toVar() as unknown as Columns;
      const [lightDirection, lightColor, extra] = [0, 1, 2].map((column) => light.element(column));
      node.setupDirectLight(builder, { shadowNode: null } as never, { lightDirection, lightColor, extra } as never);
    });
  });
}
