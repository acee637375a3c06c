import { expect, test } from 'vitest';
import { createShowcase } from '../../demo/showcase/showcase.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(16, 9);

// It has nearly every kind of thing that is followed from frame to frame, and none may report a change of its own.
test('the showcase converges while its clock stands still', async () => {
  const { scene, camera, update } = createShowcase();
  const shot = await light(scene, camera, { probeDensity: 1, probeBudget: 16 });
  for (let frame = 0; frame < 150; frame++) {
    update({ seconds: 3 });
    await shot.frames(1);
    if (frame === 0) expect(shot.gi.converged).toBe(false);
  }
  expect(shot.gi.converged).toBe(true);
});
