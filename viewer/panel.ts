import GUI, { type Controller } from 'lil-gui';
import { DEBUG_VIEWS, type DebugView, type RTGIOptions } from '../src/index.js';
import type { ToneMappingName } from '../src/view/display.js';
import { BACKGROUNDS, type Content } from './content.js';
import { byId } from './page.js';
import { COMPARISONS } from './screen.js';
import { DEFAULT_CLIPS, type Choices, type Viewer } from './viewer.js';

const NO_DEBUG = 'picture';
const LOOKS: Record<string, ToneMappingName> = {
  'true to colour': 'neutral',
  'soft (AgX)': 'agx',
  'filmic (ACES)': 'aces',
  'film scan (Cineon)': 'cineon',
  'flat (Reinhard)': 'reinhard',
  linear: 'linear',
};

/** Makes the panel, and returns what brings it up to date with the viewer. `onChange` hears of each choice. */
export function makePanel(viewer: Viewer, openShowcase: () => void, onChange: () => void): () => void {
  const { choices, gi } = viewer;
  const gui = new GUI({ container: byId('panel'), title: 'Settings' });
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
        onChange();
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

  const scene = gui.addFolder('Scene');
  const source = choice(scene, 'source', 'Light', []);
  const hour = choice(scene, 'hour', 'Time of day', 0, 24, 0.05);
  const clouds = choice(scene, 'cloudiness', 'Clouds', 0, 1, 0.01);
  const envRotation = choice(scene, 'envRotation', 'Turn the sky', -180, 180, 1);
  const envIntensity = choice(scene, 'envIntensity', 'Sky brightness', 0, 4, 0.05);
  const season = choice(scene, 'season', 'Season', 0, 1, 0.01);
  const background = choice(scene, 'background', 'Background', BACKGROUNDS);
  const backgroundColor = choice(scene, 'backgroundColor', 'Colour');
  const floor = choice(scene, 'floor', 'Floor', { none: false, grey: true, 'shadow only': 'shadow' });
  const clip = choice(scene, 'clip', 'Animation', []);
  const playing = choice(scene, 'playing', 'Play');

  const camera = gui.addFolder('Camera');
  const navigation = choice(camera, 'navigation', 'Movement', ['orbit', 'walk']);
  choice(camera, 'exposure', 'Brightness', -5, 5, 0.1);
  choice(camera, 'toneMapping', 'Look', LOOKS);

  const still = gui.addFolder('Still').close();
  choice(still, 'stillSide', 'Size', {
    'as on screen': 0,
    '1920 pixels': 1920,
    '3840 pixels': 3840,
    '7680 pixels': 7680,
  });
  choice(still, 'stillSamples', 'Finish', { draft: 32, good: 256, best: 1024 });

  const quality = gui.addFolder('Quality').close();
  const ofRays = [
    option(quality, 'quality', 'Preset', ['lowest', 'low', 'balanced', 'high']),
    option(quality, 'targetMs', 'Time for light', { 'no limit': null, '4 ms': 4, '8 ms': 8, '16 ms': 16 }),
    option(quality, 'refine', 'Refine at rest'),
    choice(quality, 'bounceIntensity', 'Bounce light', 0, 4, 0.05),
  ];
  option(quality, 'antialias', 'Smooth edges', { 'best (TAA)': true, 'quick (FXAA)': 'fxaa', off: false });
  choice(quality, 'resolution', 'Resolution', 0.1, 1, 0.05);

  const files = gui.addFolder('Files').close();
  button(files, 'Open a folder', () => byId('pick-folder').click());
  button(files, 'Open the showcase', openShowcase);
  const saveView = button(files, 'Save the view file', () => viewer.saveView());

  const inspect = gui.addFolder('For developers').close();
  choice(inspect, 'comparison', 'Compare with', COMPARISONS);
  inspect
    .add({ debug: options.debug ?? NO_DEBUG }, 'debug', [NO_DEBUG, ...DEBUG_VIEWS])
    .name('Show')
    .onChange((name: DebugView | typeof NO_DEBUG) => viewer.set({ debug: name === NO_DEBUG ? null : name }));
  choice(inspect, 'chart', 'Pass times');
  choice(inspect, 'probes', 'Light probes');
  choice(inspect, 'bvhLevel', 'BVH level', 0, 10, 1);
  button(inspect, 'Open the benchmark', () => location.assign('benchmark.html'));

  function showWhatApplies(): void {
    const { content, hasRays } = viewer;
    for (const control of [hour, clouds]) control.show(choices.source === 'daylight');
    for (const control of [envRotation, envIntensity]) control.show(choices.source === 'HDR');
    for (const control of [source, background, floor, saveView]) control.show(content.stage !== undefined);
    for (const control of [still, inspect, ...ofRays]) control.show(hasRays);
    season.show(content.hasSeasons && hasRays);
    backgroundColor.show(choices.background === 'colour');
    clip.show(content.clips.length > 1);
    playing.show(content.clips.length > 0);
    // Walking needs a keyboard.
    navigation.show(matchMedia('(any-pointer: fine)').matches || !matchMedia('(pointer: coarse)').matches);
  }

  let listed: [Content, Choices['environment']] | undefined;
  return () => {
    const { content } = viewer;
    if (listed?.[0] !== content || listed[1] !== choices.environment) {
      listed = [content, choices.environment];
      source.options({
        "the model's own": 'own',
        daylight: 'daylight',
        ...(choices.environment && { 'HDR sky': 'HDR' }),
      });
      clip.options({ default: DEFAULT_CLIPS, ...Object.fromEntries(content.clips.map((name, i) => [name, i])) });
    }
    for (const control of gui.controllersRecursive()) control.updateDisplay();
    showWhatApplies();
  };
}
