import { Box3, Matrix4, Vector3 } from 'three/webgpu';
import type { Camera, Light, LOD, Material, Mesh, NodeMaterial, Object3D, Scene, Texture } from 'three/webgpu';
import { DEFAULT_OBJECT_SETTINGS, ownSettings, type InheritedSettings } from './object-settings.js';
import { isSeeThrough, takesLight, type AnyMaterial } from './materials.js';
import { isParticles } from './particles-source.js';
import { isShell } from './shell.js';
import type { Terrain } from './terrain.js';

export type TracedMeshes = Map<Mesh, InheritedSettings>;

/** What one walk of the scene found. */
export interface Survey {
  traced: TracedMeshes;
  /** Meshes that are drawn and that rays meet only on screen. */
  untraced: Set<Object3D>;
  unshadowed: Set<Object3D>;
  lights: Map<Light, InheritedSettings>;
  skyDomes: Mesh[];
  terrains: Terrain[];
  /** Sprites, points and instanced billboards that reflections are to show. */
  particles: Object3D[];
  indoorBoxes: number[][];
  hasGlass: boolean;
  /** Some mesh is traced and not drawn. */
  hasHidden: boolean;
  /** The first that a material has of its own. */
  envMap?: Texture;
}

export const materialsOf = ({ material }: Mesh): AnyMaterial[] => (Array.isArray(material) ? material : [material]);

const isHelper = (object: Object3D): boolean =>
  object.type.endsWith('Helper') || 'isTransformControlsRoot' in object || 'isLineSegments2' in object;

/** An overlay, a depth mask, a shadow catcher, or something whose shape only its own shader knows. */
function isImmaterial(material: Material): boolean {
  const hasOwnShape = Boolean((material as Partial<NodeMaterial>).vertexNode) || 'isSpriteNodeMaterial' in material;
  return !material.depthTest || !material.colorWrite || 'isShadowMaterial' in material || hasOwnShape;
}

const isTraceable = (mesh: Mesh): boolean =>
  !('isInstancedBufferGeometry' in mesh.geometry) && !materialsOf(mesh).every(isImmaterial);

export function worldBox({ geometry, matrixWorld }: Mesh): Box3 {
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  return geometry.boundingBox!.clone().applyMatrix4(matrixWorld);
}

/** Unlit shells around the camera and everything lit. */
function findSkyDomes(unlit: readonly Mesh[], traced: TracedMeshes, camera: Camera): Mesh[] {
  const eye = new Vector3().setFromMatrixPosition(camera.matrixWorld);
  const center = new Vector3();
  return unlit.filter((shell) => {
    if ('isSkyMesh' in shell) return true;
    const box = worldBox(shell);
    if (!box.containsPoint(eye) || materialsOf(shell).some(isSeeThrough) || !isShell(shell.geometry)) return false;
    // A floor may lie right on the bottom of a sky that is flattened there.
    box.expandByScalar(0.01 * box.min.distanceTo(box.max));
    const lit = [...traced.keys()].filter((mesh) => materialsOf(mesh).some(takesLight));
    return lit.every((mesh) => box.containsPoint(worldBox(mesh).getCenter(center)));
  });
}

export function surveyScene(scene: Scene, camera: Camera): Survey {
  const survey: Survey = {
    traced: new Map(),
    untraced: new Set(),
    unshadowed: new Set(),
    lights: new Map(),
    skyDomes: [],
    terrains: [],
    particles: [],
    indoorBoxes: [],
    hasGlass: false,
    hasHidden: false,
  };
  const unlit: Mesh[] = [];

  function noteMesh(mesh: Mesh, settings: InheritedSettings, isDrawn: boolean): void {
    const isTraced = settings.trace === 'always' || (settings.trace === 'auto' && isDrawn && isTraceable(mesh));
    if (isTraced) survey.traced.set(mesh, settings);
    if ('isTerrain' in mesh && (isTraced || isDrawn)) survey.terrains.push(mesh as Terrain);
    survey.hasHidden ||= isTraced && !isDrawn;
    if (!isDrawn) return;
    const lit = materialsOf(mesh).filter(takesLight);
    if (lit.length === 0 && settings.trace === 'auto' && !('isInstancedMesh' in mesh)) unlit.push(mesh);
    if (!isTraced && (settings.trace === 'never' || lit.length > 0)) survey.untraced.add(mesh);
    if (!settings.receiveShadows) survey.unshadowed.add(mesh);
    survey.hasGlass ||= lit.some(isSeeThrough);
    survey.envMap ??= lit.find(({ envMap }) => envMap)?.envMap ?? undefined;
  }

  function noteParticles(object: Object3D, { trace }: InheritedSettings, isDrawn: boolean): void {
    if (trace === 'auto' ? isDrawn && materialsOf(object as Mesh)[0].depthTest : trace === 'always') {
      survey.particles.push(object);
    }
  }

  function visit(object: Object3D, inherited: InheritedSettings, parentIsVisible: boolean): void {
    const own = ownSettings(object);
    if (isHelper(object) && own?.trace !== 'always') return;
    const settings = own ? { ...inherited, ...own } : inherited;
    const isVisible = parentIsVisible && object.visible;
    const isDrawn = isVisible && object.layers.test(camera.layers);
    // three picks a level only as it draws, and until then all of them are visible.
    if ('isLOD' in object && (object as LOD).autoUpdate) (object as LOD).update(camera);
    if (own?.indoor) survey.indoorBoxes.push(new Matrix4().copy(object.matrixWorld).invert().elements);
    else if (isParticles(object) && !('isMesh' in object && settings.trace === 'always'))
      noteParticles(object, settings, isDrawn);
    else if ('isMesh' in object) noteMesh(object as Mesh, settings, isDrawn);
    else if ('isLight' in object && isDrawn) survey.lights.set(object as Light, settings);
    for (const child of object.children) visit(child, settings, isVisible);
  }

  visit(scene, DEFAULT_OBJECT_SETTINGS, true);
  survey.skyDomes = findSkyDomes(unlit, survey.traced, camera);
  for (const dome of survey.skyDomes) survey.traced.delete(dome);
  return survey;
}
