// The instructions for the nodes through which a graph reads the world.
import * as TSL from 'three/tsl';
import type { BufferAttribute, Material, Node, NodeFrame, Texture } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { typeOf, type InputFields } from '../../internals/tsl-nodes.js';
import { uvChannelOf, uvNameOf } from '../uv-sets.js';
import { versionOf } from '../../sync/geometry/keys.js';
import type { Instruction, Reading, Surroundings } from './program.js';
import { OPERATIONS, resized, valueOf, type Value } from './values.js';

const ACCESSOR =
  /^(position|normal|tangent|bitangent|camera|model|screen|viewport|instance|vertexIndex|face|front|reflect|refract|matcap|parallax|depth|TBN|bent|clip)/;
/** By name, TSL's ready-made nodes that depend on the place or the view. Most are functions that need a real builder. */
const ACCESSORS = new Map<unknown, string>(
  Object.entries(TSL).flatMap(([name, node]) =>
    typeof node === 'object' && ACCESSOR.test(name) ? [[node, name]] : [],
  ),
);
const SHOWS_THE_BACKDROP = /^Viewport(?!Depth)\w*TextureNode$/;
const DRAWS_A_PICTURE = /^(Reflector|ViewportDepthTexture|Pass\w*|RTT)Node$/;

/** For a `materialColor` and the like: the properties that it multiplies, its map, and that map's channels. */
const MATERIAL_SCOPES: Partial<Record<string, [factors: string[], map: string, channels?: number[]]>> = {
  color: [['color'], 'map'],
  opacity: [['opacity'], 'alphaMap', [0]],
  emissive: [['emissive', 'emissiveIntensity'], 'emissiveMap', [0, 1, 2]],
  roughness: [['roughness'], 'roughnessMap', [1]],
  metalness: [['metalness'], 'metalnessMap', [2]],
  transmission: [['transmission'], 'transmissionMap', [0]],
  alphaTest: [['alphaTest'], ''],
  clearcoat: [['clearcoat'], 'clearcoatMap', [0]],
  clearcoatRoughness: [['clearcoatRoughness'], 'clearcoatRoughnessMap', [1]],
  sheen: [['sheenColor', 'sheen'], 'sheenColorMap', [0, 1, 2]],
  sheenRoughness: [['sheenRoughness'], 'sheenRoughnessMap', [3]],
  iridescence: [['iridescence'], 'iridescenceMap', [0]],
  iridescenceIOR: [['iridescenceIOR'], ''],
  specularIntensity: [['specularIntensity'], 'specularIntensityMap', [3]],
  specularColor: [['specularColor'], 'specularColorMap', [0, 1, 2]],
  ior: [['ior'], ''],
  thickness: [['thickness'], 'thicknessMap', [1]],
  attenuationDistance: [['attenuationDistance'], ''],
  attenuationColor: [['attenuationColor'], ''],
  dispersion: [['dispersion'], ''],
};

const colorMeans = new WeakMap<object, { version: number; mean: Value }>();

export const constant = (value: Value): Instruction => ({ inputs: [], run: () => value });

export const unsupported = (name: string, inputs: Instruction[], reads?: Reading): Instruction => ({
  inputs,
  run: () => [0],
  unsupported: name,
  reads,
});

export const product = (a: Instruction, b: Instruction): Instruction => ({
  inputs: [a, b],
  run: (values) => OPERATIONS['*']!(...values),
  keeps: 'all',
});

function live(read: (surroundings: Surroundings) => unknown, reads: Reading = 'value'): Instruction {
  return { inputs: [], run: (_, surroundings) => valueOf(read(surroundings)) ?? [0], reads };
}

function sampled(texture: (surroundings: Surroundings) => Texture, inputs: Instruction[]): Instruction {
  return { inputs, run: (_, surroundings) => surroundings.meanOf(texture(surroundings)), reads: 'texture', texture };
}

/** A matrix or an array, whose numbers still tell when a bake is out of date. */
function opaqueValue(name: string, read: (surroundings: Surroundings) => unknown): Instruction {
  const numbers = (held: unknown): Value =>
    Array.isArray(held) ? held.flatMap(numbers) : (valueOf(held) ?? (held as { elements?: Value })?.elements ?? []);
  return { inputs: [], run: (_, surroundings) => numbers(read(surroundings)), reads: 'value', unsupported: name };
}

