import GUI, { type Controller } from 'lil-gui';
import { DEBUG_VIEWS, type DebugView, type RTGIOptions } from '../src/index.js';
import { TONE_MAPPINGS } from '../src/view/display.js';
import { BACKGROUNDS } from './content.js';
import { HINTS } from './navigation.js';
import { byId } from './page.js';
import { COMPARISONS } from './screen.js';
import { DEFAULT_CLIPS, type Choices, type Viewer } from './viewer.js';

/** On a narrower window the panel would cover the picture, and starts closed. */
const ROOMY_WIDTH = 720;
const NO_DEBUG = 'picture';

/** Makes the panel, and returns what brings it up to date with new content. */
export function makePanel(viewer: Viewer, openShowcase: () => void): () => void {
  const { choices, gi } = viewer;
  const gui = new GUI({ container: byId('panel'), title: 'Controls' }).open(innerWidth >= ROOMY_WIDTH);
  const choice = (
    folder: GUI,
    name: keyof Choices,
    label: string,
    ...range: [(object | number)?, number?, number?]
  ): Controller =>
    (name === 'backgroundColor' ? folder.addColor(choices, name) : folder.add(choices, name, ...range))
      .name(label)
      .onChange(() => {
        viewer.choose(name);
        showWhatApplies();
      });
  const options = { ...gi.settings };
  const option = (
    folder: GUI,
    name: keyof RTGIOptions,
    label: string,
    ...range: [(object | number)?, number?, number?]
  ): Controller =>
    folder
      .add(options, name, ...range)
      .name(label)
      .onChange(() => viewer.set({ [name]: options[name] }));
  const button = (folder: GUI, label: string, action: () => void): Controller =>
    folder.add({ action }, 'action').name(label);

  const view = gui.addFolder('View');
  choice(view, 'comparison', 'Compare with', COMPARISONS);
  choice(view, 'navigation', 'Camera', Object.keys(HINTS));
  choice(view, 'exposure', 'Exposure', -5, 5, 0.1);
  choice(view, 'toneMapping', 'Tone mapping', Object.keys(TONE_MAPPINGS));

  const scene = gui.addFolder('Scene');
  const source = choice(scene, 'source', 'Light', []);
  const hour = choice(scene, 'hour', 'Time of day', 0, 24, 0.05);
  const clouds = choice(scene, 'cloudiness', 'Clouds', 0, 1, 0.01);
  const envRotation = choice(scene, 'envRotation', 'HDR rotation', -180, 180, 1);
  const envIntensity = choice(scene, 'envIntensity', 'HDR intensity', 0, 4, 0.05);
  const background = choice(scene, 'background', 'Background', BACKGROUNDS);
  const backgroundColor = choice(scene, 'backgroundColor', 'Colour');
  choice(scene, 'season', 'Season', 0, 1, 0.01);
  const floor = choice(scene, 'floor', 'Floor');
  const clip = choice(scene, 'clip', 'Animation', []);
  const playing = choice(scene, 'playing', 'Play');

  const quality = gui.addFolder('Quality').close();
  option(quality, 'quality', 'Preset', ['lowest', 'low', 'balanced', 'high']);
  choice(quality, 'bounceIntensity', 'Bounce light', 0, 4, 0.05);
  option(quality, 'antialias', 'Anti-aliasing', { temporal: true, FXAA: 'fxaa', none: false });
  option(quality, 'targetMs', 'GPU budget', { none: null, '4 ms': 4, '8 ms': 8, '16 ms': 16 });
  choice(quality, 'resolution', 'Resolution', 0.1, 1, 0.05);

  const inspect = gui.addFolder('Inspect');
  inspect
    .add({ debug: options.debug ?? NO_DEBUG }, 'debug', [NO_DEBUG, ...DEBUG_VIEWS])
    .name('Show')
    .onChange((name: DebugView | typeof NO_DEBUG) => viewer.set({ debug: name === NO_DEBUG ? null : name }));
  choice(inspect, 'chart', 'Pass times');
  choice(inspect, 'probes', 'Probes');
  choice(inspect, 'bvhLevel', 'BVH level', 0, 10, 1);

  const files = gui.addFolder('Files');
  button(files, 'Open files', () => byId('pick-files').click());
  button(files, 'Open a folder', () => byId('pick-folder').click());
  button(files, 'Open the showcase', openShowcase);
  button(files, 'Save a converged still', () => viewer.saveStill());
  const saveView = button(files, 'Save the view file', () => viewer.saveView());

  function showWhatApplies(): void {
    for (const control of [hour, clouds]) control.show(choices.source === 'daylight');
    for (const control of [envRotation, envIntensity]) control.show(choices.source === 'HDR');
    backgroundColor.show(choices.background === 'colour');
    for (const control of [source, background, floor, saveView]) control.show(viewer.content.stage !== undefined);
    clip.show(viewer.content.clips.length > 1);
    playing.show(viewer.content.clips.length > 0);
  }

  return () => {
    source.options({ 'its own': 'own', daylight: 'daylight', ...(choices.environment && { HDR: 'HDR' }) });
    clip.options({ default: DEFAULT_CLIPS, ...Object.fromEntries(viewer.content.clips.map((name, i) => [name, i])) });
    for (const control of gui.controllersRecursive()) control.updateDisplay();
    showWhatApplies();
  };
}
