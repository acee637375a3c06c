import type { BufferGeometry, Mesh, Object3D, Vector2 } from 'three/webgpu';
import { materialsOf, takesLight, type AnyMaterial } from '../../materials/kinds.js';
import type { ObjectProxy } from '../object-proxy.js';
import { quadOf } from './quad.js';

type NodeName = 'position' | 'scale' | 'rotation' | 'size' | 'color' | 'opacity' | 'vertex' | 'fragment' | 'output';

export type ParticleMaterial = AnyMaterial & { [Name in NodeName as `${Name}Node`]?: unknown } & {
  rotation?: number;
  size?: number;
  sizeAttenuation?: boolean;
};

export type Drawn = Object3D & {
  geometry: BufferGeometry;
  material: ParticleMaterial;
  count?: number;
  center?: Vector2;
};

/** `dots` are Points, which WebGPU draws one pixel wide; `discs` are quads with a points material. */
export type ParticleKind = 'sprites' | 'discs' | 'dots' | 'quads';

export function kindOf(object: Drawn): ParticleKind | undefined {
  const { material } = object;
  if (!material || Array.isArray(material)) return undefined;
  if ('isPoints' in object) return 'dots';
  if ('isPointsNodeMaterial' in material) return 'discs';
  if ('isSpriteMaterial' in material || 'isSpriteNodeMaterial' in material) return 'sprites';
  const isBillboards = 'isInstancedMesh' in object && material.transparent && !takesLight(material);
  return isBillboards && quadOf(object.geometry) ? 'quads' : undefined;
}

/** Whether it is made of particles, be they readable or not. */
export const isParticles = (object: Object3D): boolean => kindOf(object as Drawn) !== undefined;

/** Adds an object to `list` if it is made of particles that reflections are to show. */
export function listParticles({ object, isDrawn, settings: { trace } }: ObjectProxy, list: Object3D[]): void {
  if (!isParticles(object)) return;
  if (trace === 'auto' ? isDrawn && materialsOf(object as Mesh)[0].depthTest : trace === 'always') list.push(object);
}
