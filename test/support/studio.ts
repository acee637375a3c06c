import { pass } from 'three/tsl';
import type { Camera, Scene } from 'three/webgpu';
import { afterAll, afterEach } from 'vitest';
import { RTGI, type DebugView, type RTGIOptions } from '../../src/index.js';
import { Capture } from '../../src/node/capture.js';
import { createRenderer } from '../../src/node/renderer.js';

/** A frame on a software adapter costs mostly by the probes in use. */
const CHEAP: RTGIOptions = { antialias: false, probeDensity: 3, probeBudget: 128 };

/**
 * One renderer for a test file. `light(scene, camera, options)` gives a loaded shot, which lasts until the test ends.
 * Any WebGPU error, and any error that three logs, fails the test.
 */
export async function openStudio(width = 32, height = width) {
  const { renderer, dispose } = await createRenderer({ width, height });
  const open = [];
  afterEach(() => {
    for (const owned of open.splice(0)) owned.dispose();
    renderer.setSize(width, height);
  });
  afterAll(dispose);

  /** A shot that may still be loading. */
  function start(scene: Scene, camera: Camera, options: RTGIOptions = {}) {
    const gi = new RTGI(renderer, scene, camera, { ...CHEAP, ...options });
    const capture = new Capture(renderer, gi.outputNode);
    open.push(capture, gi);

    /** The last of `count` frames, in linear RGB. */
    async function frames(count: number) {
      for (let i = 0; i < count; i++) await capture.frame();
      return capture.read();
    }

    async function framesWith(count: number, changes: RTGIOptions) {
      const before = Object.fromEntries(Object.keys(changes).map((name) => [name, gi.settings[name]]));
      gi.set(changes);
      const image = await frames(count);
      gi.set(before);
      return image;
    }

    return {
      gi,
      frames,
      /** A debug view, after `count` more frames. */
      view: (debug: DebugView, count = 1) => framesWith(count, { debug }),
      /** The path tracer's picture. The real-time light starts anew after it. */
      reference: (samples: number) => framesWith(samples, { reference: true }),
    };
  }

  async function light(scene: Scene, camera: Camera, options: RTGIOptions = {}) {
    const shot = start(scene, camera, options);
    await shot.gi.ready;
    return shot;
  }

  /** The picture that three draws by itself. */
  async function plain(scene: Scene, camera: Camera) {
    const drawn = pass(scene, camera);
    const capture = new Capture(renderer, drawn);
    open.push(capture, drawn);
    for (let i = 0; i < 2; i++) await capture.frame();
    return capture.read();
  }

  return { renderer, start, light, plain };
}
