// Whatever is done to a file, it either loads or is refused with an error that names it.
import { NodeIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS } from '@gltf-transform/extensions';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { hdrFile, poster, quadrantImage, scratchFolder } from '../../test/support/models.js';
import { createRenderer, loadView } from './index.js';

const { renderer, dispose } = await createRenderer({ width: 8, height: 8 });
afterAll(dispose);
const { save } = scratchFolder();
const glb = await new NodeIO()
  .registerExtensions(ALL_EXTENSIONS)
  .writeBinary(poster(await quadrantImage().png().toBuffer()));
const model = save('Poster é.GLB', glb);
const VIEW = {
  models: [{ src: 'Poster é.GLB' }],
  camera: { position: [0, 0, 2], target: [0, 0, 0], fov: 50, up: [0, 1, 0], near: 0.1, far: 9 },
  sun: { toward: [0, 1, 1], color: [1, 1, 1], intensity: 2 },
  sky: { color: [1, 1, 1] },
  background: [1, 1, 1],
  floor: true,
  time: 1,
  envRotation: 10,
};
const RUNS = { seed: 1, numRuns: 200 };

async function loadsOrIsNamed(file: string, load: () => ReturnType<typeof loadView>) {
  const outcome = await load().catch((error: Error) => error);
  if (outcome instanceof Error) {
    expect(outcome.message.startsWith(`${file}: `), outcome.message).toBe(true);
  } else {
    const { projectionMatrix, matrixWorld } = outcome.camera;
    expect([...projectionMatrix.elements, ...matrixWorld.elements].every(Number.isFinite)).toBe(true);
  }
}

/** `bytes` with a few changed, and perhaps cut short. */
const damaged = (bytes: Uint8Array) =>
  fc
    .tuple(
      fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { maxLength: 3 }),
      fc.option(fc.nat(bytes.length), { freq: 2, nil: undefined }),
    )
    .map(([changes, end]) => Object.assign(Uint8Array.from(bytes), Object.fromEntries(changes)).subarray(0, end));

test('a model, with an upper-case extension and an accent, loads from a view file', async () => {
  const { scene } = await loadView(save('Whole.JSON', VIEW), renderer);
  expect(scene.getObjectByProperty('isMesh', true)).toBeDefined();
});

test.each([
  ['view.json', Buffer.from(JSON.stringify(VIEW))],
  ['model.glb', glb],
])('damaged bytes of %s', (name, bytes) =>
  fc.assert(
    fc.asyncProperty(damaged(bytes), (content) => {
      const file = save(name, content);
      return loadsOrIsNamed(file, () => loadView(file, renderer, { onWarning() {} }));
    }),
    RUNS,
  ),
);

test('damaged bytes of an environment', () =>
  fc.assert(
    fc.asyncProperty(damaged(hdrFile([128, 128, 128, 129], [64, 64, 64, 128])), (content) => {
      const env = save('sky.HDR', content);
      return loadsOrIsNamed(env, () => loadView(model, renderer, { env }));
    }),
    RUNS,
  ));

test('any value in any place of a view file', () => {
  const placesIn = (value, above = []) =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[...above, key], ...placesIn(value[key], [...above, key])])
      : [];
  const anything = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.double({ noNaN: true, noDefaultInfinity: true }));
  return fc.assert(
    fc.asyncProperty(fc.constantFrom(...placesIn(VIEW)), anything, (place, value) => {
      const view = structuredClone(VIEW);
      place.slice(0, -1).reduce((within, key) => within[key], view)[place.at(-1)] = value;
      const file = save('edited.json', view);
      return loadsOrIsNamed(file, () => loadView(file, renderer));
    }),
    { ...RUNS, numRuns: 500 },
  );
});
