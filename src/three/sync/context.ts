import { Vector3, type Camera, type Light, type Object3D, type WebGPURenderer } from 'three/webgpu';
import type { Engine } from '../../engine/index.js';
import type { AnyMaterial } from '../materials/kinds.js';
import { Materials } from '../materials/materials.js';
import type { CloudShadow } from '../objects/cloud-shadow.js';
import { GeometryCache } from './geometry/geometry-cache.js';
import { GeometryPoll } from './geometry/geometry-check.js';
import { VertexPrograms } from './geometry/vertex-programs.js';
import { SceneLights } from './lights/scene-lights.js';
import type { Merger } from './meshes/merged-meshes.js';
import type { MeshProxy } from './meshes/mesh-proxy.js';
import type { ObjectProxy } from './object-proxy.js';
import { DEFAULT_OBJECT_SETTINGS } from './object-settings.js';

/** The objects that have a part to play beyond their own handles. Each proxy lists itself. */
export class SceneContents {
  /** Meshes that are drawn and that rays meet only on screen. */
  readonly untraced = new Set<MeshProxy>();
  /** Meshes that are traced and not drawn. */
  readonly hidden = new Set<MeshProxy>();
  readonly glass = new Set<MeshProxy>();
  readonly catchers = new Set<MeshProxy>();
  readonly lit = new Set<MeshProxy>();
  /** Meshes whose part depends on where the camera is: those that may be sky, or a room in place of an outline. */
  readonly enclosures = new Set<MeshProxy>();
  /** Lit meshes that have a material with an environment map of its own, with that material. */
  readonly envMaps = new Map<MeshProxy, AnyMaterial>();
  // These are few, and are listed anew in each update.
  readonly ambientLights: Light[] = [];
  readonly clouds: CloudShadow[] = [];
  readonly particles: Object3D[] = [];
  readonly volumes: ObjectProxy[] = [];
}

/** What all the proxies of a scene share. */
export class SyncContext {
  camera!: Camera;
  /** The camera's place in the world. */
  readonly eye = new Vector3();
  /** What the scene inherits. Replacing it has every object read again. */
  rootSettings = DEFAULT_OBJECT_SETTINGS;
  readonly contents = new SceneContents();
  /** Meshes that must be read again because something that they depend on has changed. */
  readonly invalid = new Set<MeshProxy>();
  readonly geometryPoll = new GeometryPoll();
  readonly materials: Materials;
  readonly geometries: GeometryCache;
  readonly vertexPrograms: VertexPrograms;
  readonly lights: SceneLights;

  constructor(
    readonly renderer: WebGPURenderer,
    readonly engine: Engine,
    readonly merger: Merger,
  ) {
    this.materials = new Materials(renderer, engine);
    this.geometries = new GeometryCache(engine);
    this.vertexPrograms = new VertexPrograms(renderer, engine);
    this.lights = new SceneLights(renderer);
  }
}
