import { Timer, type WebGPURenderer } from 'three/webgpu';
import { ProbeHelper, RTGI, TreeHelper, type RTGIOptions } from '../src/index.js';
import { lightingOptionsOf } from '../src/view/stage.js';
import { drawChart } from './chart.js';
import { DEFAULT_CONDITIONS, type Conditions, type Content } from './content.js';
import { HINTS, Navigation, type NavigationMode } from './navigation.js';
import type { Opened } from './open.js';
import { byId, download, downloadJson, showFault, showStatus } from './page.js';
import { Screen, type Comparison } from './screen.js';
import { showSplit, watchSplit } from './split.js';

/** What the panel sets, beside the options of RTGI. */
export interface Choices extends Conditions {
  navigation: NavigationMode;
  comparison: Comparison;
  /** The share of the screen's pixels that are drawn, in each direction. */
  resolution: number;
  /** In stops, over the meter's choice or the view file's. */
  exposure: number;
  bounceIntensity: number;
  /** An index, or `DEFAULT_CLIPS`. */
  clip: number;
  playing: boolean;
  chart: boolean;
  probes: boolean;
  /** The level of the BVHs to draw, or 0. */
  bvhLevel: number;
}

/** The choice of the clips that `rtgi render` plays when none is named. */
export const DEFAULT_CLIPS = -1;

const SCENE_CHOICES: (keyof Choices)[] = [
  'source',
  'hour',
  'cloudiness',
  'season',
  'envRotation',
  'envIntensity',
  'background',
  'floor',
];

const INSPECTION_INTERVAL_MS = 500;
/** A long frame does not make the camera or an animation jump. */
const MAX_STEP_SECONDS = 0.25;
/** A scene with something that moves by itself never converges, and its still is taken after this many frames. */
const MAX_STILL_FRAMES = 1100;

export class Viewer {
  readonly gi: RTGI;
  readonly choices: Choices = {
    ...DEFAULT_CONDITIONS,
    environment: undefined,
    navigation: 'orbit',
    comparison: 'nothing',
    resolution: 1,
    exposure: 0,
    bounceIntensity: 1,
    clip: DEFAULT_CLIPS,
    playing: true,
    chart: false,
    probes: false,
    bvhLevel: 0,
  };
  content: Content;
  readonly #renderer: WebGPURenderer;
  readonly #screen: Screen;
  readonly #timer = new Timer();
  readonly #probes: ProbeHelper;
  readonly #bvhs: TreeHelper;
  #navigation: Navigation | undefined;
  #nightStops = 0;
  /** Whether something changed since the last frame. A picture that has converged is not drawn again. */
  #isStale = true;
  #inspectAt = 0;
  #still: { frames: number; targetMs: number | null } | undefined;

  constructor(
    renderer: WebGPURenderer,
    first: Opened & { content: Content },
    options: RTGIOptions,
    resolution: number,
  ) {
    this.#renderer = renderer;
    this.content = first.content;
    this.choices.resolution = resolution;
    const gi = (this.gi = new RTGI(renderer, first.content.scene, first.content.camera, options));
    gi.addEventListener('progress', ({ progress }) =>
      showStatus(progress < 1 ? 'Preparing the rays' : undefined, progress),
    );
    gi.addEventListener('error', ({ error }) => showFault(error));
    this.#screen = new Screen(renderer, gi, this.choices);
    this.choices.bounceIntensity = gi.settings.intensity;
    this.#probes = new ProbeHelper(gi);
    this.#bvhs = new TreeHelper(gi);
    this.show(first);

    watchSplit((place) => {
      this.#screen.split.value = place;
      this.#isStale = true;
    });
    addEventListener('resize', () => this.choose('resolution'));
    void renderer.setAnimationLoop(() => this.#frame());
  }

  show({ content, environment }: Opened): void {
    const { choices, gi } = this;
    if (content) {
      this.#navigation?.dispose();
      content.scene.add(this.#probes, this.#bvhs);
      if (content !== this.content) this.content.dispose();
      this.content = content;
      Object.assign(gi, { scene: content.scene, camera: content.camera });
      Object.assign(choices, DEFAULT_CONDITIONS, content.conditions, { clip: content.start?.clip ?? DEFAULT_CLIPS });
      if (content.start?.seconds !== undefined) choices.playing = false;
      this.choose('clip');
      content.advance(content.start?.seconds ?? 0);
      this.#navigation = new Navigation(content, this.#renderer.domElement, () => {
        content.stage?.rig.release();
        this.#fitCamera();
      });
      this.#screen.restart(content);
      byId('title').textContent = content.name;
      document.title = `${content.name} · three-rtgi`;
    }
    if (environment) {
      choices.environment?.texture.dispose();
      choices.environment = environment;
      if (this.content.stage) choices.source = 'HDR';
      else showFault('The showcase has its own sky. Open a model, and choose the HDR as its light.');
    }
    for (const name of ['source', 'resolution', 'navigation', 'bounceIntensity'] as const) this.choose(name);
  }

