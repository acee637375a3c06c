import type { Camera, Light, LOD, Material, Mesh, NodeMaterial, Object3D, Scene, Texture } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import type { RegionDescription } from '../../world/description.js';
import type { CloudShadow } from '../objects/cloud-shadow.js';
import { materialsOf } from './geometry/read-geometry.js';
import { glows, isSeeThrough, takesLight } from '../materials/kinds.js';
import { DEFAULT_OBJECT_SETTINGS, isVolume, type InheritedSettings } from './object-settings.js';
import { isParticles } from './particles/source.js';
import { Rota } from './rota.js';
import { Sectors } from '../objects/sectors.js';
import { Sighting } from './node-state.js';
import { isOutline } from './outlines.js';
import { findSkyDomes, worldBox } from './sky/sky-domes.js';
import type { Terrain } from '../objects/terrain.js';

export { materialsOf, worldBox };

export type TracedMeshes = Map<Mesh, InheritedSettings>;

/** What the scene holds. */
export interface Survey {
  traced: TracedMeshes;
  /** Meshes that are drawn and that rays meet only on screen. */
  untraced: Set<Object3D>;
  unshadowed: Set<Object3D>;
  /** The traced meshes that may hold a light: those that glow, hang from a light or carry one. */
  lamps: Set<Mesh>;
  /** How far the traced surface of a mesh may be from the drawn one, in the world's units. */
  tolerances: Map<Object3D, number>;
  lights: Map<Light, InheritedSettings>;
  skyDomes: Mesh[];
  /** Those that are drawn or traced, with their settings if they are traced. They are not in `traced`. */
  terrains: Map<Terrain, InheritedSettings | undefined>;
  clouds: CloudShadow[];
  /** Sprites, points and instanced billboards that reflections are to show. */
  particles: Object3D[];
  regions: RegionDescription[];
  hasGlass: boolean;
  /** Some mesh is traced and not drawn. */
  hasHidden: boolean;
  /** The first that a material has of its own. */
  envMap?: Texture;
}

/** Among more unlit meshes than this, the sky is looked for only once in so many frames. */
const FEW_UNLIT_MESHES = 16;
const SKY_SEARCH_FRAMES = 32;

/** An overlay, a depth mask, a shadow catcher, or something whose shape only its own shader knows. */
function isImmaterial(material: Material): boolean {
  const hasOwnShape = Boolean((material as Partial<NodeMaterial>).vertexNode) || 'isSpriteNodeMaterial' in material;
  return !material.depthTest || !material.colorWrite || 'isShadowMaterial' in material || hasOwnShape;
}

const isTraceable = (mesh: Mesh): boolean =>
  !('isInstancedBufferGeometry' in mesh.geometry) && !materialsOf(mesh).every(isImmaterial);

const isLight = (object: Object3D | null): boolean => object !== null && 'isLight' in object;

/** True if that changed the set. */
function include<Item>(set: Set<Item>, item: Item, isIn: boolean): boolean {
  if (isIn) return set.size < set.add(item).size;
  return set.size > 0 && set.delete(item);
}

/** Walks a scene in each frame, past what is static, and keeps its survey up to date. */
export class Surveyor {
  readonly survey: Survey = {
    traced: new Map(),
    untraced: new Set(),
    unshadowed: new Set(),
    lamps: new Set(),
    tolerances: new Map(),
    lights: new Map(),
    skyDomes: [],
    terrains: new Map(),
    clouds: [],
    particles: [],
    regions: [],
    hasGlass: false,
    hasHidden: false,
  };
  /** The meshes that began or ceased to be traced, or whose settings changed. Whoever follows them empties it. */
  readonly touched = new Set<Mesh>();
  readonly #sightings = new WeakMap<Object3D, Sighting>();
  /** For edits inside materials, which nothing announces. */
  readonly #rota = new Rota<Sighting>();
  readonly #unlit = new Set<Mesh>();
  readonly #glass = new Set<Mesh>();
  readonly #hidden = new Set<Mesh>();
  readonly #envMaps = new Map<Mesh, Texture>();
  #root: Sighting | undefined;
  #camera!: Camera;
  #layers = 0;
  #framesToSkySearch = 0;

