import { NeutralToneMapping, RenderPipeline, type WebGPURenderer } from 'three/webgpu';
import { measurePlain, measureSpeed, type Speed, type Stage } from '../bench/speed-measures.js';
import type { Quality } from '../src/index.js';
import { deviceOf } from '../src/three/internals/backend.js';
import { drawChart } from './chart.js';
import { DEFAULT_CONDITIONS, type Content } from './content.js';
import { acceptFiles } from './dropped.js';
import { openFirst, openSelection, type Opened } from './open.js';
import {
  byId,
  clearFaults,
  downloadJson,
  element,
  optionsInAddress,
  showFault,
  showStatus,
  startPage,
} from './page.js';

interface Result extends Speed {
  scene: string;
  adapter: string;
  size: number[];
  quality: Quality;
  plainMainThreadMs: number;
}

const ASPECT = 16 / 9;
/** The camera goes this share of the way to what it looks at. */
const PATH_SHARE = 0.25;
const ms = (value: number): string => `${value.toFixed(2)} ms`;

/** Frames follow each other as fast as the GPU takes them: one that waits for the screen lets its clock drop. */
function stageOf(renderer: WebGPURenderer, { scene, camera, target }: Content, onFrame: () => void): Stage {
  const { queue } = deviceOf(renderer)!;
  return {
    renderer,
    scene,
    camera,
    pathLength: PATH_SHARE * target.distanceTo(camera.position),
    drawer(output) {
      const pipeline = new RenderPipeline(renderer, output);
      let last: Promise<unknown> | undefined;
      return {
        async frame(): Promise<void> {
          renderer.updateFrame(1 / 60);
          pipeline.render();
          const before = last;
          last = queue.onSubmittedWorkDone();
          await before;
          onFrame();
        },
        dispose: () => pipeline.dispose(),
      };
    },
  };
}

function showResult(result: Result): void {
  const { lightingMs, rays } = result;
  const timed = (text: string): string => (lightingMs > 0 ? text : 'not known: this GPU has no timestamp queries');
  const figures = {
    GPU: result.adapter,
    'Lighting, median': timed(ms(lightingMs)),
    'Lighting, slowest frame': timed(ms(result.slowestMs)),
    'Main thread': `${ms(result.mainThreadMs)}, where plain three.js takes ${ms(result.plainMainThreadMs)}`,
    'Rays in a frame': (rays.probe + rays.diffuse + rays.reflection).toLocaleString('en'),
    'GPU memory': `${(result.memoryBytes / 1e6).toFixed(0)} MB`,
    'First lit frame': `${result.firstFrameMs.toFixed(0)} ms, with a longest task of ${result.longestTaskMs.toFixed(0)} ms`,
  };
  byId('figures').replaceChildren(
    ...Object.entries(figures).flatMap(([name, text]) => [element('dt', name), element('dd', text)]),
  );
  byId('chart').hidden = false;
  drawChart(byId('chart'), result.passes, `${result.size.join(' x ')}, ${result.quality}`, Infinity);
}

void startPage('WebGPU', async (renderer, adapter) => {
  const { info } = adapter!;
  Object.assign(renderer, { frameAutoUpdate: false, toneMapping: NeutralToneMapping });
  const [form, run, save] = [
    byId<HTMLFormElement>('form'),
    byId<HTMLButtonElement>('run'),
    byId<HTMLButtonElement>('save'),
  ];
  let content: Content;
  let result: Result | undefined;

  function show({ content: opened = content, environment }: Opened): void {
    if (opened !== content) content?.dispose();
    content = opened;
    const source = environment ? { source: 'HDR' as const } : {};
    content.setConditions({ ...DEFAULT_CONDITIONS, ...content.conditions, ...source, environment });
    byId('title').textContent = content.name;
  }

  /** One thing at a time. */
  async function alone(work: () => Promise<void>): Promise<void> {
    if (run.disabled && content) return;
    run.disabled = true;
    clearFaults();
    await work().catch(showFault);
    showStatus();
    run.disabled = !content;
  }

  async function measure(): Promise<void> {
    const fields = new FormData(form);
    const size = (fields.get('size') as string).split('x').map(Number);
    const quality = fields.get('quality') as Quality;
    const limit = deviceOf(renderer)!.limits.maxTextureDimension2D;
    if (Math.max(...size) > limit) throw new RangeError(`This device draws at most ${limit} pixels a side`);
    renderer.setSize(size[0], size[1], false);
    content.fitCamera(size[0] / size[1]);
    let frames = 0;
    const stage = stageOf(renderer, content, () => showStatus(`Measuring: frame ${++frames}`));
    stage.pathFrames = Number(fields.get('frames'));
    const plainMainThreadMs = await measurePlain(stage);
    const speed = await measureSpeed(stage, { ...optionsInAddress(), quality });
    const adapter = [info.vendor, info.architecture, info.description].filter(Boolean).join(' ') || 'not named';
    showResult((result = { scene: content.name, adapter, size, quality, ...speed, plainMainThreadMs }));
    save.disabled = false;
  }

  form.addEventListener('submit', (event) => {
    event.preventDefault();
    void alone(measure);
  });
  save.addEventListener('click', () => downloadJson('benchmark.json', result));
  acceptFiles((selection) => alone(async () => show(await openSelection(selection, renderer, ASPECT))));
  await alone(async () => show(await openFirst(renderer, ASPECT)));
});
