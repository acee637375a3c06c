import type { GLTF } from 'three/addons/loaders/GLTFLoader.js';
import {
  AmbientLight,
  AnimationMixer,
  Box3,
  CircleGeometry,
  Color,
  DirectionalLight,
  Group,
  Mesh,
  MeshStandardMaterial,
  PerspectiveCamera,
  Scene,
  Vector3,
  type AnimationAction,
} from 'three/webgpu';
import type { ContentList } from '../src/cli/view-content.js';
import { boxesOf, fitCamera, framingCamera, ownCamera, type ViewCamera } from '../src/node/framing.js';
import type { ViewFile } from '../src/node/view-file.js';
import { disposeAll, WEATHERS, type Conditions, type Content } from './content.js';
import { Daylight } from './daylight.js';
import { nameOf } from './loaders.js';

/** In the models' diagonals. */
const FLOOR_RADIUS = 6;
const FLOOR_GAP = 0.001;
/** A framed model leaves this much more room than `rtgi render` gives it, for the panels. */
const STEP_BACK = 1.25;
/** How much darker than the meter would have it a night is shown. */
const NIGHT_STOPS = 2.5;

function floorUnder(bounds: Box3): Mesh {
  const size = bounds.min.distanceTo(bounds.max);
  const geometry = new CircleGeometry(FLOOR_RADIUS * size, 96).rotateX(-Math.PI / 2);
  const floor = new Mesh(geometry, new MeshStandardMaterial({ color: 0xb9b4ab, roughness: 0.6 }));
  bounds.getCenter(floor.position).setY(bounds.min.y - FLOOR_GAP * size);
  return floor;
}

function lightsOf({ sun, sky }: ContentList): Group {
  const lights = new Group();
  if (sun)
    lights.add(new DirectionalLight(new Color(...sun.color), sun.intensity)).children[0].position.set(...sun.toward);
  // An ambient light's intensity is irradiance, and a uniform radiance gives pi times as much.
  if (sky) lights.add(new AmbientLight(new Color(...sky.color), Math.PI));
  return lights;
}

/** glTF models, as a view file or a drop has them. */
export class Models implements Content {
  readonly name: string;
  readonly scene = new Scene();
  readonly camera: ViewCamera;
  readonly target: Vector3;
  readonly clips: string[];
  readonly conditions: Content['conditions'];
  readonly #list: ContentList;
  readonly #boxes: Box3[];
  readonly #floor: Mesh;
  readonly #ownLights: Group;
  readonly #daylight = new Daylight();
  readonly #mixer = new AnimationMixer(this.scene);
  readonly #actions: AnimationAction[];

  constructor(list: ContentList, gltfs: GLTF[], aspect: number) {
    const { scene } = this;
    this.#list = list;
    this.name = list.models.map(nameOf).join(', ');
    for (const gltf of gltfs) scene.add(gltf.scene);
    this.#actions = gltfs.flatMap((gltf) => gltf.animations.map((clip) => this.#mixer.clipAction(clip, gltf.scene)));
    this.clips = this.#actions.map((action, i) => `${i + 1}. ${action.getClip().name}`);

    this.#boxes = boxesOf(scene);
    const bounds = this.#boxes.reduce((all, box) => all.union(box), new Box3());
    const own = list.camera ? new PerspectiveCamera(list.camera.fov) : ownCamera(scene);
    const camera = (this.camera = own ?? framingCamera(this.#boxes, aspect));
    this.target = bounds.getCenter(new Vector3());
    if (list.camera) {
      camera.position.set(...list.camera.position);
      camera.lookAt(this.target.set(...list.camera.target));
    } else if (own) {
      const distance = Math.max(this.target.distanceTo(own.position), bounds.min.distanceTo(bounds.max) / 4);
      own.getWorldDirection(this.target).multiplyScalar(distance).add(own.position);
    } else {
      camera.position.lerp(this.target, 1 - STEP_BACK);
    }

    // A view file with a camera means all that it says, even darkness.
    const isLit = list.camera ?? list.sun ?? list.sky ?? scene.getObjectByProperty('isLight', true);
    this.conditions = { source: isLit ? 'own' : 'daylight', floor: !isLit && !own };
    this.#floor = floorUnder(bounds);
    this.#ownLights = lightsOf(list);
    scene.add(this.#floor, this.#ownLights, this.#daylight.sun);
  }

  setConditions({ source, hours, weather, floor, environment }: Conditions): number {
    const { scene } = this;
    const { sky } = this.#list;
    this.#floor.visible = floor;
    this.#ownLights.visible = source === 'own';
    this.#daylight.sun.visible = source === 'daylight';
    if (source === 'daylight') this.#daylight.set(hours, WEATHERS[weather]);
    scene.environment = { own: null, daylight: this.#daylight.sky, HDR: environment ?? null }[source];
    scene.background = scene.environment ?? new Color(...(sky?.color ?? ([0, 0, 0] as const)));
    return source === 'daylight' ? NIGHT_STOPS * (this.#daylight.day - 1) : 0;
  }

  play(clip: number): void {
    this.#mixer.stopAllAction();
    this.#actions[clip]?.play();
  }

  advance(seconds: number): void {
    this.#mixer.update(seconds);
  }

  fitCamera(aspect: number): void {
    const floor = this.#floor.visible ? [new Box3().setFromObject(this.#floor)] : [];
    fitCamera(this.camera, [...this.#boxes, ...floor], aspect);
  }

  describe(): ViewFile {
    const models = this.#list.models.map((model) => ({ src: nameOf(model) }));
    const { sun, skyColor } = this.#daylight;
    if (this.#ownLights.visible) return { models, sun: this.#list.sun, sky: this.#list.sky };
    if (!sun.visible) return { models };
    const rgb = ({ r, g, b }: Color): [number, number, number] => [r, g, b];
    return {
      models,
      sun: { toward: sun.position.toArray(), color: rgb(sun.color), intensity: sun.intensity },
      sky: { color: rgb(skyColor) },
    };
  }

  dispose(): void {
    disposeAll(this.scene);
    this.#daylight.sky.dispose();
  }
}
