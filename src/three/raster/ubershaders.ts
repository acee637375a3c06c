// A material of a new kind needs a shader for the pre-pass and another for the picture, and three would build both in
// the frame that first draws it. Here an ubershader, which was built ahead, draws it while its own are built in steps.
import { BufferGeometry, DoubleSide, Float32BufferAttribute, FrontSide, Mesh } from 'three/webgpu';
import type { Camera, Material, MeshPhysicalMaterial, NodeBuilder, Scene, WebGPURenderer } from 'three/webgpu';
import { Scheduler, type Steps, type Task } from '../../util/scheduler.js';
import { hasShaderFor } from '../internals/built-shaders.js';
import { isRigid, type DrawFunction } from '../internals/draw-cache.js';
import { hasCallbacks, withOverrides } from '../internals/overrides.js';
import { compileDraws, listDraws, listPass, type ListedDraw } from '../internals/precompile.js';
import { hasRoomForTextures } from '../internals/shader-limits.js';
import { isSeeThrough } from '../materials/kinds.js';
import { canImitate, UberMaterials } from './uber-material.js';

type Draw = Parameters<DrawFunction>;

/** A frame that takes this much longer than the average of the last few builds nothing. */
const MAX_EXTRA_MS = 1.5;
const AVERAGED_FRAMES = 16;

/** A pass that can have ubershaders. */
export interface UberPass {
  /** The surfaces that it draws. */
  readonly layers: readonly ('opaque' | 'glass')[];
  readonly readsShadowMaps: boolean;
  /** While it is set, the pass calls it in place of `renderer.renderObject`. */
  drawObject: DrawFunction | undefined;
  /** Sets the pass up as a `Pass` does, with `draw` for each object. */
  compileWith(draw: DrawFunction, scene: Scene, camera: Camera): void;
}

/** What draws a material until its own shader is compiled. */
interface Substitute {
  uber: MeshPhysicalMaterial;
  /** The material's version, for which the task compiles. */
  version: number;
  task: Task | undefined;
  isUsed: boolean;
}

/** What the passes share. */
interface Context {
  renderer: WebGPURenderer;
  subject: { readonly scene: Scene; readonly camera: Camera };
  scheduler: Scheduler;
  materials: UberMaterials;
}

/** The ubershaders of one pass. */
class PassShaders {
  readonly #renderer: WebGPURenderer;
  readonly #subject: Context['subject'];
  readonly #scheduler: Scheduler;
  readonly #materials: UberMaterials;
  readonly #pass: UberPass;
  readonly #geometry = new BufferGeometry();
  /** three keeps a shader and a pipeline only while something uses it, so each has a mesh that is never drawn. */
  readonly #keepers: Material[] = [];
  #state: 'preparing' | 'ready' | 'over the limits' = 'preparing';
  #hasNew = false;
  readonly #substitutes = new Map<Material, Substitute>();
  /** They are disposed when the frame ends, since its passes may have drawn with them. */
  readonly #dropped: Material[] = [];
  /** The version at which each material was left to its own shader. */
  readonly #versions = new WeakMap<Material, number>();

