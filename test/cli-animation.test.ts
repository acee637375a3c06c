import { readdirSync } from 'node:fs';
import { NodeIO } from '@gltf-transform/core';
import { BoxGeometry } from 'three';
import { expect, test } from 'vitest';
import { startCli } from './support/cli.js';
import { readPfm } from './support/images.js';
import { addMesh, addMove, emptyModel, scratchFolder } from './support/models.js';

const { folder, at, save } = scratchFolder();

// A box that goes from z = 0 to z = -2 in two seconds. In the second file it is marked as never traced.
const model = emptyModel();
addMesh(model, new BoxGeometry(4, 4, 1), model.createMaterial());
const [node] = model.getRoot().listNodes();
addMove(model, node, [0, 0, 0], [0, 0, -2]);
save('box.glb', await new NodeIO().writeBinary(model));
node.setExtras({ rtgi: { trace: 'never' } });
save('untraced.glb', await new NodeIO().writeBinary(model));

async function render(src, flags) {
  save('view.json', JSON.stringify({ models: [{ src }], camera: { position: [0, 0, 3], target: [0, 0, 0], fov: 10 } }));
  const line = `render view.json --size 4x4 --frames 1 --set probeBudget=16 ${flags}`;
  expect(await startCli(line.split(' '), { cwd: folder }).done).toMatchObject({ code: 0, stderr: '' });
}
const depthIn = (name) => readPfm(at(name)).data[0];

test('--sequence writes numbered files, in which rays meet the pose that --time gives', async () => {
  await render('box.glb', '--debug traced-depth --sequence 1:3 --fps 2 -o walk.pfm');
  const names = readdirSync(folder).filter((name) => name.startsWith('walk'));
  expect(names).toEqual(['walk.0001.pfm', 'walk.0002.pfm', 'walk.0003.pfm']);
  // The front of the box is 3, 3.5 and 4 away, and its furthest corner shows as 1.
  expect(names.map(depthIn)).toEqual([3, 3.5, 4].map((z) => expect.closeTo(z / Math.hypot(2, 2, z + 1), 3)));
  await render('box.glb', '--debug depth --time 1.5 -o still.pfm');
  expect(depthIn(names[2])).toBeCloseTo(depthIn('still.pfm'), 3);
});

test("a node's extras hold its settings", async () => {
  await render('untraced.glb', '--debug traced-depth -o none.pfm');
  expect(depthIn('none.pfm')).toBe(0);
});