  update(scene: Scene, camera: Camera): Survey {
    const { survey } = this;
    if (this.#root && this.#root.object !== scene) this.#forget(this.#root);
    const isOtherView = camera.layers.mask !== this.#layers;
    this.#root = this.#sightingOf(scene);
    this.#camera = camera;
    this.#layers = camera.layers.mask;
    survey.lights = new Map();
    survey.clouds = [];
    survey.particles = [];
    survey.regions = [];
    this.#visit(this.#root, DEFAULT_OBJECT_SETTINGS, true, isOtherView);
    this.#rota.visit(this.#classify);
    if (this.#unlit.size <= FEW_UNLIT_MESHES || --this.#framesToSkySearch <= 0) this.#findSky();
    survey.hasGlass = this.#glass.size > 0;
    survey.hasHidden = this.#hidden.size > 0;
    [survey.envMap] = this.#envMaps.values();
    return survey;
  }

  /** Has a mesh traced with these settings, or with none not traced. It need not be in the scene. True if that is new. */
  trace(mesh: Mesh, settings: InheritedSettings | undefined): boolean {
    const { traced } = this.survey;
    if (traced.get(mesh) === settings) return false;
    if (settings) traced.set(mesh, settings);
    else traced.delete(mesh);
    this.touched.add(mesh);
    return true;
  }

  #sightingOf(object: Object3D): Sighting {
    return getOrCreate(this.#sightings, object, () => new Sighting(object));
  }

  /** `isStale` says that what is static must be read again. */
  #visit(seen: Sighting, inherited: InheritedSettings, parentIsVisible: boolean, isStale: boolean): void {
    const { object } = seen;
    const isNew = seen.settings === undefined;
    const isResettled = seen.resolve(inherited);
    const settings = seen.settings!;
    if (isNew && seen.isMesh) this.#rota.add(seen);
    if (seen.isHelper && seen.own?.trace !== 'always') return this.#forget(seen);
    const isVisible = parentIsVisible && object.visible;
    const isDrawn = isVisible && (object.layers.mask & this.#layers) !== 0;
    const isAltered = isResettled || isVisible !== seen.isVisible || isDrawn !== seen.isDrawn;
    const mustReread = settings.static && ((seen.own?.static && seen.hasMoved()) || isAltered || isStale);
    seen.isVisible = isVisible;
    seen.isDrawn = isDrawn;
    if (seen.isMesh) {
      const { material, geometry } = object as Mesh;
      if (isAltered || material !== seen.material || geometry !== seen.geometry) this.#classify(seen);
      if (mustReread) this.touched.add(object as Mesh);
    }
    if (!seen.isInert || seen.isParticles || isVolume(seen.own)) this.#note(seen, settings);

    const hasOtherChildren = seen.hasOtherChildren();
    if (hasOtherChildren) this.#adopt(seen);
    const visitsAll = !settings.static || mustReread || hasOtherChildren;
    const children = visitsAll ? seen.children : seen.watched;
    for (let i = 0; i < children.length; i++) {
      // One of several edits in a frame may have left the ends of the list as they were.
      if (children[i].object.parent !== object) this.#adopt(seen);
      else this.#visit(children[i], settings, isVisible, mustReread || isStale);
    }
    if (visitsAll && settings.static) seen.watched = 'isLOD' in object ? seen.children : seen.children.filter(isLively);
  }

  /** Notes what is listed anew in each frame. */
  #note({ object, own, isDrawn, isMesh, isParticles: isParticleMesh }: Sighting, settings: InheritedSettings): void {
    const { survey } = this;
    // three picks a level only as it draws, and until then all of them are visible.
    if ('isLOD' in object && (object as LOD).autoUpdate) (object as LOD).update(this.#camera);
    if (object instanceof Sectors && isDrawn) object.update(this.#camera);
    if (isVolume(own)) {
      const { indoor = false, underground = false } = own!;
      const box_from_world = object.matrixWorld.clone().invert().elements;
      // A flat box has no inverse, and the zeros that three gives for one would hold every point.
      if (object.matrixWorld.determinant() !== 0) survey.regions.push({ box_from_world, indoor, underground });
    } else if (isMesh ? isParticleMesh : isParticles(object)) {
      const isShown = isDrawn && materialsOf(object as Mesh)[0].depthTest;
      if (settings.trace === 'auto' ? isShown : settings.trace === 'always') survey.particles.push(object);
    } else if (isDrawn && isLight(object)) {
      survey.lights.set(object as Light, settings);
    } else if (isDrawn && 'isCloudShadow' in object) {
      survey.clouds.push(object as CloudShadow);
    }
  }

  /** Sorts a mesh into the survey's sets, or out of all if it is not in the scene. True if any changed. */
  readonly #classify = (seen: Sighting): boolean => {
    const { survey } = this;
    const mesh = seen.object as Mesh;
    const { settings } = seen;
    const trace = settings?.trace;
    seen.material = mesh.material;
    seen.geometry = mesh.geometry;
    seen.isParticles = trace !== 'always' && isParticles(mesh);
    const isSurface = settings !== undefined && !seen.isParticles && !isVolume(seen.own);
    const isDrawn = isSurface && seen.isDrawn;
    const isInk = isDrawn && trace === 'auto' && isOutline(mesh, this.#camera);
    const isTraceWanted =
      isSurface && (trace === 'always' || (trace === 'auto' && isDrawn && !isInk && isTraceable(mesh)));
    const isTraced = isTraceWanted && !survey.skyDomes.includes(mesh);
    const materials = materialsOf(mesh);
    const lit = isDrawn ? materials.filter(takesLight) : [];
    const envMap = lit.find((material) => material.envMap)?.envMap;
    if (envMap) this.#envMaps.set(mesh, envMap);
    else this.#envMaps.delete(mesh);
    include(this.#hidden, mesh, isTraced && !isDrawn);
    include(survey.untraced, mesh, isDrawn && !isTraceWanted && !isInk && (trace === 'never' || lit.length > 0));
    include(survey.unshadowed, mesh, isDrawn && !settings.receiveShadows);
    include(
      survey.lamps,
      mesh,
      isTraced && (materials.some(glows) || isLight(mesh.parent) || mesh.children.some(isLight)),
    );
    const isUnlit = isDrawn && lit.length === 0 && trace === 'auto' && !('isInstancedMesh' in mesh);
    if (include(this.#unlit, mesh, isUnlit) && (!isUnlit || 'isSkyMesh' in mesh)) this.#framesToSkySearch = 0;
    const hasChanged = include(this.#glass, mesh, lit.some(isSeeThrough));
    if (!('isTerrain' in mesh)) return this.trace(mesh, isTraced ? settings : undefined) || hasChanged;
    if (isTraced || isDrawn) survey.terrains.set(mesh as Terrain, isTraced ? settings : undefined);
    else survey.terrains.delete(mesh as Terrain);
    return hasChanged;
  };

  /** Brings its list of children up to date. */
  #adopt(seen: Sighting): void {
    const { object } = seen;
    for (const child of seen.children) if (child.parent === seen && child.object.parent !== object) this.#forget(child);
    seen.children = object.children.map((child) => this.#sightingOf(child));
    for (const child of seen.children) {
      if (child.parent && child.parent !== seen) this.#forget(child);
      child.parent = seen;
    }
    seen.watched = seen.children;
  }

  #forget(seen: Sighting): void {
    for (const child of seen.children) if (child.parent === seen) this.#forget(child);
    seen.children = seen.watched = [];
    seen.parent = undefined;
    if (seen.settings === undefined) return;
    seen.settings = undefined;
    if (!seen.isMesh) return;
    this.#rota.remove(seen);
    this.#classify(seen);
  }

  #findSky(): void {
    const { survey } = this;
    const before = survey.skyDomes;
    this.#framesToSkySearch = SKY_SEARCH_FRAMES;
    survey.skyDomes = findSkyDomes(this.#unlit, survey.traced, this.#camera);
    for (const dome of [...before, ...survey.skyDomes]) this.#classify(this.#sightingOf(dome));
  }
}

/** Whether it must be visited in each frame, though its parent is static. */
function isLively({ isInert, isParticles: isParticleMesh, own, settings, watched }: Sighting): boolean {
  return (
    !isInert || isParticleMesh || own?.static !== undefined || isVolume(own) || !settings?.static || watched.length > 0
  );
}
