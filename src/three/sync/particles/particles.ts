import { AdditiveBlending, NormalBlending, Vector2, Vector3 } from 'three/webgpu';
import type { Camera, InstancedMesh, Object3D, WebGPURenderer } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import type { MaterialDescription } from '../../../materials/description.js';
import {
  MAX_PARTICLES,
  PARTICLE_VALUES,
  type ParticleScene,
  type ParticleSet,
} from '../../../render/particles/description.js';
import { NOTHING, type Materials } from '../../materials/materials.js';
import { signInput } from './inputs.js';
import { keepsScreenSize, particleSourceOf, writeParticles } from './source.js';
import type { Lens, ParticleMaterial, ParticleSource } from './source.js';
import { Signature } from '../../../util/dirty-check.js';

interface Followed {
  set: ParticleSet;
  signature: Signature;
  /** Each object's first serial number. */
  serials: WeakMap<Object3D, number>;
  nextSerial: number;
}

const isAdditive = ({ blending }: ParticleMaterial): boolean => blending === AdditiveBlending;
const isBlended = (material: ParticleMaterial): boolean =>
  isAdditive(material) || (material.transparent && material.blending === NormalBlending);

/** The same for sources that can share a set. Colour and opacity are each particle's own, so cloned materials do. */
function lookOf({ object: { material }, kind, quad }: ParticleSource): string {
  const maps = `${material.colorNode ? '' : material.map?.id} ${material.opacityNode ? '' : material.alphaMap?.id}`;
  return `${kind} ${maps} ${material.blending} ${material.transparent} ${material.alphaTest} ${material.fog} ${quad.uv_from_quad.join()}`;
}

/** True if it must be read whatever the signature says. */
function sign(signature: Signature, source: ParticleSource, lens: Lens): boolean {
  const { object, kind, quad, first, count, inputs } = source;
  signature.add(object).add(quad).add(first).add(count).addAll(object.matrixWorld.elements);
  signature.add(object.center?.x).add(object.center?.y).add(object.material.sizeAttenuation);
  signature.add(lens.isPerspective).add(lens.halfHeight).add(lens.height).add(lens.drawnHeight);
  if (keepsScreenSize(source)) signature.add(lens.eye.x).add(lens.eye.y).add(lens.eye.z);
  let isDynamic = kind === 'quads' && signInput(signature, (object as unknown as InstancedMesh).instanceMatrix);
  for (const input of Object.values(inputs)) isDynamic = signInput(signature, input) || isDynamic;
  return isDynamic;
}

function verticalAxisOf({ up }: Camera): ParticleScene['verticalAxis'] {
  const [x, y, z] = [Math.abs(up.x), Math.abs(up.y), Math.abs(up.z)];
  if (y >= x && y >= z) return 1;
  return x > z ? 0 : 2;
}

function sameValues(a: Float64Array, b: Float64Array): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}

/** Follows a scene's sprites, points and instanced billboards, as one set for each look. */
export class ParticleSets {
  readonly #renderer: WebGPURenderer;
  readonly #materials: Materials;
  readonly #followed = new Map<string, Followed>();

  constructor(renderer: WebGPURenderer, materials: Materials) {
    this.#renderer = renderer;
    this.#materials = materials;
  }

  update(objects: readonly Object3D[], camera: Camera): ParticleScene {
    const byLook = new Map<string, ParticleSource[]>();
    let room = MAX_PARTICLES;
    for (const source of objects.map(particleSourceOf)) {
      if (!source || source.count === 0 || source.count > room || !source.object.material.visible) continue;
      room -= source.count;
      getOrCreate(byLook, lookOf(source), (): ParticleSource[] => []).push(source);
    }
    for (const look of this.#followed.keys()) if (!byLook.has(look)) this.#followed.delete(look);
    const lens = this.#lensOf(camera);
    const sets = [...byLook].map(([look, alike]) =>
      this.#follow(
        getOrCreate(this.#followed, look, () => this.#begin(alike[0])),
        alike,
        lens,
      ),
    );
    return { sets, verticalAxis: verticalAxisOf(camera) };
  }

  #lensOf({ matrixWorld, projectionMatrix: { elements } }: Camera): Lens {
    return {
      eye: new Vector3().setFromMatrixPosition(matrixWorld),
      isPerspective: elements[11] !== 0,
      halfHeight: 1 / Math.abs(elements[5]),
      height: this.#renderer.getSize(new Vector2()).y,
      drawnHeight: this.#renderer.getDrawingBufferSize(new Vector2()).y,
    };
  }

  #begin({ object: { material }, kind, quad }: ParticleSource): Followed {
    const set = {
      version: 0,
      values: new Float64Array(),
      facesViewer: kind !== 'quads',
      material: NOTHING,
      additive: isAdditive(material),
      fogged: material.fog === true,
      uv_from_quad: quad.uv_from_quad,
    };
    return { set, signature: new Signature(), serials: new WeakMap(), nextSerial: 0 };
  }

  #describe(material: ParticleMaterial): MaterialDescription {
    const { colorMap, alphaMap, colorPlacement } = this.#materials.describe(material);
    return {
      ...NOTHING,
      baseColor: [1, 1, 1],
      opacity: 1,
      alphaCutoff: material.alphaTest,
      blended: isBlended(material),
      // A node takes the place of the map as well as of the factor.
      colorMap: material.colorNode ? undefined : colorMap,
      alphaMap: material.opacityNode ? undefined : alphaMap,
      colorPlacement,
    };
  }

  #follow(followed: Followed, sources: readonly ParticleSource[], lens: Lens): ParticleSet {
    const { set, signature, serials } = followed;
    set.material = this.#describe(sources[0].object.material);
    let isDynamic = false;
    for (const source of sources) isDynamic = sign(signature, source, lens) || isDynamic;
    if (!signature.changed() && !isDynamic) return set;

    const values = new Float64Array(PARTICLE_VALUES * sources.reduce((sum, { count }) => sum + count, 0));
    let start = 0;
    for (const source of sources) {
      if (!serials.has(source.object)) serials.set(source.object, followed.nextSerial++);
      writeParticles(source, lens, serials.get(source.object)!, values, start);
      start += source.count;
    }
    if (!sameValues(values, set.values)) Object.assign(set, { values, version: set.version + 1 });
    return set;
  }
}
