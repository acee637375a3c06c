// node examples/node.mjs [OUT.ppm] [WIDTH] [FRAMES]: a scene made in code, rendered with no browser.
import { writeFileSync } from 'node:fs';
import { RTGI } from 'three-rtgi';
import { Capture, createRenderer } from 'three-rtgi/node';
import { renderOutput } from 'three/tsl';
import * as THREE from 'three/webgpu';

const [file = 'ball.ppm', side = 256, frames = 32] = process.argv.slice(2);
const { renderer, dispose } = await createRenderer({ width: Number(side), height: Number(side) });

const camera = new THREE.PerspectiveCamera(45, 1, 0.1, 100);
camera.position.set(0, 2.5, 5);
camera.lookAt(0, 0, 0);
const ball = new THREE.Mesh(new THREE.SphereGeometry(1), new THREE.MeshStandardMaterial({ color: 0xff3010 }));
const floor = new THREE.Mesh(new THREE.BoxGeometry(20, 0.1, 20), new THREE.MeshStandardMaterial()).translateY(-1.05);
const sun = new THREE.DirectionalLight(0xffffff, 3);
sun.position.set(-1, 1, 0.3);

const gi = new RTGI(renderer, new THREE.Scene().add(ball, floor, sun), camera);
await gi.ready;
// A Capture reads whatever node it is given: `gi.outputNode` alone would be linear light.
const capture = new Capture(renderer, renderOutput(gi.outputNode, THREE.NeutralToneMapping, THREE.SRGBColorSpace));
for (let frame = 0; frame < Number(frames); frame++) await capture.frame();
const { width, height, data } = await capture.read();

const bytes = Uint8ClampedArray.from(data, (value) => 255 * value);
writeFileSync(file, Buffer.concat([Buffer.from(`P6\n${width} ${height}\n255\n`), Buffer.from(bytes)]));
capture.dispose();
gi.dispose();
await dispose();