/** three updates a node only when it draws it, and rays also meet what is not drawn. */
function frameFor({ frame, material, mesh }: Surroundings): NodeFrame {
  return Object.assign(Object.create(frame) as NodeFrame, { material, object: mesh });
}

function uniformInput(node: Node & InputFields): Instruction {
  if (!valueOf(node.value)) return opaqueValue(typeOf(node), () => node.array ?? node.value);
  if (node.updateType === 'none') return live(() => node.value);
  const updated = (surroundings: Surroundings): unknown => {
    frameFor(surroundings).updateNode(node);
    return node.value;
  };
  return live(updated, node.updateType === 'object' ? 'object' : 'clock');
}

function referenceInput(node: Node & InputFields): Instruction {
  const read = (surroundings: Surroundings): unknown =>
    node.getValueFromReference!(node.updateReference(frameFor(surroundings)));
  const type = node.uniformType ?? '';
  if (type === 'texture') return sampled((surroundings) => read(surroundings) as Texture, []);
  if (!/^(float|u?int|bool|color|[iu]?vec\d)$/.test(type)) return opaqueValue(`${typeOf(node)} of ${type}`, read);
  const { object, isMaterialReferenceNode } = node;
  return live(read, object || isMaterialReferenceNode ? 'value' : 'object');
}

function materialInput(scope: string, material: Material): Instruction {
  const known = MATERIAL_SCOPES[scope];
  const property = (name: string): unknown => Reflect.get(material, name);
  if (!known) return unsupported(`the material's ${scope}`, [live(() => property(scope))], 'place');
  const [factors, map, channels] = known;
  const factor = factors.map((name) => live(() => property(name))).reduce(product);
  if (!property(map)) return factor;
  const texel = sampled(() => property(map) as Texture, []);
  return product(factor, channels ? { inputs: [texel], run: ([value]) => channels.map((i) => value[i]) } : texel);
}

function meanColor(attribute: BufferAttribute | undefined): Value {
  if (!attribute) return [1, 1, 1, 1];
  const known = getOrCreate(colorMeans, attribute, () => ({ version: -1, mean: [] as Value }));
  if (known.version !== versionOf(attribute)) {
    const mean = Array.from({ length: attribute.itemSize }, (_, component) => {
      let sum = 0;
      for (let i = 0; i < attribute.count; i++) sum += attribute.getComponent(i, component);
      return sum / attribute.count;
    });
    Object.assign(known, { version: versionOf(attribute), mean: resized(mean, 4) });
  }
  return known.mean;
}

function attributeInput(name: string, material: Material): Instruction {
  if (name === uvNameOf(uvChannelOf(material))) return { inputs: [], run: (_, __, uv) => uv, reads: 'uv' };
  if (!/^color\d*$/.test(name)) return unsupported(`the attribute ${name}`, [], 'place');
  const run: Instruction['run'] = (_, { mesh }) => meanColor(mesh.geometry.getAttribute(name) as BufferAttribute);
  return { inputs: [], run, reads: 'vertices' };
}

/** Returns nothing if `node` is not an input. */
export function inputFor(
  node: Node & InputFields,
  material: Material,
  compile: (node: Node) => Instruction,
): Instruction | undefined {
  const type = typeOf(node);
  const accessor = ACCESSORS.get(node);
  if (accessor) return unsupported(accessor, [], 'place');
  if (SHOWS_THE_BACKDROP.test(type)) return unsupported(type, [], 'backdrop');
  if (DRAWS_A_PICTURE.test(type)) return { ...constant([0, 0, 0, 1]), reads: 'picture' };
  if (type === 'PMREMNode')
    return unsupported(type, [
      sampled(() => node.value as Texture, [node.uvNode ? compile(node.uvNode) : constant([0])]),
    ]);
  if (node.updateBeforeType !== 'none') return unsupported(type, [], 'picture');
  if (node.isTextureNode) {
    const isPlain = node.uvNode ? false : (node.value as Texture).channel === uvChannelOf(material);
    const at = node.uvNode ? [compile(node.uvNode)] : isPlain ? [] : [unsupported('a second set of UVs', [], 'place')];
    const texel = sampled(() => node.value as Texture, at);
    return type === 'TextureNode' ? texel : unsupported(type, [texel], node.uvNode ? undefined : 'place');
  }
  if (node.isUniformNode) return uniformInput(node);
  if (node.getValueFromReference) return referenceInput(node);
  if (type === 'MaterialNode') return materialInput(node.scope!, material);
  return node.getAttributeName && attributeInput(node.getAttributeName(), material);
}
