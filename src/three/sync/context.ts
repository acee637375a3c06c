import { Vector3, type Camera, type Light, type Object3D, type WebGPURenderer } from 'three/webgpu';
import type { Engine, LightHandle } from '../../engine/index.js';
import { Backlog } from '../../util/backlog.js';
import { poolTester } from '../internals/lights-node.js';
import { Materials } from '../materials/materials.js';
import type { CloudShadow } from '../objects/cloud-shadow.js';
import { GeometryCache } from './geometry/geometry-cache.js';
import type { VertexPrograms } from './geometry/vertex-programs.js';
import type { LightProxy } from './lights/light-proxy.js';
import { Merger } from './meshes/merged-meshes.js';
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
  /** Opaque meshes with a clear coat. */
  readonly coated = new Set<MeshProxy>();
  readonly catchers = new Set<MeshProxy>();
  readonly lit = new Set<MeshProxy>();
  /** Meshes whose part depends on where the camera is: those that may be sky, or a room in place of an outline. */
  readonly enclosures = new Set<MeshProxy>();
  /** Lit meshes that have a material with an environment map of its own. */
  readonly envMaps = new Set<MeshProxy>();
  /** Meshes that need `vertexPrograms`, while the code for those is downloaded. */
  readonly awaitingCode = new Set<MeshProxy>();
  // These are few, and are listed anew in each update.
  readonly ambientLights: Light[] = [];
  readonly clouds: CloudShadow[] = [];
  readonly particles: Object3D[] = [];
  readonly volumes: ObjectProxy[] = [];
}

/** What all the proxies of a scene share. */
export class SyncContext {
  camera!: Camera;
  /** An update between two frames has the number of the first. */
  frame = 0;
  /** How many meshes this update has visited. Each has its geometry checked once in `geometryInterval` frames. */
  meshCount = 0;
  geometryInterval = 1;
  /** The camera's place in the world. */
  readonly eye = new Vector3();
  /** What the scene inherits. Replacing it has every object read again. */
  rootSettings = DEFAULT_OBJECT_SETTINGS;
  readonly proxies = new Map<Object3D, ObjectProxy>();
  /** The proxies of the lights that are drawn. */
  readonly lights = new Map<LightHandle, LightProxy>();
  readonly contents = new SceneContents();
  /** Meshes that must be read again because something that they depend on has changed. */
  readonly invalid = new Set<MeshProxy>();
  readonly merger = new Merger();
  /** The load of a large scene holds this, so that meshes get their geometries and instances over several tasks. */
  readonly backlog = new Backlog();
  readonly materials: Materials;
  readonly geometries: GeometryCache;
  vertexPrograms: VertexPrograms | undefined;
  /** Tells whether the application's lighting shades a light in a pool, where none can have a shadow of its own. */
  readonly isPooled: (light: Light) => boolean;

  constructor(
    readonly renderer: WebGPURenderer,
    readonly engine: Engine,
    /** With false, every mesh gets a BLAS of its own. */
    readonly merges = true,
  ) {
    this.materials = new Materials(renderer, engine);
    this.geometries = new GeometryCache(engine);
    this.isPooled = poolTester(renderer.lighting);
  }

  get suns(): Light[] {
    return [...this.lights.values()].flatMap(({ kind, object }) => (kind === 'directional' ? [object] : []));
  }
}
