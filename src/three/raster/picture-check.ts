import { Color } from 'three/webgpu';
import type { Camera, InstancedMesh, Material, Scene, Texture, WebGPURenderer } from 'three/webgpu';
import type { Size } from '../../engine/index.js';
import { DirtyCheck } from '../../util/dirty-check.js';
import { batchInstancesOf, batchVersionOf } from '../internals/batched-mesh.js';
import { geometryStampOf } from '../sync/geometry/geometry-check.js';
import type { ObjectProxy } from '../sync/object-proxy.js';
import { ShaderInputs } from '../sync/shader-inputs.js';
import { editCountOf } from './attribute-edits.js';
import { hasUnseenInput } from './unseen-inputs.js';

/** Anti-aliasing jitters the projection's centre by up to a pixel, which is no change. */
const MAX_JITTER_PIXELS = 1.5;
/** Where a projection matrix holds its centre: first for a perspective camera, then for an orthographic one. */
const CENTER_X = [8, 12];
const CENTER_Y = [9, 13];

const clearColor = new Color();

/** Adds one of three's values: a texture, a colour, a vector, a matrix or anything that is compared by identity. */
function addValue(check: DirtyCheck, value: unknown): void {
  if (typeof value === 'number') return void check.addNumber(value);
  if (typeof value !== 'object' || value === null) return void check.add(value);
  check.add(value);
  const { isTexture, isRenderTargetTexture, version, offset, repeat, rotation } = value as Partial<Texture>;
  if (isTexture) {
    check.addNumber(isRenderTargetTexture ? 0 : version).addNumber(rotation);
    check.addNumber(offset!.x).addNumber(offset!.y).addNumber(repeat!.x).addNumber(repeat!.y);
  } else if ('toArray' in value && !('isNode' in value)) {
    check.addAll((value as { toArray(): unknown[] }).toArray());
  }
}

/** Adds the properties of a material or a shadow. three keeps a number that selects a shader in `_name`. */
function addProperties(check: DirtyCheck, owner: object): void {
  for (const name in owner) {
    if (name !== 'version' && name !== 'matrix') addValue(check, (owner as Record<string, unknown>)[name]);
  }
}

/**
 * Finds the edits that rays do not see and the picture does: a line, the background, a normal map, a uniform.
 * It costs a walk over the scene and all the properties of its materials, so it runs only while all else is still.
 */
export class PictureCheck {
  /** Whether, as of the last `sceneChanged`, the picture could change only in ways that it would find. */
  seesEveryInput = false;
  readonly #renderer: WebGPURenderer;
  readonly #view = new DirtyCheck();
  readonly #scene = new DirtyCheck();
  readonly #shaderInputs = new ShaderInputs();
  #center = [0, 0];
  /** Whether the scene was checked since the last beauty pass, and whether it was before that pass. */
  #isWatching = false;
  #hasWatched = false;

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer;
  }

  /** Whether the camera or the picture's size differs from the last call's. */
  viewChanged({ matrixWorld, projectionMatrix: { elements } }: Camera, size: Size): boolean {
    const center = [CENTER_X, CENTER_Y].map(([a, b], axis) => ((elements[a] + elements[b]) * size[axis]) / 2);
    if (center.some((pixel, axis) => Math.abs(pixel - this.#center[axis]) > MAX_JITTER_PIXELS)) this.#center = center;
    // The jitter also changes the last bits of the projection's scales, which single precision hides.
    const lens = [elements[0], elements[5], elements[10], elements[14]].map(Math.fround);
    return this.#view.addNumbers(matrixWorld.elements).addNumbers(lens).addNumbers(size).add(this.#center).changed();
  }

  /** Whether anything that three draws differs from the last frame's, if that frame was checked too. */
  sceneChanged(root: ObjectProxy): boolean {
    const [check, renderer, scene] = [this.#scene, this.#renderer, root.object as Scene];
    const { background, backgroundIntensity, backgroundBlurriness, backgroundRotation, backgroundNode, fogNode } =
      scene;
    for (const value of [background, backgroundIntensity, backgroundBlurriness, backgroundRotation])
      addValue(check, value);
    check.add(backgroundNode).add(fogNode).add(scene.overrideMaterial).add(renderer.shadowMap.enabled);
    check.add(renderer.shadowMap.type).add(renderer.getClearAlpha());
    addValue(check, renderer.getClearColor(clearColor as never));
    const materials = new Set<Material>();
    this.seesEveryInput = true;
    this.#addObject(root, materials);
    for (const material of materials) {
      addProperties(check, material);
      this.seesEveryInput &&= !hasUnseenInput(material);
    }
    const isComparable = this.#isWatching || this.#hasWatched;
    this.#isWatching = true;
    return [check.changed(), this.#shaderInputs.changed()].includes(true) && isComparable;
  }

  /** Draws the beauty pass. While the picture is still, it learns which uniforms and textures the shaders read. */
  watch(draw: () => void): void {
    if (this.#isWatching) this.#shaderInputs.watch(this.#renderer, draw);
    else draw();
    [this.#hasWatched, this.#isWatching] = [this.#isWatching, false];
  }

  #addObject({ object, watched }: ObjectProxy, materials: Set<Material>): void {
    if (!object.visible) return;
    const check = this.#scene;
    this.seesEveryInput &&= !hasUnseenInput(object);
    check.add(object).add(object.castShadow).add(object.receiveShadow).addNumber(object.layers.mask);
    check.addNumber(object.renderOrder).addNumbers(object.matrixWorld.elements);
    if ('shadow' in object && object.shadow) addProperties(check, object.shadow);
    const { geometry, material, count, morphTargetInfluences, instanceMatrix, instanceColor } =
      object as Partial<InstancedMesh>;
    if (geometry && material) {
      check.addNumber(geometryStampOf(geometry, editCountOf)).addData(Array.isArray(material) && geometry.groups);
      check.addData(material).addData(morphTargetInfluences).addNumber(count);
      for (const perInstance of [instanceMatrix, instanceColor])
        check.add(perInstance).addNumber(editCountOf(perInstance));
      addValue(check, (object as { center?: unknown }).center);
      if ('isBatchedMesh' in object)
        check.addNumber(batchVersionOf(object as never)).addData(batchInstancesOf(object as never));
      for (const used of [material].flat()) if (used) materials.add(used);
    }
    for (const child of watched) this.#addObject(child, materials);
  }
}
