import type { Box3, Mesh } from 'three/webgpu';
import { include, isSameNumber } from '../../../util/maps.js';
import {
  catchesShadows,
  isAbsent,
  isImmaterial,
  isSeeThrough,
  hasCoatLayer,
  materialsOf,
  takesLight,
} from '../../materials/kinds.js';
import type { MaterialProxy } from '../../materials/material-proxy.js';
import { hasEnvMap } from '../../materials/own-sky.js';
import { meshStampOf } from '../geometry/geometry-check.js';
import { isPosed } from '../geometry/pose-reader.js';
import { ObjectProxy } from '../object-proxy.js';
import { isVolume } from '../object-settings.js';
import { isParticles, listParticles } from '../particles/kind.js';
import { boxOf, isDome } from '../sky/shell.js';
import { mayBeSky } from '../sky/sky-domes.js';
import { outlineKindOf } from './outlines.js';

/** A `'spare'` mesh is hidden, or its material is. Its BLAS is kept ready, so that rays meet it in the frame that shows it. */
export type Tracing = 'traced' | 'spare' | 'none';

/** The proxy of any kind of mesh. It works out what part the mesh plays, and its subclasses hold the instances. */
export abstract class MeshProxy<Type extends Mesh = Mesh> extends ObjectProxy<Type> {
  tracing: Tracing = 'none';
  /** Whether it may be sky, and whether it has been found to be. */
  mayBeSky = false;
  isSkyDome = false;
  /** See `isDome`. */
  isRound = false;
  enclosesCamera = false;
  #box: Box3 | undefined;
  #isParticles = false;
  #materials: MaterialProxy[] = [];
  // What the last update found.
  #geometry: unknown;
  #stamp = 0;
  /** Meshes that share a geometry, or whose geometries lie together in memory, have it checked in the same frame. */
  #turn = 0;
  #count = 0;
  #material: unknown;
  /** A mesh whose geometry has been edited once has it checked in every update. */
  #isReshaped = false;

  /** Its box in the world. */
  get box(): Box3 {
    const { geometry, matrixWorld } = this.object;
    return (this.#box ??= boxOf(geometry).clone().applyMatrix4(matrixWorld));
  }

  /** How far its traced surface may be from the drawn one, in the world's units. */
  get tolerance(): number {
    if (this.tracing !== 'traced') return 0;
    const own = this.ownTolerance;
    return this.settings.tolerance + (own > 0 ? own * this.object.matrixWorld.getMaxScaleOnAxis() : 0);
  }

  /** The part of the tolerance that comes from simplified or moving vertices, in the mesh's units. */
  protected abstract get ownTolerance(): number;

  /** Has it read again in this update, or in the next if that is over. */
  invalidate(): void {
    this.context.invalid.add(this);
  }

  followCamera(): void {
    const enclosesCamera = this.box.containsPoint(this.context.eye);
    if (enclosesCamera !== this.enclosesCamera) this.invalidate();
    this.enclosesCamera = enclosesCamera;
  }

  /** Reads all of the mesh but its transform. */
  refresh(): void {
    const { object: mesh, context, settings } = this;
    const { contents } = context;
    const { trace } = settings;
    const materials = materialsOf(mesh);
    context.invalid.delete(this);
    this.#materials = context.materials.watch(this, this.#materials, materials);

    this.#isParticles = trace !== 'always' && isParticles(mesh);
    this.isAlwaysWatched = this.#isParticles || isPosed(mesh) || 'isTerrain' in mesh;
    const isSurface = !this.#isParticles && !isVolume(this.own);
    const isDrawn = isSurface && this.isDrawn;
    const lit = isDrawn ? materials.filter(takesLight) : [];
    const outlineKind = isDrawn && trace === 'auto' ? outlineKindOf(mesh) : 'none';
    this.isRound = isDrawn && trace === 'auto' && isDome(mesh);
    this.mayBeSky = isDrawn && trace === 'auto' && mayBeSky(this, context.camera);
    this.isSkyDome &&= this.mayBeSky;
    include(contents.enclosures, this, this.mayBeSky || outlineKind === 'outline or room');
    this.#box = undefined;
    this.enclosesCamera = contents.enclosures.has(this) && this.box.containsPoint(context.eye);

    const isOutline = outlineKind === 'outline' || (outlineKind === 'outline or room' && !this.enclosesCamera);
    const isTraceable = isSurface && !materials.every(isImmaterial);
    const isWanted = trace === 'always' ? isSurface : trace === 'auto' && isTraceable && isDrawn && !isOutline;
    // The rays to probes test no material, so a mesh that hides nothing must be out of their way.
    const isSpare = trace === 'auto' && isTraceable && (!isDrawn || materials.every(isAbsent));
    const isTraced = isWanted && !isSpare && !this.isSkyDome;
    this.tracing = isTraced ? 'traced' : isSpare ? 'spare' : 'none';

    include(contents.untraced, this, isDrawn && !isWanted && !isOutline && (trace === 'never' || lit.length > 0));
    include(contents.hidden, this, isTraced && !isDrawn);
    include(contents.catchers, this, isDrawn && materials.some(catchesShadows));
    include(contents.glass, this, lit.some(isSeeThrough) || contents.catchers.has(this));
    include(contents.coated, this, lit.some(hasCoatLayer));
    include(contents.lit, this, isTraced && materials.some(takesLight));
    include(contents.envMaps, this, lit.some(hasEnvMap));
    this.trace();
  }

  override dispose(): void {
    const { contents, invalid, materials } = this.context;
    for (const list of [invalid, ...(Object.values(contents) as unknown[])]) if (list instanceof Set) list.delete(this);
    this.tracing = 'none';
    this.trace();
    materials.watch(this, this.#materials, []);
  }

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    const { object: mesh, context } = this;
    const { material, geometry, count } = mesh;
    const isRepainted = Array.isArray(material)
      ? this.check.addData(material).addData(geometry.groups).changedSoFar()
      : material !== this.#material;
    // V8's `!==` would read the geometry's header, which is seldom in the cache.
    let isEdited = isRepainted || !Object.is(geometry, this.#geometry) || !isSameNumber(count, this.#count);
    context.meshCount++;
    if ((this.#turn + context.frame) % context.geometryInterval === 0 || isEdited || this.#isReshaped) {
      const stamp = meshStampOf(mesh);
      this.#isReshaped ||= geometry === this.#geometry && stamp !== this.#stamp;
      isEdited ||= stamp !== this.#stamp;
      this.#stamp = stamp;
      this.#turn = geometry.id >> 3;
    }
    if (isEdited || isAltered) {
      [this.#geometry, this.#material, this.#count] = [geometry, material, count];
      this.refresh();
    }
    if (hasMoved) {
      this.move();
      this.#box = undefined;
    }
    if (this.#isParticles) listParticles(this, context.contents.particles);
  }

  /** Brings its instances in line with `tracing`, and with the mesh's geometry, materials and settings. */
  protected abstract trace(): void;

  /** Gives its instances the mesh's new transform. */
  protected abstract move(): void;
}
