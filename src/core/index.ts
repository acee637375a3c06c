export { RTGICore, type Camera, type LightTextures, type Options } from './core.js';
export type { Surfaces } from '../engine/index.js';
export type { MeshData } from './mesh.js';
export type { Instance, Light, Material, Mesh, Scene, Triple } from './scene.js';
