import { AdditiveBlending, NormalBlending, Vector2, Vector3 } from 'three/webgpu';
import type { Camera, InstancedMesh, Object3D } from 'three/webgpu';
import { INVISIBLE, MAX_PARTICLES, PARTICLE_VALUES, ParticleStore } from '../../../engine/index.js';
import type { MaterialDescription, ParticleScene, ParticleSet } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { getOrCreate, sameItems } from '../../../util/maps.js';
import { placementOf } from '../../materials/texture-sources.js';
import type { SyncContext } from '../context.js';
import { addInput } from './inputs.js';
import type { ParticleMaterial } from './kind.js';
import { keepsScreenSize, particleSourceOf, writeParticles } from './source.js';
import type { Lens, ParticleSource } from './source.js';

/** The record of all the particles that share a look. */
interface SetProxy {
  set: ParticleSet;
  check: DirtyCheck;
  /** Each object's first serial number. */
  serials: WeakMap<Object3D, number>;
  nextSerial: number;
}

const isAdditive = ({ blending }: ParticleMaterial): boolean => blending === AdditiveBlending;
const isBlended = (material: ParticleMaterial): boolean =>
  isAdditive(material) || (material.transparent && material.blending === NormalBlending);

/** This string is the same for sources that can share a set. Colour and opacity are each particle's own, so cloned materials do. */
function lookOf({ object: { material }, kind, quad }: ParticleSource): string {
  const maps = `${material.colorNode ? '' : material.map?.id} ${material.opacityNode ? '' : material.alphaMap?.id}`;
  return `${kind} ${maps} ${material.blending} ${material.transparent} ${material.alphaTest} ${material.fog} ${quad.uv_from_quad.join()}`;
}

/** Adds a source to a dirty check, and returns true if it must be read whatever that says. */
function addSource(check: DirtyCheck, source: ParticleSource, lens: Lens): boolean {
  const { object, kind, quad, first, count, inputs } = source;
  check.add(object).add(quad).add(first).add(count).addAll(object.matrixWorld.elements);
  check.add(object.center?.x).add(object.center?.y).add(object.material.sizeAttenuation);
  if (keepsScreenSize(source)) check.add(lens.eye.x).add(lens.eye.y).add(lens.eye.z);
  let isDynamic = kind === 'quads' && addInput(check, (object as unknown as InstancedMesh).instanceMatrix);
  for (const input of Object.values(inputs)) isDynamic = addInput(check, input) || isDynamic;
  return isDynamic;
}

function verticalAxisOf({ up }: Camera): ParticleScene['verticalAxis'] {
  const [x, y, z] = [Math.abs(up.x), Math.abs(up.y), Math.abs(up.z)];
  if (y >= x && y >= z) return 1;
  return x > z ? 0 : 2;
}

/** Follows a scene's sprites, points and instanced billboards, as one set for each look. */
export class ParticleSets {
  readonly #context: SyncContext;
  readonly #proxies = new Map<string, SetProxy>();
  readonly #check = new DirtyCheck();

  constructor(context: SyncContext) {
    this.#context = context;
  }

  update(): void {
    const { contents, camera, engine } = this.#context;
    if (contents.particles.length + this.#proxies.size === 0) return;
    const byLook = new Map<string, ParticleSource[]>();
    let room = MAX_PARTICLES;
    for (const source of contents.particles.map(particleSourceOf)) {
      if (!source || source.count === 0 || source.count > room || !source.object.material.visible) continue;
      room -= source.count;
      getOrCreate(byLook, lookOf(source), (): ParticleSource[] => []).push(source);
    }
    for (const look of this.#proxies.keys()) if (!byLook.has(look)) this.#proxies.delete(look);
    const lens = this.#lensOf(camera);
    const sets = Array.from(byLook, ([look, alike]) => {
      const proxy = getOrCreate(this.#proxies, look, () => this.#newProxy(alike[0]));
      return this.#follow(proxy, alike, lens);
    });
    const verticalAxis = verticalAxisOf(camera);
    this.#check.addAll(sets).add(sets.length > 0 && verticalAxis);
    if (this.#check.changed()) engine.setParticles({ sets, verticalAxis }, ParticleStore);
  }

  #lensOf({ matrixWorld, projectionMatrix: { elements } }: Camera): Lens {
    return {
      eye: new Vector3().setFromMatrixPosition(matrixWorld),
      isPerspective: elements[11] !== 0,
      halfHeight: 1 / Math.abs(elements[5]),
      height: this.#context.renderer.getSize(new Vector2()).y,
      drawnHeight: this.#context.renderer.getDrawingBufferSize(new Vector2()).y,
    };
  }

  #newProxy({ object: { material }, kind, quad }: ParticleSource): SetProxy {
    const set = {
      values: new Float64Array(),
      facesViewer: kind !== 'quads',
      material: this.#context.engine.addMaterial(INVISIBLE),
      additive: isAdditive(material),
      fogged: material.fog === true,
      uv_from_quad: quad.uv_from_quad,
    };
    return { set, check: new DirtyCheck(), serials: new WeakMap(), nextSerial: 0 };
  }

  #describe(material: ParticleMaterial): MaterialDescription {
    const { textures } = this.#context.materials;
    return {
      ...INVISIBLE,
      baseColor: [1, 1, 1],
      opacity: 1,
      alphaCutoff: material.alphaTest,
      blended: isBlended(material),
      // A node takes the place of the map as well as of the factor.
      colorMap: material.colorNode ? undefined : textures.of(material.map),
      alphaMap: material.opacityNode ? undefined : textures.of(material.alphaMap),
      colorPlacement: placementOf(material.map ?? material.alphaMap, material),
    };
  }

  /** Returns the set, which is another object whenever its particles have changed. */
  #follow(proxy: SetProxy, sources: readonly ParticleSource[], lens: Lens): ParticleSet {
    const { set, check, serials } = proxy;
    const description = this.#describe(sources[0].object.material);
    if (check.addData(description).changedSoFar()) this.#context.engine.setMaterial(set.material, description);
    check.add(lens.isPerspective).add(lens.halfHeight).add(lens.height).add(lens.drawnHeight);
    let isDynamic = false;
    for (const source of sources) isDynamic = addSource(check, source, lens) || isDynamic;
    if (!check.changed() && !isDynamic) return set;
    const values = new Float64Array(PARTICLE_VALUES * sources.reduce((sum, { count }) => sum + count, 0));
    let start = 0;
    for (const source of sources) {
      if (!serials.has(source.object)) serials.set(source.object, proxy.nextSerial++);
      writeParticles(source, lens, serials.get(source.object)!, values, start);
      start += source.count;
    }
    return sameItems(set.values, values) ? set : (proxy.set = { ...set, values });
  }
}
