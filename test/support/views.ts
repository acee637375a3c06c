// Loads files as the command line does, and draws them with three alone, which compiles in a fraction of the time.
import { NodeIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS } from '@gltf-transform/extensions';
import { pass } from 'three/tsl';
import { afterAll } from 'vitest';
import { Capture, createRenderer } from '../../src/node/index.js';
import { openView } from '../../src/node/view.js';
import { scratchFolder } from './models.js';

export const io = new NodeIO().registerExtensions(ALL_EXTENSIONS);

export async function openViews(size = 18) {
  const { renderer, dispose } = await createRenderer({ width: size, height: size });
  afterAll(dispose);
  const { save } = scratchFolder();

  /** `model` is a Document or a glTF's JSON. With `keys` it is opened through a view file that has them. */
  async function open(model, keys?, options = {}) {
    const src = model.asset ? save('model.gltf', model) : save('model.glb', await io.writeBinary(model));
    const warnings = [];
    const file = keys ? save('view.json', { models: [{ src }], ...keys }) : src;
    const { stage } = await openView(file, renderer, { ...options, onWarning: (message) => warnings.push(message) });
    return Object.assign(stage, { warnings });
  }

  async function draw({ scene, camera }) {
    const capture = new Capture(renderer, pass(scene, camera));
    await capture.frame();
    return capture.read({ alpha: true });
  }
  return { renderer, save, open, draw };
}
