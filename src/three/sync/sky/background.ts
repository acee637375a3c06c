import { screenSize, viewport } from 'three/tsl';
import { Color, EquirectangularReflectionMapping, EquirectangularRefractionMapping, Euler } from 'three/webgpu';
import type { Node, Scene, Texture } from 'three/webgpu';
import type { Background as Description } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { rgbOf } from '../../materials/kinds.js';
import type { SyncContext } from '../context.js';
import { Environment } from './environment.js';

const clearColor = new Color();
const UNTURNED = new Euler();

/** Whether three stretches it over the picture, and does not lay it round the scene. */
export function isOnScreen(source: Node | Texture): boolean {
  if ('isNode' in source) {
    let readsScreen = false;
    source.traverse((node) => (readsScreen ||= node === screenSize || node === viewport));
    return readsScreen;
  }
  const { mapping } = source;
  const isEquirectangular =
    mapping === EquirectangularReflectionMapping || mapping === EquirectangularRefractionMapping;
  return !(isEquirectangular || 'isCubeTexture' in source || source.isPMREMTexture);
}

/** Follows what three fills the picture with, which rays from the camera see through glass. */
export class Background {
  readonly #context: SyncContext;
  readonly #check = new DirtyCheck();
  /** Draws a texture or a node into a map. */
  #environment: Environment | undefined;
  #drawn: { source: Node | Texture; isOnScreen: boolean } | undefined;

  constructor(context: SyncContext) {
    this.#context = context;
  }

  update(scene: Scene, hasSkyMesh: boolean): void {
    const { engine } = this.#context;
    // A change restarts the light's filters, so one that no ray can see is not passed on.
    const background = engine.hasGlass && !hasSkyMesh ? this.#describe(scene) : undefined;
    if (this.#check.addData(background).add(this.#environment?.editCount).changed()) engine.setBackground(background);
  }

  dispose(): void {
    this.#environment?.dispose();
  }

  /** Returns nothing if the background is the sky. */
  #describe(scene: Scene): Description | undefined {
    const { renderer, materials } = this.#context;
    const source = scene.backgroundNode ?? scene.background;
    if (source instanceof Color) return { color: rgbOf(source), alpha: 1 };
    const alpha = renderer.getClearAlpha();
    if (!source) return { color: rgbOf(renderer.getClearColor(clearColor as never), alpha), alpha };
    const { sky } = materials.setting;
    const { backgroundIntensity: intensity, backgroundRotation: rotation } = scene;
    if (source === sky?.source && intensity === sky.intensity && rotation.equals(sky.rotation)) return undefined;

    if (this.#drawn?.source !== source) this.#drawn = { source, isOnScreen: isOnScreen(source) };
    const drawn = this.#drawn;
    this.#environment ??= new Environment(this.#context);
    const turn = drawn.isOnScreen ? UNTURNED : rotation;
    const { environment } = this.#environment.update({ source, rotation: turn, intensity });
    const color = rgbOf(clearColor.setScalar(environment ? intensity : 0));
    return { color, alpha: 1, map: environment?.texture, isOnScreen: drawn.isOnScreen };
  }
}
