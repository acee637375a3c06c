import type { Camera, Light, Object3D, Texture, Vector3, WebGPURenderer } from 'three/webgpu';
import type { Engine } from '../../engine/index.js';
import type { Materials } from '../materials/materials.js';
import type { CloudShadow } from '../objects/cloud-shadow.js';
import type { GeometryCache } from './geometry/geometry-cache.js';
import type { VertexPrograms } from './geometry/vertex-programs.js';
import type { SceneLights } from './lights/scene-lights.js';
import type { MeshProxy } from './meshes/mesh-proxy.js';
import type { Merger } from './meshes/merged-meshes.js';
import type { ObjectProxy } from './object-proxy.js';

/** The objects that have a part to play beyond their own handles. Each proxy lists itself. */
export class SceneContents {
  /** Meshes that are drawn and that rays meet only on screen. */
  readonly untraced = new Set<MeshProxy>();
  /** Meshes that are traced and not drawn. */
  readonly hidden = new Set<MeshProxy>();
  readonly glass = new Set<MeshProxy>();
  readonly lit = new Set<MeshProxy>();
  /** Meshes that are another thing while they enclose the camera: a sky, or a room in place of an outline. */
  readonly enclosures = new Set<MeshProxy>();
  readonly envMaps = new Map<MeshProxy, Texture>();
  // These are few, and are listed anew in each update.
  readonly ambientLights: Light[] = [];
  readonly clouds: CloudShadow[] = [];
  readonly particles: Object3D[] = [];
  readonly volumes: ObjectProxy[] = [];
}

/** What all the proxies of a scene share. */
export interface SyncContext {
  readonly engine: Engine;
  readonly renderer: WebGPURenderer;
  camera: Camera;
  /** The camera's place in the world. */
  readonly eye: Vector3;
  readonly contents: SceneContents;
  readonly materials: Materials;
  readonly geometries: GeometryCache;
  readonly vertexPrograms: VertexPrograms;
  readonly lights: SceneLights;
  readonly merger: Merger;
  /** Meshes that must be read again because something that they depend on has changed. */
  readonly invalid: Set<MeshProxy>;
}
