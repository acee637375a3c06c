import { RecordBuffer } from '../../gpu/record-buffer.js';
import { Resources } from '../../gpu/resources.js';
import { sameItems } from '../../util/maps.js';
import type { Warnings } from '../../util/warnings.js';
import { relativeTo, transformPoint, type Vector } from '../description.js';
import type { CloudDescription, LightDescription } from './description.js';
import { buildLightIndex, type LightLookup } from './light-index.js';
import { LightMaps, MAX_LIGHT_MAPS } from './light-maps.js';
import { LIGHT_INDEX_ROW, LightIndex } from './light_index.gen.js';
import { Sunlight } from './light_maps.gen.js';
import { Light as LightRecord } from './lights.gen.js';
import { hasRange, Light, lightChangeRate, lightRecord, MAX_LIGHTS, orderLights, type LightOrder } from './lights.js';

export interface LightSettings {
  keyLights: number;
  lightLookup: LightLookup;
}

/** How the world is seen in this frame. */
export interface LightFrame {
  origin: Vector;
  eye: Vector;
  preExposure: number;
  /** Whether the origin, the pre-exposure or a setting differs from the last frame's. */
  rewritesAll: boolean;
}

export type LightBindings = Record<'lights' | 'lightIndex' | 'sunlight', GPUBuffer> &
  Record<'lightBoxes' | 'lightMaps', GPUTexture>;

/** This many local lights are quicker to loop over than to look up. */
const MAX_LOOPED_LIGHTS = 8;
/** Drifting clouds change the light at a point by about this share in a frame. */
const CLOUD_CHANGE_RATE = 0.001;

const hasMoved = (before: LightDescription, now: LightDescription): boolean =>
  before.range !== now.range || !sameItems(before.position, now.position);

/** The scene's lights on the GPU, with the index that finds them and the maps that shape them. */
export class LightStore {
  order: LightOrder = { lights: [], sunCount: 0, keyLightCount: 0 };
  /** The handles of `order.lights`. */
  handles: Light[] = [];
  /** About the share by which the last update changed the light round the eye. */
  changeRate = 0;
  /** What the shaders must be able to do. What was needed once stays on, since compiling stalls. */
  readonly constants = { HAS_LIGHT_INDEX: false, HAS_LIGHT_MAPS: false, HAS_MAPPED_SUN: false };
  readonly #device: GPUDevice;
  readonly #warnings: Warnings;
  readonly #records: RecordBuffer<LightRecord>;
  readonly #sunlight: RecordBuffer<Sunlight>;
  readonly #indexHeader: RecordBuffer<LightIndex>;
  readonly #resources: Resources;
  readonly #maps: LightMaps;
  readonly #all = new Set<Light>();
  /** The lights that were edited since the last update, with what they were then. */
  readonly #edited = new Map<Light, LightDescription>();
  /** A few lights that move stay out of the index, so that it need not be built again for each move. */
  #moving = new Set<Light>();
  #indexed: Light[] = [];
  #firstIndexed = 0;
  #indexTexture: GPUTexture | undefined;
  #clouds: CloudDescription | undefined;
  #areCloudsEdited = false;
  #isRecounted = false;

  constructor(device: GPUDevice, warnings: Warnings) {
    this.#device = device;
    this.#warnings = warnings;
    this.#records = new RecordBuffer(device, 'lights', LightRecord);
    this.#sunlight = new RecordBuffer(device, 'sunlight', Sunlight);
    this.#indexHeader = new RecordBuffer(device, 'light index', LightIndex);
    this.#resources = new Resources(device);
    this.#maps = new LightMaps(device);
  }

  get all(): Iterable<Light> {
    return this.#all;
  }

  get hasEdits(): boolean {
    return this.#edited.size > 0 || this.#isRecounted || this.#areCloudsEdited;
  }

  get bindings(): LightBindings {
    return {
      lights: this.#records.buffer,
      sunlight: this.#sunlight.buffer,
      lightIndex: this.#indexHeader.buffer,
      lightBoxes: this.#indexTexture!,
      lightMaps: this.#maps.texture,
    };
  }

  get bytes(): number {
    return this.#records.bytes + this.#resources.bytes + this.#maps.bytes;
  }

  add(description: LightDescription): Light {
    const light = new Light(description);
    this.#all.add(light);
    this.#isRecounted = true;
    return light;
  }

