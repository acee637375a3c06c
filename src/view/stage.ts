// A view as a scene. The command line and the viewer both draw this, so a saved view renders as it was seen.
import {
  AmbientLight,
  Box3,
  CircleGeometry,
  Color,
  DirectionalLight,
  MathUtils,
  Mesh,
  MeshStandardMaterial,
  Scene,
  ShadowMaterial,
} from 'three/webgpu';
import type { Light, Object3D, Texture } from 'three/webgpu';
import type { RTGIOptions } from '../index.js';
import { Animation } from './animation.js';
import { Daylight } from './daylight.js';
import { boxesOf, union, type ViewCamera } from './framing.js';
import { scaleLight } from './light-scale.js';
import type { Environment } from './sky/environment.js';
import { CameraRig } from './view-camera.js';
import type { ViewSettings } from './view-file.js';

/** These two are in diagonals of the models' box. */
const FLOOR_RADIUS = 6;
const FLOOR_GAP = 0.001;

function floorUnder(bounds: Box3): Mesh {
  const size = bounds.min.distanceTo(bounds.max);
  const geometry = new CircleGeometry(FLOOR_RADIUS * size, 96).rotateX(-Math.PI / 2);
  const floor = new Mesh(geometry);
  bounds.getCenter(floor.position).setY(bounds.min.y - FLOOR_GAP * size);
  return floor;
}

/** The options of RTGI that a view sets. */
export function lightingOptionsOf({ season, bounceIntensity }: ViewSettings): RTGIOptions {
  return { season: season === undefined ? undefined : 4 * season, intensity: bounceIntensity };
}

export class Stage {
  readonly scene = new Scene();
  readonly rig: CameraRig;
  readonly animation: Animation;
  /** Whether the models bring lights of their own. */
  readonly hasLights: boolean;
  /** Whether an HDR is its sky. */
  hasEnvironment = false;
  readonly daylight = new Daylight();
  readonly #models: Object3D[];
  readonly #floor: Mesh;
  readonly #floorMaterials = {
    grey: new MeshStandardMaterial({ color: 0xb9b4ab, roughness: 0.6 }),
    shadow: new ShadowMaterial(),
  };
  readonly #sun = new DirectionalLight();
  readonly #ambient = new AmbientLight();
  #boxes: Box3[];
  #aspect: number;
  #lightScale = 1;

  /** The models stay in their rest pose until `setTime`. The floor and a framing camera are placed by that pose. */
  constructor(models: Object3D[], settings: Pick<ViewSettings, 'camera' | 'clip'>, aspect: number) {
    for (const model of models) this.scene.add(model);
    this.#models = models;
    this.#aspect = aspect;
    this.#boxes = boxesOf(models);
    this.#floor = floorUnder(union(this.#boxes));
    this.hasLights = this.scene.getObjectByProperty('isLight', true) !== undefined;
    this.rig = new CameraRig(this.scene, this.#boxes, settings.camera, aspect);
    this.animation = new Animation(this.scene);
    this.animation.play(settings.clip);
    this.fitCamera();
  }

  get camera(): ViewCamera {
    return this.rig.camera;
  }

  /** What all light is multiplied by, to fit half floats. Divide the picture by it. */
  get lightScale(): number {
    return this.#lightScale;
  }

  set lightScale(scale: number) {
    scaleLight(this.scene, scale / this.#lightScale);
    this.#lightScale = scale;
  }

  /** Sets the sun, the sky, the background and the floor. An `environment` replaces the daylight and the uniform sky. */
  setSurroundings(settings: ViewSettings, environment?: Environment): void {
    const { sun, sky, hour, cloudiness = 0, envRotation = 0, envIntensity = 1, background = 'sky' } = settings;
    const { scene, daylight, lightScale } = this;
    this.lightScale = 1;
    this.hasEnvironment = environment !== undefined;
    const lights: Light[] = [];
    let backdrop: Texture | Color | null = null;
    if (sun) {
      this.#sun.position.set(...sun.toward).normalize();
      lights.push(Object.assign(this.#sun, { color: new Color(...sun.color), intensity: sun.intensity }));
    }
    if (environment) {
      backdrop = environment.texture;
    } else if (hour !== undefined) {
      daylight.set(hour, cloudiness);
      lights.push(daylight.sun);
      backdrop = daylight.sky;
    } else if (sky) {
      backdrop = new Color(...sky.color);
      // An ambient light's intensity is irradiance, and a uniform radiance gives pi times as much.
      lights.push(Object.assign(this.#ambient, { color: backdrop.clone(), intensity: Math.PI }));
    }

    this.#floor.material = this.#floorMaterials[settings.floor === 'shadow' ? 'shadow' : 'grey'];
    const wanted: Object3D[] = settings.floor ? [...lights, this.#floor] : lights;
    for (const object of [this.#sun, daylight.sun, this.#ambient, this.#floor]) {
      if (!wanted.includes(object)) object.removeFromParent();
      else if (!object.parent) scene.add(object);
    }
    scene.environment = backdrop instanceof Color ? null : backdrop;
    scene.background = background === 'sky' ? backdrop : null;
    scene.environmentIntensity = scene.backgroundIntensity = environment ? environment.intensity * envIntensity : 1;
    scene.environmentRotation.y = scene.backgroundRotation.y = environment ? MathUtils.degToRad(envRotation % 360) : 0;
    this.lightScale = lightScale;
    this.fitCamera();
  }

  /** Poses the models, and the camera if it is theirs. The result depends on `seconds` alone. */
  setTime(seconds: number): void {
    if (this.animation.clips.length === 0) return;
    this.animation.setTime(seconds);
    this.#boxes = boxesOf(this.#models);
    this.rig.follow();
    this.fitCamera();
  }

  /** Call it after the camera has moved, or the picture has changed shape. */
  fitCamera(aspect = this.#aspect): void {
    this.#aspect = aspect;
    this.rig.fit(this.#floor.parent ? [...this.#boxes, new Box3().setFromObject(this.#floor)] : this.#boxes, aspect);
  }

  /** Frees what the stage has made. The models and the environment stay the caller's. */
  dispose(): void {
    for (const owned of [this.daylight.sky, this.#floor.geometry, ...Object.values(this.#floorMaterials)])
      owned.dispose();
  }
}
