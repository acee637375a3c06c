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
  #drawn: { source: Node | Texture; isOnScreen: boolean; version?: number } | undefined;

  constructor(context: SyncContext) {
    this.#context = context;
  }

  update(scene: Scene, hasSkyMesh: boolean): void {
    const { engine } = this.#context;
    // A change restarts the light's filters, so one that no ray can see is not passed on.
    const [background, isRedrawn] = engine.hasGlass && !hasSkyMesh ? this.#describe(scene) : [];
    const { map, ...rest } = background ?? {};
    if (this.#check.add(map).addData(rest).changed() || isRedrawn) engine.setBackground(background);
  }

  dispose(): void {
    this.#environment?.dispose();
  }

  /** Returns nothing if the background is the sky. */
  #describe(scene: Scene): [background?: Description, isRedrawn?: boolean] {
    const { renderer, materials } = this.#context;
    const source = scene.backgroundNode ?? scene.background;
    if (source instanceof Color) return [{ color: rgbOf(source), alpha: 1 }];
    if (!source) {
      const alpha = renderer.getClearAlpha();
      return [{ color: rgbOf(renderer.getClearColor(clearColor as never), alpha), alpha }];
    }
    const { sky } = materials.setting;
    const { backgroundIntensity: intensity, backgroundRotation } = scene;
    if (source === sky?.source && intensity === sky.intensity && backgroundRotation.equals(sky.rotation)) return [];

    if (this.#drawn?.source !== source) this.#drawn = { source, isOnScreen: isOnScreen(source) };
    const drawn = this.#drawn;
    const rotation = drawn.isOnScreen ? UNTURNED : backgroundRotation;
    this.#environment ??= new Environment(this.#context);
    const { environment, drifts } = this.#environment.update({ source, rotation, intensity });
    const isRedrawn = environment?.version !== drawn.version && !drifts;
    drawn.version = environment?.version;
    const color = rgbOf(clearColor.setScalar(environment ? intensity : 0));
    return [{ color, alpha: 1, map: environment?.texture, isOnScreen: drawn.isOnScreen }, isRedrawn];
  }
}