  set(light: Light, description: LightDescription): void {
    if (!this.#edited.has(light)) this.#edited.set(light, light.description);
    light.describe(description);
  }

  remove(light: Light): void {
    for (const lights of [this.#all, this.#edited, this.#moving]) lights.delete(light);
    this.#isRecounted = true;
  }

  setClouds(clouds: CloudDescription | undefined): void {
    this.#clouds = clouds;
    this.#areCloudsEdited = true;
  }

  /** Uploads what was edited, and returns whether any light changed. */
  update(frame: LightFrame, settings: LightSettings): boolean {
    this.changeRate = 0;
    if (!this.hasEdits && !frame.rewritesAll) return false;
    const before = this.handles;
    const moved = [...this.#edited].filter(([light, was]) => hasMoved(was, light.description)).map(([light]) => light);
    this.#noteMoving(moved);
    ({ handles: this.handles, ...this.order } = orderLights(this.#all, this.#moving, settings.keyLights));
    this.#warnings.checkCount('lights', this.#all.size, MAX_LIGHTS, 'the rest are drawn, and give no traced light');
    this.constants.HAS_MAPPED_SUN = this.order.keyLightCount > 0 && this.order.lights[0].mappedReach !== undefined;

    const mapsChanged = this.#updateMaps();
    for (const [index, light] of this.handles.entries()) {
      const { description } = light;
      if (frame.rewritesAll || light !== before[index] || this.#edited.has(light) || (mapsChanged && description.beam))
        this.#records.write(index, lightRecord(description, frame.origin, frame.preExposure, this.#maps));
    }
    this.#sunlight.write(0, this.#describeSunlight(frame.origin));
    const isIndexStale = frame.rewritesAll || moved.some((light) => !this.#moving.has(light));
    this.#updateIndex(frame.origin, settings.lightLookup, isIndexStale);
    for (const records of [this.#records, this.#sunlight, this.#indexHeader]) records.upload();

    this.changeRate = lightChangeRate(before.length, this.handles, this.#edited, frame.eye);
    if (this.#areCloudsEdited || mapsChanged) this.changeRate += CLOUD_CHANGE_RATE;
    this.#edited.clear();
    this.#isRecounted = this.#areCloudsEdited = false;
    return true;
  }

  dispose(): void {
    for (const owned of [this.#records, this.#sunlight, this.#indexHeader, this.#maps]) owned.dispose();
    this.#resources.clear();
  }

  #noteMoving(moved: readonly Light[]): void {
    const ranged = moved.filter(({ description }) => hasRange(description));
    const all = new Set([...this.#moving, ...ranged]);
    if (all.size <= MAX_LOOPED_LIGHTS) this.#moving = all;
    else this.#moving = new Set(ranged.length <= MAX_LOOPED_LIGHTS ? ranged : []);
  }

  /** Returns whether any map changed. */
  #updateMaps(): boolean {
    const beams = this.order.lights.filter(({ beam }) => beam).map(({ beam }) => beam!);
    const maps = [this.#clouds?.map, ...beams.flatMap(({ map, profile }) => [map, profile])];
    const sources = new Set(maps.filter((map) => map !== undefined));
    const consequence = 'rays see the rest as plain spots';
    this.#warnings.checkCount('maps of lights and clouds', sources.size, MAX_LIGHT_MAPS, consequence);
    this.constants.HAS_LIGHT_MAPS ||= beams.length + sources.size > 0;
    return this.#maps.update(sources, new Set(beams.map(({ profile }) => profile)));
  }

  #describeSunlight(origin: Vector): Sunlight {
    const m = this.#clouds?.clouds_from_world ?? new Float32Array(16);
    const [u, height, v] = transformPoint(m, ...origin);
    const [x, y, z, reach] = this.order.lights[0]?.mappedReach ?? [0, 0, 0, 0];
    return {
      clouds_from_world: [m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10], u % 1, height, v % 1],
      mappedReach: [x, y, z, reach + x * origin[0] + y * origin[1] + z * origin[2]],
      cloudMap: this.#maps.numberOf(this.#clouds?.map),
    };
  }

  #updateIndex(origin: Vector, lookup: LightLookup, isStale: boolean): void {
    const { handles } = this;
    const lastLooped = handles.findLastIndex((light) => !hasRange(light.description) || this.#moving.has(light));
    const first = Math.max(this.order.keyLightCount, lastLooped + 1);
    const isWorthIt = lookup === 'auto' ? handles.length - first > MAX_LOOPED_LIGHTS : lookup !== 'loop';
    const firstIndexed = isWorthIt ? first : handles.length;
    const indexed = handles.slice(firstIndexed);
    if (!isStale && firstIndexed === this.#firstIndexed && sameItems(indexed, this.#indexed)) return;
    [this.#indexed, this.#firstIndexed] = [indexed, firstIndexed];
    this.constants.HAS_LIGHT_INDEX ||= indexed.length > 0;

    const spheres = new Float32Array(4 * indexed.length);
    for (const [i, { description }] of indexed.entries()) {
      spheres.set(relativeTo(origin, description.position), 4 * i);
      spheres[4 * i + 3] = description.range;
    }
    const { texels, ...header } = buildLightIndex(spheres, firstIndexed, lookup);
    const rows = texels.u32.length / (4 * LIGHT_INDEX_ROW);
    // Its size moves in steps, so that lights that move do not make a new texture in every frame.
    const height = 2 ** Math.ceil(Math.log2(rows));
    const texture = this.#resources.texture('light boxes', 'rgba32uint', [LIGHT_INDEX_ROW, height]);
    const layout = { bytesPerRow: 16 * LIGHT_INDEX_ROW };
    this.#device.queue.writeTexture({ texture }, texels.u32, layout, [LIGHT_INDEX_ROW, rows]);
    this.#indexTexture = texture;
    this.#indexHeader.write(0, header);
  }
}
