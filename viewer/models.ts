import type { Object3D, Scene, Vector3 } from 'three/webgpu';
import type { ContentList } from '../src/cli/view-content.js';
import type { MaterialSettings } from '../src/index.js';
import { backgroundColor } from '../src/view/display.js';
import type { ViewCamera } from '../src/view/framing.js';
import { materialsIn } from '../src/view/gltf/materials.js';
import { Stage } from '../src/view/stage.js';
import type { ViewFile, ViewSettings } from '../src/view/view-file.js';
import { backgroundOf, disposeAll, type Conditions, type Content } from './content.js';
import { nameOf } from './loaders.js';

/** A framed model leaves this much more room than `rtgi render` gives it, for the panels. */
const STEP_BACK = 1.25;
/** A night is shown this much darker than the meter would have it. */
const NIGHT_STOPS = 2.5;

/** The state of the panel that shows a view as its file says. */
function conditionsOf(list: ContentList, stage: Stage): Partial<Conditions> {
  const {
    camera,
    sun,
    sky,
    hour,
    cloudiness,
    envRotation,
    envIntensity,
    background,
    toneMapping,
    season,
    bounceIntensity,
  } = list;
  // A view file with a camera means all that it says, even darkness.
  const isLit = Boolean(camera ?? sun ?? sky ?? stage.hasLights);
  const color = backgroundColor(background);
  const given = {
    hour,
    cloudiness,
    envRotation,
    envIntensity,
    toneMapping,
    season,
    bounceIntensity,
    source: isLit && hour === undefined ? 'own' : 'daylight',
    floor: list.floor ?? (!isLit && stage.rig.isFramed),
    background: color ? 'colour' : background,
    backgroundColor: color && `#${color.getHexString()}`,
  };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/** glTF models, as a view file or a drop has them. */
export class Models implements Content {
  readonly name: string;
  readonly stage: Stage;
  readonly scene: Scene;
  readonly camera: ViewCamera;
  readonly target: Vector3;
  readonly clips: string[];
  readonly hasSeasons: boolean;
  readonly conditions: Partial<Conditions>;
  readonly exposure: number | undefined;
  readonly start: Content['start'];
  readonly #list: ContentList;
  /** What the scene shows, in the words of a view file. */
  #shown: ViewSettings & Pick<ViewFile, 'env'> = {};
  #clip: number | undefined;
  #seconds = 0;

  constructor(list: ContentList, models: Object3D[], aspect: number) {
    const stage = (this.stage = new Stage(models, list, aspect));
    const { clips } = stage.animation;
    this.#list = list;
    this.name = list.models.map(nameOf).join(', ');
    [this.scene, this.camera, this.target] = [stage.scene, stage.camera, stage.rig.target];
    this.clips = clips.map((name, i) => `${i + 1}. ${name}`);
    this.hasSeasons = [...materialsIn(stage.scene)].some(
      ({ userData }) => (userData.rtgi as MaterialSettings | null)?.seasons,
    );
    this.conditions = conditionsOf(list, stage);
    this.exposure = list.exposure;
    this.start = { clip: typeof list.clip === 'string' ? clips.indexOf(list.clip) : list.clip, seconds: list.time };
    if (stage.rig.isFramed) this.camera.position.lerp(this.target, 1 - STEP_BACK);
  }

  setConditions(conditions: Conditions): number {
    const { source, hour, cloudiness, environment, envRotation, envIntensity, floor } = conditions;
    const { sun, sky } = this.#list;
    const light = {
      own: { sun, sky },
      daylight: { hour, cloudiness },
      HDR: { sun, env: environment?.name, envRotation, envIntensity },
    }[source];
    this.#shown = { ...light, background: backgroundOf(conditions), floor };
    this.stage.setSurroundings(this.#shown, source === 'HDR' ? environment : undefined);
    return source === 'daylight' && this.exposure === undefined ? NIGHT_STOPS * (this.stage.daylight.day - 1) : 0;
  }

  play(clip: number | undefined): void {
    this.stage.animation.play(clip);
    this.#clip = clip;
    this.#seconds = 0;
  }

  advance(seconds: number): void {
    this.stage.setTime((this.#seconds += seconds));
  }

  fitCamera(aspect: number): void {
    this.stage.fitCamera(aspect);
  }

  describe(): ViewFile {
    return {
      models: this.#list.models.map((model) => ({ src: nameOf(model) })),
      camera: this.stage.rig.describe(),
      ...this.#shown,
      ...(this.clips.length > 0 && { time: this.#seconds, clip: this.#clip }),
    };
  }

  dispose(): void {
    disposeAll(this.scene);
    this.stage.dispose();
  }
}
