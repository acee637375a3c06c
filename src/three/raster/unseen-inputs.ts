import {
  Material,
  MeshBasicNodeMaterial,
  MeshPhysicalNodeMaterial,
  MeshStandardNodeMaterial,
  Object3D,
} from 'three/webgpu';
import type { BufferGeometry, InstancedMesh, Light, Scene, Texture } from 'three/webgpu';

const CALLBACKS = ['onBeforeRender', 'onAfterRender', 'onBeforeShadow', 'onAfterShadow'] as const;

/** Any other class of node material may build a graph of its own. */
const STOCK = new Set<unknown>([MeshBasicNodeMaterial, MeshPhysicalNodeMaterial, MeshStandardNodeMaterial]);

type Drawn = Partial<Record<(typeof CALLBACKS)[number], unknown>>;

/** Whether a value is a node, or data that the GPU or the browser can write with no new version. */
function isUnseen(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if ('isNode' in value || 'isStorageBufferAttribute' in value || 'isStorageInstancedBufferAttribute' in value)
    return true;
  if (!('isTexture' in value)) return false;
  // A prefiltered environment is a render target too, and is drawn only once.
  if ((value as Texture).isRenderTargetTexture) return !(value as { isPMREMTexture?: boolean }).isPMREMTexture;
  return ['isVideoTexture', 'isExternalTexture', 'isStorageTexture', 'isFramebufferTexture'].some(
    (kind) => kind in value,
  );
}

const holdsUnseen = (owner: object | null | undefined): boolean =>
  Boolean(owner) && Object.values(owner!).some(isUnseen);

const hasUnseenData = (geometry: BufferGeometry | undefined): boolean =>
  Boolean(geometry) && (holdsUnseen(geometry!.attributes) || Boolean(geometry!.indirect));

/** three's own batched meshes cull in a callback, by the camera alone. */
function hasCallback(owner: Object3D | Material): boolean {
  const stock: Drawn = 'isMaterial' in owner ? Material.prototype : Object3D.prototype;
  const isOwn = (name: keyof Drawn): boolean =>
    'isBatchedMesh' in owner ? Object.hasOwn(owner, name) : (owner as Drawn)[name] !== stock[name];
  return CALLBACKS.some(isOwn);
}

/**
 * Whether drawing an object or a material can give another picture with no edit that JavaScript could find: it runs a
 * callback or a node graph of the application's, or reads what the GPU or a video writes.
 */
export function hasUnseenInput(owner: Object3D | Material): boolean {
  if (hasCallback(owner)) return true;
  if ('isMaterial' in owner) return holdsUnseen(owner) || ('isNodeMaterial' in owner && !STOCK.has(owner.constructor));
  if ('isMesh' in owner || 'isPoints' in owner || 'isLine' in owner) {
    const { geometry, instanceMatrix, instanceColor } = owner as Partial<InstancedMesh>;
    return hasUnseenData(geometry) || isUnseen(instanceMatrix) || isUnseen(instanceColor);
  }
  const { shadow } = owner as Partial<Light & { shadow: object }>;
  return ((owner as Scene).isScene || 'isLight' in owner) && (holdsUnseen(owner) || holdsUnseen(shadow));
}
