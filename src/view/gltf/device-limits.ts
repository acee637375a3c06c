// The limits of a WebGPU device that a model can run into.
import type { Material, Mesh, MeshPhysicalMaterial, Object3D } from 'three/webgpu';
import { texturesOf } from './materials.js';

const RAISED = [
  'maxBufferSize',
  'maxInterStageShaderVariables',
  'maxSampledTexturesPerShaderStage',
  'maxSamplersPerShaderStage',
  'maxTextureArrayLayers',
  'maxTextureDimension2D',
  'maxVertexAttributes',
  'maxVertexBuffers',
] as const;

/** For `requiredLimits`. A device has only WebGPU's defaults unless it asks for what its adapter can do. */
export function adapterLimits({ limits }: GPUAdapter): Record<string, number> {
  return Object.fromEntries(RAISED.map((name) => [name, limits[name]]));
}

/** Beside a material's maps, its shader samples three's BRDF table and the environment. */
const LIGHTING_SAMPLERS = 2;
/** It also reads the traced light, the G-buffer and the table of lights, with no sampler. */
const LIGHTING_TEXTURES = 3;

function check(part: string, count: number, what: string, limit: number, limitName: string): void {
  if (count > limit)
    throw new RangeError(`${part} has ${count} ${what}, and this device's limit is ${limit} (${limitName})`);
}

const labelOf = (kind: string, { name }: { name: string }): string =>
  name ? `the ${kind} ${JSON.stringify(name)}` : `a ${kind}`;

function checkMaterial(material: Material, limits: GPUSupportedLimits, hasEnvironment: boolean): void {
  const textures = texturesOf(material);
  const backdrop = Number(((material as Partial<MeshPhysicalMaterial>).transmission ?? 0) > 0);
  const samplers = LIGHTING_SAMPLERS - Number(!hasEnvironment) + backdrop;
  for (const [name, reserved] of [
    ['maxSamplersPerShaderStage', samplers],
    ['maxSampledTexturesPerShaderStage', samplers + LIGHTING_TEXTURES],
  ] as const)
    check(
      labelOf('material', material),
      textures.length,
      'textures',
      limits[name] - reserved,
      `${name} is ${limits[name]}, and the lighting takes ${reserved}`,
    );
  for (const texture of textures)
    check(
      labelOf('texture', texture),
      Math.max(texture.width, texture.height),
      'pixels a side',
      limits.maxTextureDimension2D,
      'maxTextureDimension2D',
    );
}

function checkMesh(mesh: Mesh, material: Material, limits: GPUSupportedLimits): void {
  const { attributes, morphAttributes } = mesh.geometry;
  const targets = Math.max(0, ...Object.values(morphAttributes).map(({ length }) => length));
  check(labelOf('mesh', mesh), targets, 'morph targets', limits.maxTextureArrayLayers, 'maxTextureArrayLayers');

  const textures = texturesOf(material);
  const names = [
    'position',
    'normal',
    ...((material as Partial<MeshPhysicalMaterial>).normalMap ? ['tangent'] : []),
    ...(material.vertexColors ? ['color'] : []),
    ...('isSkinnedMesh' in mesh ? ['skinIndex', 'skinWeight'] : []),
    ...textures.map(({ channel }) => `uv${channel || ''}`),
  ];
  // Interleaved attributes share a buffer.
  const buffers = new Set(
    names.flatMap((name) => attributes[name] ?? []).map((each) => ('data' in each ? each.data : each)),
  );
  check(labelOf('mesh', mesh), buffers.size, 'vertex buffers', limits.maxVertexBuffers, 'maxVertexBuffers');
}

/** Throws, naming the part and the limit, where WebGPU would only say that a pipeline or a texture is invalid. */
export function checkDeviceLimits(model: Object3D, limits: GPUSupportedLimits, hasEnvironment: boolean): void {
  model.traverseVisible((object) => {
    for (const material of [(object as Partial<Mesh>).material ?? []].flat()) {
      checkMaterial(material, limits, hasEnvironment);
      checkMesh(object as Mesh, material, limits);
    }
  });
}
