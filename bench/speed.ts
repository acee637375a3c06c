// npm run bench -- speed [--size WxH] [--options JSON] VIEW.json [presets] [scaling | baked | glass]
import { Mesh, MeshPhysicalMaterial, MeshStandardMaterial, SphereGeometry, Vector2, Vector3 } from 'three/webgpu';
import { useBake } from '../src/index.js';
import { bakeModel } from '../src/node/bake.js';
import { Capture } from '../src/node/capture.js';
import { loadView } from '../src/node/view.js';
import { openBench } from './arguments.js';
import { measurePlain, measureSpeed, multiplyTriangles, type Stage } from './speed-measures.js';

const ms = (value: number): string => `${value.toFixed(2)} ms`;

export async function run(args: string[]): Promise<void> {
  const { renderer, names, options, dispose } = await openBench(args, '1920x1080');
  if (names.length === 0) throw new Error('Name a view file');
  const stage: Stage = {
    ...(await loadView(names[0], renderer)),
    renderer,
    drawer: (output) => new Capture(renderer, output),
  };
  const plainMs = await measurePlain(stage);
  const speed = await measureSpeed(stage, options);
  for (const pass of speed.passes) console.log(`  ${pass.name.padEnd(28)}${ms(pass.ms)}`);
  console.log(
    `lighting: ${ms(speed.lightingMs)}; slowest frame ${(speed.slowestMs / speed.lightingMs).toFixed(2)} times that`,
  );
  console.log(`main thread: ${ms(speed.mainThreadMs - plainMs)} over a plain frame's ${ms(plainMs)}`);
  console.log(`rays: ${JSON.stringify(speed.rays)}; memory: ${(speed.memoryBytes / 1e6).toFixed(0)} MB`);
  console.log(
    `first lit frame: ${speed.firstFrameMs.toFixed(0)} ms; longest task ${speed.longestTaskMs.toFixed(0)} ms`,
  );

  const compare = async (name: string, more = {}): Promise<void> => {
    const { lightingMs, memoryBytes } = await measureSpeed(stage, { ...options, ...more });
    console.log(
      `${name}: ${ms(lightingMs)}, ${(lightingMs / speed.lightingMs).toFixed(2)} times, in ${(memoryBytes / 1e6).toFixed(0)} MB`,
    );
  };
  if (names.includes('presets')) {
    await compare('lowest', { quality: 'lowest' });
    await compare('low', { quality: 'low' });
    await compare('high', { quality: 'high' });
  }
  if (names.includes('scaling')) {
    const { width, height } = renderer.getSize(new Vector2());
    renderer.setSize(2 * width, 2 * height);
    await compare('four times the pixels');
    renderer.setSize(width, height);
    multiplyTriangles(stage.scene, 10);
    await compare('ten times the triangles');
  } else if (names.includes('baked')) {
    useBake(stage.scene, (await bakeModel(stage.scene.clone(), renderer)).buffer as ArrayBuffer);
    await compare('baked');
  } else if (names.includes('glass')) {
    const blended = new MeshStandardMaterial({ transparent: true, opacity: 0.5, roughness: 0.2 });
    const solid = new MeshPhysicalMaterial({ transmission: 1, thickness: 1, roughness: 0 });
    for (const [name, radius, material] of [
      ['a small transparent ball', 0.25, blended],
      ['a ball of glass, over a tenth of the picture halfway along the path', 1.2, solid],
    ] as const) {
      const ball = new Mesh(new SphereGeometry(radius), material);
      ball.position.copy(stage.camera.position).addScaledVector(stage.camera.getWorldDirection(new Vector3()), 6);
      stage.scene.add(ball);
      await compare(name);
      stage.scene.remove(ball);
    }
  }
  await dispose();
}
