import { sameItems } from '../../util/maps.js';
import { Resources } from '../../gpu/resources.js';
import { packStructs } from '../../gpu/struct.js';
import { transformPoint, type Vector, type WorldDescription } from '../description.js';
import { buildLightIndex, type LightLookup } from './light-index.js';
import { LightMaps, MAX_LIGHT_MAPS } from './light-maps.js';
import { LIGHT_INDEX_ROW, LightIndex } from './light_index.gen.js';
import { Sunlight } from './light_maps.gen.js';
import { Light } from './lights.gen.js';
import { hasRange, lightChangeRate, lightRecord, MAX_LIGHTS, orderLights, type LightOrder } from './lights.js';

export interface LightSettings {
  keyLights: number;
  lightLookup: LightLookup;
}

/** How the world is seen in this frame. */
export interface LightFrame {
  origin: Vector;
  eye: Vector;
  preExposure: number;
}

type Table = 'lights' | 'lightIndex' | 'sunlight';
export type LightBindings = Record<Table, GPUBuffer> & Record<'lightBoxes' | 'lightMaps', GPUTexture>;

/** Fewer lamps are quicker to loop over than to look up. */
const LEAST_INDEXED_LAMPS = 9;
/** Drifting clouds change the light at a point by about this share in a frame. */
const CLOUD_CHANGE_RATE = 0.001;

/** The scene's light objects on the GPU, with the index that finds them and the maps that shape them. */
export class LightStore {
  order: LightOrder = { lights: [], sunCount: 0, keyLightCount: 0 };
  /** About the share by which the last update changed the light round the eye. */
  changeRate = 0;
  /** What the shaders must be able to do. What was needed once stays on, since compiling stalls. */
  readonly constants = { HAS_LIGHT_INDEX: false, HAS_LIGHT_MAPS: false, HAS_MAPPED_SUN: false };
  readonly bindings = {} as LightBindings;
  readonly #device: GPUDevice;
  readonly #warn: (fault: Error) => void;
  readonly #resources: Resources;
  readonly #maps: LightMaps;
  readonly #stored = new Map<Table, Uint32Array>();
  readonly #reported = new Set<string>();
  #indexed: { spheres: Float32Array; firstIndexed: number; lookup: LightLookup } | undefined;

  constructor(device: GPUDevice, warn: (fault: Error) => void) {
    this.#device = device;
    this.#warn = warn;
    this.#resources = new Resources(device);
    this.#maps = new LightMaps(device);
  }

  get bytes(): number {
    return this.#resources.bytes + this.#maps.bytes;
  }

  /** True if any light changed. */
  update(scene: Pick<WorldDescription, 'lights' | 'clouds'>, frame: LightFrame, settings: LightSettings): boolean {
    const before = this.order.lights;
    const { lights } = (this.order = orderLights(scene.lights, settings.keyLights));
    this.#report('lights', scene.lights.length, MAX_LIGHTS, 'the rest are drawn, and give no traced light');

    const beams = lights.flatMap(({ beam }) => beam ?? []);
    const maps = [scene.clouds?.map, ...beams.flatMap(({ map, profile }) => [map, profile])];
    const sources = new Set(maps.filter((map) => map !== undefined));
    this.#report('maps of lights and clouds', sources.size, MAX_LIGHT_MAPS, 'rays see the rest as plain spots');
    const mapsChanged = this.#maps.update(sources, new Set(beams.map(({ profile }) => profile)));
    this.bindings.lightMaps = this.#maps.texture;
    this.constants.HAS_LIGHT_MAPS ||= beams.length + sources.size > 0;
    this.constants.HAS_MAPPED_SUN = this.order.keyLightCount > 0 && lights[0].mappedReach !== undefined;

    const records = lights.map((light) => lightRecord(light, frame.origin, frame.preExposure, this.#maps));
    const lightsChanged = this.#store('lights', packStructs(Light, records));
    const sunChanged = this.#store('sunlight', packStructs(Sunlight, [this.#sunlight(scene, frame.origin)]));
    const cloudsChanged = sunChanged && scene.clouds !== undefined;
    this.#index(records, settings.lightLookup);
    this.changeRate = lightsChanged ? lightChangeRate(before, lights, frame.eye) : 0;
    if (cloudsChanged || mapsChanged) this.changeRate += CLOUD_CHANGE_RATE;
    return lightsChanged || mapsChanged || cloudsChanged;
  }

  dispose(): void {
    this.#resources.clear();
    this.#maps.dispose();
  }

  #report(what: string, count: number, limit: number, consequence: string): void {
    if (count <= limit) return void this.#reported.delete(what);
    if (!this.#reported.has(what))
      this.#warn(new RangeError(`The scene has ${count} ${what}, and the limit is ${limit}: ${consequence}`));
    this.#reported.add(what);
  }

  #sunlight({ clouds }: Pick<WorldDescription, 'clouds'>, origin: Vector): Sunlight {
    const m = clouds?.clouds_from_world ?? new Float32Array(16);
    const [u, height, v] = transformPoint(m, ...origin);
    const [x, y, z, reach] = this.order.lights[0]?.mappedReach ?? [0, 0, 0, 0];
    return {
      clouds_from_world: [m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10], u % 1, height, v % 1],
      mappedReach: [x, y, z, reach + x * origin[0] + y * origin[1] + z * origin[2]],
      cloudMap: this.#maps.numberOf(clouds?.map),
    };
  }

  #index(records: readonly Light[], lookup: LightLookup): void {
    const { lights, keyLightCount } = this.order;
    const firstRanged = Math.max(keyLightCount, lights.findLastIndex((light) => !hasRange(light)) + 1);
    const isWorthIt = lookup === 'auto' ? lights.length - firstRanged >= LEAST_INDEXED_LAMPS : lookup !== 'loop';
    const firstIndexed = isWorthIt ? firstRanged : lights.length;
    const spheres = new Float32Array(4 * (lights.length - firstIndexed));
    for (let i = firstIndexed; i < lights.length; i++) {
      spheres.set(records[i].position, 4 * (i - firstIndexed));
      spheres[4 * (i - firstIndexed) + 3] = records[i].range;
    }
    const last = this.#indexed;
    if (last?.firstIndexed === firstIndexed && last.lookup === lookup && sameItems(last.spheres, spheres)) return;
    this.#indexed = { spheres, firstIndexed, lookup };
    this.constants.HAS_LIGHT_INDEX ||= spheres.length > 0;

    const { texels, ...header } = buildLightIndex(spheres, firstIndexed, lookup);
    const rows = texels.u32.length / (4 * LIGHT_INDEX_ROW);
    // Its size moves in steps, so that lamps that move do not make a new texture in every frame.
    const texture = this.#resources.texture('light boxes', 'rgba32uint', [
      LIGHT_INDEX_ROW,
      2 ** Math.ceil(Math.log2(rows)),
    ]);
    this.#device.queue.writeTexture({ texture }, texels.u32, { bytesPerRow: 16 * LIGHT_INDEX_ROW }, [
      LIGHT_INDEX_ROW,
      rows,
    ]);
    this.bindings.lightBoxes = texture;
    this.#store('lightIndex', packStructs(LightIndex, [header]));
  }

  /** True if it differs from what was there. */
  #store(name: Table, words: Uint32Array<ArrayBuffer>): boolean {
    if (sameItems(this.#stored.get(name), words)) return false;
    this.bindings[name] = this.#resources.buffer(name, words.byteLength);
    this.#device.queue.writeBuffer(this.bindings[name], 0, words);
    this.#stored.set(name, words);
    return true;
  }
}
