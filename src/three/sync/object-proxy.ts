import type { Object3D } from 'three/webgpu';
import { DirtyCheck, transformStampOf } from '../../util/dirty-check.js';
import { isSame } from '../../util/maps.js';
import type { SyncContext } from './context.js';
import {
  DEFAULT_OBJECT_SETTINGS,
  isVolume,
  nameOf,
  objectSettings,
  type InheritedSettings,
  type ObjectSettings,
} from './object-settings.js';

const NO_CHILDREN: readonly ObjectProxy[] = [];

const isHelper = (object: Object3D): boolean =>
  object.type.endsWith('Helper') || 'isTransformControlsRoot' in object || 'isLineSegments2' in object;

/**
 * The one record that is kept for an object of the scene. It holds the object's dirty check and its engine handles.
 * This class serves groups and all else that only passes its settings and its visibility on to its children.
 */
export class ObjectProxy<Type extends Object3D = Object3D> {
  parent: ObjectProxy | undefined;
  children = NO_CHILDREN;
  /** The children that are visited in each update. Under a static object, most are not. */
  watched = NO_CHILDREN;
  /** The settings that the object has itself, and those with the inherited ones. */
  own: ObjectSettings | undefined;
  settings = DEFAULT_OBJECT_SETTINGS;
  isVisible = false;
  /** Whether it is visible and on one of the camera's layers. */
  isDrawn = false;
  /** Whether it has work to do in each update, under a static parent too. */
  protected isAlwaysWatched = false;
  // What the last update found. The values that every object has are compared in place, which is several times quicker.
  #transform = Infinity;
  #layers = 0;
  /** The object's own `visible` as 0 or 1, or -1 if its state must be read in any case. */
  #visibility = -1;
  #inherited: InheritedSettings | undefined;
  #parent: ObjectProxy | undefined;
  #isHelper = false;
  #check: DirtyCheck | undefined;

  constructor(
    readonly object: Type,
    protected readonly context: SyncContext,
  ) {}

  /** Whether it must be visited in each update, though its parent is static. */
  get isWatched(): boolean {
    const { own, settings, watched, isAlwaysWatched } = this;
    return isAlwaysWatched || !settings.static || own?.static !== undefined || isVolume(own) || watched.length > 0;
  }

  /** The dirty check of the values that only some objects have. */
  protected get check(): DirtyCheck {
    return (this.#check ??= new DirtyCheck());
  }

  /** Runs the dirty check and acts on what it finds. Returns whether that bears on the objects under it. */
  update(mayInheritChange: boolean): boolean {
    const { matrixWorld, userData, layers, visible } = this.object;
    const last = this.#transform;
    const isAsBefore =
      userData.rtgi === undefined && layers.mask === this.#layers && (visible ? 1 : 0) === this.#visibility;
    const transform = transformStampOf(matrixWorld.elements);
    const hasMoved = !isSame(transform, last);
    if (hasMoved) this.#transform = transform;
    const isAltered = (mayInheritChange || !isAsBefore) && this.#readState();
    this.follow(isAltered, hasMoved);
    this.#check?.changed();
    return isAltered || hasMoved;
  }

  /** Reports an exception from reading the object, so that the rest of the scene stays lit. The next update tries again. */
  fail(cause: unknown): void {
    const error = new Error(`${nameOf(this.object)} is not traced as drawn: ${String(cause)}`, { cause });
    this.#check?.invalidate();
    this.#inherited = undefined;
    [this.#transform, this.#visibility] = [Infinity, -1];
    this.context.engine.warnings.report('limit', error);
  }

  dispose(): void {}

  /** Adds what its kind of object has to the dirty check, and tells the engine of what has changed. */
  protected follow(_isAltered: boolean, _hasMoved: boolean): void {}

  /** Works out its settings and its visibility, and returns whether either has changed. */
  #readState(): boolean {
    const { object, parent, context, isVisible: wasVisible, isDrawn: wasDrawn } = this;
    const inherited = parent?.settings ?? context.rootSettings;
    const given: unknown = object.userData.rtgi;
    const hasOtherSettings =
      (given !== undefined || this.own !== undefined) && this.check.addData(given).changedSoFar();
    const isResettled = hasOtherSettings || parent !== this.#parent || inherited !== this.#inherited;
    if (isResettled) this.#readSettings(inherited);
    this.isVisible = object.visible && !this.#isHelper && (parent?.isVisible ?? true);
    this.isDrawn = this.isVisible && (object.layers.mask & context.camera.layers.mask) !== 0;
    this.#layers = object.layers.mask;
    this.#visibility = this.own ? -1 : Number(Boolean(object.visible));
    if (isVolume(this.own)) context.contents.volumes.push(this);
    return isResettled || this.isVisible !== wasVisible || this.isDrawn !== wasDrawn;
  }

  #readSettings(inherited: InheritedSettings): void {
    [this.#parent, this.#inherited] = [this.parent, inherited];
    this.own = objectSettings.read(this.object, (fault) => this.context.engine.warnings.report('setting', fault));
    this.#isHelper = isHelper(this.object) && this.own?.trace !== 'always';
    this.settings = this.own ? { ...inherited, ...this.own } : inherited;
    if (this.#isHelper) this.settings = { ...this.settings, trace: 'never' };
  }
}
