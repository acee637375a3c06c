export { RTGICore, type Camera, type LightTextures, type Options, type Surfaces } from './core.js';
export type { MeshData } from './mesh.js';
export type { Instance, Light, Material, Mesh, Scene, Triple } from './scene.js';