  /** Acts on a choice that has changed. */
  choose(name: keyof Choices): void {
    const { choices, content } = this;
    if (name === 'navigation') {
      this.#navigation!.mode = choices.navigation;
      byId('hint').textContent = HINTS[choices.navigation];
      this.#renderer.domElement.focus();
    } else if (name === 'comparison') {
      this.#screen.compareWith(choices.comparison);
      showSplit(choices.comparison === 'nothing' ? undefined : choices.comparison);
    } else if (name === 'resolution') {
      const [width, height] = [innerWidth, innerHeight].map((side) =>
        Math.ceil(side * devicePixelRatio * choices.resolution),
      );
      this.#renderer.setSize(Math.max(1, width), Math.max(1, height), false);
    } else if (name === 'clip') {
      content.play(choices.clip === DEFAULT_CLIPS ? undefined : choices.clip);
      content.advance(0);
    } else if (name === 'chart') {
      byId('chart').hidden = !choices.chart;
      this.gi.set({ timing: choices.chart });
    } else if (SCENE_CHOICES.includes(name)) {
      this.#nightStops = content.setConditions(choices);
    }
    if (name === 'season' || name === 'bounceIntensity') this.gi.set(lightingOptionsOf(choices));
    if (name === 'background' || name === 'toneMapping') this.#screen.rebuild();
    this.#screen.stops = choices.exposure + this.#nightStops;
    this.#probes.visible = choices.probes;
    this.#bvhs.visible = choices.bvhLevel > 0;
    this.#fitCamera();
  }

  set(options: RTGIOptions): void {
    this.gi.set(options);
    if ('debug' in options) this.#screen.rebuild();
    this.#isStale = true;
  }

  /** Holds everything still until the picture has converged, at the preset's full quality, and saves it. */
  saveStill(): void {
    if (this.#still) return;
    this.#still = { frames: 0, targetMs: this.gi.settings.targetMs };
    this.#navigation!.mode = 'locked';
    if (this.#still.targetMs !== null) {
      this.set({ targetMs: null });
      this.gi.reset();
    }
    this.#isStale = true;
  }

  saveView(): void {
    const { toneMapping, season, bounceIntensity } = this.choices;
    const { exposure } = this.#screen;
    downloadJson('view.json', { ...this.content.describe?.(), exposure, toneMapping, season, bounceIntensity });
  }

  #fitCamera(): void {
    this.content.fitCamera(innerWidth / Math.max(1, innerHeight));
    this.#isStale = true;
  }

  #frame(): void {
    const { choices, content } = this;
    const seconds = Math.min(this.#timer.update().getDelta(), MAX_STEP_SECONDS);
    this.#navigation!.update(seconds);
    const isPlaying = choices.playing && content.clips.length > 0 && !this.#still;
    if (isPlaying) content.advance(seconds);
    const isInspecting = choices.chart || choices.probes || choices.bvhLevel > 0;
    if (this.#isStale || isPlaying || isInspecting || !this.#screen.converged || this.#still) {
      this.#isStale = false;
      this.#screen.draw(seconds);
      if (isInspecting && performance.now() >= this.#inspectAt) this.#inspect().catch(showFault);
      if (this.#still) this.#followStill(this.#still);
    }
  }

  #followStill(still: { frames: number; targetMs: number | null }): void {
    showStatus(`Converging: frame ${++still.frames}`);
    if (!this.#screen.converged && still.frames < MAX_STILL_FRAMES) return;
    // A canvas holds its picture only in the task that drew it.
    this.#renderer.domElement.toBlob((png) =>
      png ? download('still.png', png) : showFault('The still could not be encoded'),
    );
    this.gi.set({ targetMs: still.targetMs });
    this.#still = undefined;
    this.choose('navigation');
    showStatus();
  }

  /** Reads back what the chart and the helpers show. */
  async #inspect(): Promise<void> {
    const { chart, probes, bvhLevel } = this.choices;
    this.#inspectAt = Infinity;
    this.#bvhs.depth = bvhLevel;
    const [stats] = await Promise.all([
      chart && this.gi.stats(),
      probes && this.#probes.update(),
      bvhLevel && this.#bvhs.update(),
    ]);
    if (stats) {
      const note = `${stats.rays.toLocaleString('en')} rays, ${stats.cpuMs.toFixed(1)} ms of CPU, ${(stats.memoryBytes / 1e6).toFixed(0)} MB`;
      drawChart(byId('chart'), stats.passes, note);
    }
    this.#inspectAt = performance.now() + INSPECTION_INTERVAL_MS;
  }
}
