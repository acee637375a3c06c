import { Timer, type WebGPURenderer } from 'three/webgpu';
import { ProbeHelper, RTGI, TreeHelper, type RTGIOptions } from '../src/index.js';
import { encodePixels } from '../src/three/stills/pixels.js';
import { displayPixels } from '../src/view/display.js';
import { lightingOptionsOf } from '../src/view/stage.js';
import { drawChart } from './chart.js';
import { backgroundOf, DEFAULT_CONDITIONS, type Conditions, type Content } from './content.js';
import { FrameTime } from './frame-time.js';
import { hintFor, Navigation, type NavigationMode } from './navigation.js';
import type { Opened } from './open.js';
import { byId, download, downloadJson, pictureAspect, showFault, showStatus, showWhyUnlit } from './page.js';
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
  /** The longer side of a still in pixels, or 0 for the size on screen. */
  stillSide: number;
  stillSamples: number;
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
    stillSide: 0,
    stillSamples: 256,
    chart: false,
    probes: false,
    bvhLevel: 0,
  };
  content: Content;
  /** False on a device that cannot trace rays, where the scene is drawn as three.js alone draws it. */
  hasRays = true;
  readonly #frameTime = new FrameTime();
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
  #saving: AbortController | undefined;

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
      showStatus(progress < 1 ? 'Preparing the lighting' : undefined, progress),
    );
    gi.addEventListener('error', ({ kind, error }) => {
      if (kind !== 'unsupported') return showFault(error);
      this.hasRays = false;
      showStatus();
      showWhyUnlit(renderer, error);
    });
    this.#screen = new Screen(renderer, gi, this.choices);
    this.choices.bounceIntensity = gi.settings.intensity;
    this.#probes = new ProbeHelper(gi);
    this.#bvhs = new TreeHelper(gi);
    this.show(first);

    watchSplit((place) => {
      this.#screen.split.value = place;
      this.#isStale = true;
    });
    new ResizeObserver(() => this.choose('resolution')).observe(renderer.domElement);
    void renderer.setAnimationLoop(() => this.#frame());
  }

  show({ content, environment }: Opened): void {
    const { choices, gi } = this;
    this.cancelStill();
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
      this.#renderer.domElement.focus();
    } else if (name === 'comparison') {
      this.#screen.compareWith(choices.comparison);
      showSplit(choices.comparison === 'nothing' ? undefined : choices.comparison);
    } else if (name === 'resolution') {
      const { clientWidth, clientHeight } = this.#renderer.domElement;
      const [width, height] = [clientWidth, clientHeight].map((side) =>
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
    byId('hint').textContent = hintFor(choices.navigation);
    this.#probes.visible = choices.probes;
    this.#bvhs.visible = choices.bvhLevel > 0;
    this.#fitCamera();
  }

  set(options: RTGIOptions): void {
    this.gi.set(options);
    if ('debug' in options) this.#screen.rebuild();
    this.#isStale = true;
  }

  get isSaving(): boolean {
    return this.#saving !== undefined;
  }

  /** Holds everything still, path traces the view, and saves it as a PNG. */
  async saveStill(): Promise<void> {
    const { stillSide, stillSamples: samples, toneMapping } = this.choices;
    const { signal } = (this.#saving = new AbortController());
    const background = backgroundOf(this.choices);
    const exposure = this.#screen.exposure / (this.content.stage?.lightScale ?? 1);
    const size = stillSide > 0 && { [pictureAspect() >= 1 ? 'width' : 'height']: stillSide };
    const onProgress = (share: number): void => showStatus('Rendering the still', share);
    this.#navigation!.mode = 'locked';
    this.#screen.isHeld = true;
    try {
      const still = await this.gi.still({ ...size, samples, transparent: background !== 'sky', signal, onProgress });
      const pixels = await displayPixels(this.#renderer, still, { exposure, toneMapping, background });
      download('still.png', await encodePixels(pixels, still.width, { type: 'image/png' }));
    } catch (fault) {
      if (!signal.aborted) throw fault;
    } finally {
      this.#saving = undefined;
      this.#screen.isHeld = false;
      this.choose('navigation');
      showStatus();
    }
  }

  cancelStill(): void {
    this.#saving?.abort();
  }

  saveView(): void {
    const { toneMapping, season, bounceIntensity } = this.choices;
    const { exposure } = this.#screen;
    downloadJson('view.json', { ...this.content.describe?.(), exposure, toneMapping, season, bounceIntensity });
  }

  #fitCamera(): void {
    this.content.fitCamera(pictureAspect());
    this.#isStale = true;
  }

  #frame(): void {
    const { choices, content } = this;
    const elapsed = this.#timer.update().getDelta();
    const seconds = Math.min(elapsed, MAX_STEP_SECONDS);
    // A still needs the scene to hold still, and is sooner done with the GPU to itself.
    if (this.#saving) return this.#frameTime.note(elapsed, false);
    this.#navigation!.update(seconds);
    const isPlaying = choices.playing && content.clips.length > 0;
    if (isPlaying) content.advance(seconds);
    const isInspecting = choices.chart || choices.probes || choices.bvhLevel > 0;
    const isDue = this.#isStale || isPlaying || isInspecting || !this.#screen.converged;
    this.#frameTime.note(elapsed, isDue);
    if (isDue) {
      this.#isStale = false;
      this.#screen.draw(seconds);
      if (isInspecting && performance.now() >= this.#inspectAt) this.#inspect().catch(showFault);
    }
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