  constructor({ renderer, subject, scheduler, materials }: Context, pass: UberPass) {
    this.#subject = subject;
    this.#renderer = renderer;
    this.#scheduler = scheduler;
    this.#materials = materials;
    this.#pass = pass;
    for (const [name, size] of Object.entries({ position: 3, normal: 3, uv: 2 }))
      this.#geometry.setAttribute(name, new Float32BufferAttribute(3 * size, size));
    pass.drawObject = (...draw): void => this.#draw(draw);
    scheduler.start('upkeep', this.#prepare());
  }

  /** Stops the work for the materials that the frame has not drawn, and returns whether it has met a new one. */
  endFrame(): boolean {
    for (const [material, substitute] of this.#substitutes) {
      if (!substitute.isUsed) this.#drop(material);
      substitute.isUsed = false;
    }
    for (const uber of this.#dropped.splice(0)) uber.dispose();
    const hasNew = this.#hasNew;
    this.#hasNew = false;
    return hasNew;
  }

  dispose(): void {
    this.#pass.drawObject = undefined;
    for (const material of this.#substitutes.keys()) this.#drop(material);
    for (const owned of [...this.#dropped, ...this.#keepers, this.#geometry]) owned.dispose();
  }

  get #receiveShadow(): boolean {
    return this.#pass.readsShadowMaps && this.#renderer.shadowMap.enabled;
  }

  /** Builds the ubershaders for the scene's lights, fog and environment as they are now. */
  *#prepare(): Steps {
    const [renderer, keepers] = [this.#renderer, this.#keepers];
    const oldCount = keepers.length;
    const drawKeepers: DrawFunction = (_object, scene, camera, _geometry, _material, _group, ...rest) => {
      for (const layer of keepers.length > oldCount ? [] : this.#pass.layers) {
        for (const side of layer === 'glass' ? [FrontSide] : [DoubleSide, FrontSide]) {
          const material = this.#materials.create(layer === 'glass');
          const keeper = Object.assign(new Mesh(this.#geometry, material), { receiveShadow: this.#receiveShadow });
          const draw: Draw = [keeper, scene, camera, keeper.geometry, material, null, ...rest];
          // Its shader is chosen here, as any uber material's is. The side then chooses only the pipeline.
          hasShaderFor(renderer, draw);
          material.side = side;
          renderer.renderObject(...draw);
          keepers.push(material);
        }
      }
    };
    let fits = true;
    const accepts = (builder: NodeBuilder): boolean => (fits &&= hasRoomForTextures(builder));
    const draws = listPass(renderer, () =>
      this.#pass.compileWith(drawKeepers, this.#subject.scene, this.#subject.camera),
    );
    yield* compileDraws(renderer, draws, accepts);
    for (const old of keepers.splice(0, oldCount)) old.dispose();
    this.#state = fits ? 'ready' : 'over the limits';
  }

  #draw(draw: Draw): void {
    const [renderer, [object, , , , material]] = [this.#renderer, draw];
    if (this.#versions.get(material) === material.version) return renderer.renderObject(...draw);
    const uber = this.#substituteFor(draw);
    if (uber)
      return withOverrides(object, { receiveShadow: this.#receiveShadow }, () =>
        renderer.renderObject(...(draw.with(4, uber) as Draw)),
      );
    this.#drop(material);
    this.#versions.set(material, material.version);
    renderer.renderObject(...draw);
  }

  /** Returns an uber material that looks like the draw's own, if that one's shader is not there yet. */
  #substituteFor(draw: Draw): Material | undefined {
    const material = draw[4];
    if (this.#substitutes.get(material)?.version !== material.version) this.#drop(material);
    let substitute = this.#substitutes.get(material);
    const isWaiting = substitute ? substitute.task !== undefined : !hasShaderFor(this.#renderer, draw);
    if (!isWaiting || this.#state !== 'ready' || !this.#suits(draw)) return undefined;
    substitute ??= this.#addSubstitute(draw);
    if (!this.#findShader(draw, substitute.uber)) {
      // The scene's lights may be others by now.
      this.#state = 'preparing';
      this.#scheduler.start('upkeep', this.#prepare());
      return undefined;
    }
    substitute.isUsed = true;
    this.#materials.follow(substitute.uber, material);
    return substitute.uber;
  }

  #suits([object, scene, , geometry, material]: Draw): boolean {
    const isGlass = isSeeThrough(material);
    const hasSide = material.side === FrontSide || (material.side === DoubleSide && !isGlass);
    const isPlainMesh = isRigid(object) && !hasCallbacks(object) && (object.receiveShadow || !this.#receiveShadow);
    const belongs = this.#pass.layers.includes(isGlass ? 'glass' : 'opaque') && !scene.overrideMaterial;
    return hasSide && isPlainMesh && belongs && canImitate(material, geometry);
  }

  /** three chooses a shader by all of a mesh's attributes, and by which of a material's numbers are 0. */
  #findShader(draw: Draw, uber: MeshPhysicalMaterial): boolean {
    const [object, , , geometry] = draw;
    const { position, normal, uv } = geometry.attributes;
    this.#materials.reset(uber);
    return withOverrides(object, { receiveShadow: this.#receiveShadow }, () =>
      withOverrides(geometry, { attributes: { position, normal, uv } }, () =>
        hasShaderFor(this.#renderer, draw.with(4, uber) as Draw),
      ),
    );
  }

  #addSubstitute(draw: Draw): Substitute {
    const [renderer, material] = [this.#renderer, draw[4]];
    const uber = this.#materials.create(isSeeThrough(material));
    const substitute: Substitute = { uber, version: material.version, task: undefined, isUsed: false };
    const draws = listDraws(renderer, () => renderer.renderObject(...draw));
    substitute.task = this.#scheduler.start('upkeep', this.#compile(draws, substitute));
    this.#substitutes.set(material, substitute);
    this.#hasNew = true;
    return substitute;
  }

  *#compile(draws: ListedDraw[], substitute: Substitute): Steps {
    yield* compileDraws(this.#renderer, draws);
    substitute.task = undefined;
  }

  #drop(material: Material): void {
    const substitute = this.#substitutes.get(material);
    if (!substitute) return;
    substitute.task?.cancel();
    this.#dropped.push(substitute.uber);
    this.#substitutes.delete(material);
  }
}

/** The ubershaders of some passes. */
export class Ubershaders {
  /** A step may take most of a frame, so the engine's tasks do not queue behind these. */
  readonly #scheduler = new Scheduler();
  readonly #materials = new UberMaterials();
  readonly #passes: PassShaders[];
  #frameMs = 0;
  #usualMs = 0;

  constructor(renderer: WebGPURenderer, subject: Context['subject'], passes: readonly UberPass[]) {
    const context = { renderer, subject, scheduler: this.#scheduler, materials: this.#materials };
    this.#passes = passes.map((pass) => new PassShaders(context, pass));
  }

  /** Runs a part of a frame, and counts its time. */
  timed<Result>(draw: () => Result): Result {
    const start = performance.now();
    const result = draw();
    this.#frameMs += performance.now() - start;
    return result;
  }

  /** Call it once all the passes of a frame are drawn. It takes a step of the builds, unless the frame is long already. */
  endFrame(): void {
    const hasNew = this.#passes.map((pass) => pass.endFrame()).includes(true);
    const extraMs = this.#frameMs - this.#usualMs;
    if (!hasNew && extraMs < MAX_EXTRA_MS) this.#scheduler.step();
    this.#usualMs += extraMs / AVERAGED_FRAMES;
    this.#frameMs = 0;
  }

  dispose(): void {
    for (const owned of [this.#scheduler, ...this.#passes, this.#materials]) owned.dispose();
  }
}
