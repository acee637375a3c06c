// Rays from a source of sound to a listener tell what lies between them. A wall muffles it, a window less so.
import { RTGI } from 'three-rtgi';
import * as THREE from 'three/webgpu';
import { block, makeStage } from './stage.js';

const { renderer, scene, camera } = makeStage([0, 7, 9], [0, 0, 0]);
const wall = { name: 'wall', color: 0xd8c8b0 };
const source = block([0.4, 0.4, 0.4], [0, 1.2, -3], { emissive: 0xff6020, emissiveIntensity: 4 });
const listener = block([0.4, 0.4, 0.4], [0, 1.2, 3], { color: 0x2060ff });
source.userData.rtgi = listener.userData.rtgi = { trace: 'never' };
scene.background = new THREE.Color(0x8aa0c0);
scene.add(
  source,
  listener,
  new THREE.HemisphereLight(0xffffff, 0x444444, 2),
  block([12, 0.1, 12], [0, -0.05, 0]),
  block([2, 2.5, 0.2], [0, 1.25, 0], wall),
  block([2, 2.5, 0.05], [-2, 1.25, 0], { name: 'window', transparent: true, opacity: 0.3, roughness: 0 }),
  // The gap from x = 1 to 3 is an open door.
  ...[-4.5, 4.5].map((x) => block([3, 2.5, 0.2], [x, 1.25, 0], wall)),
);
const gi = new RTGI(renderer, scene, camera);

const panel = document.body.appendChild(document.createElement('aside'));
const place = Object.assign(document.createElement('input'), { type: 'range', min: -5, max: 5, step: 0.1, value: 0 });
const play = Object.assign(document.createElement('button'), { textContent: 'Play' });
const verdict = document.createElement('output');
place.ariaLabel = 'Where the listener stands';
panel.append(play, place, verdict);

let muffler: BiquadFilterNode | undefined;
play.addEventListener('click', () => {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { type: 'sawtooth', frequency: 110 });
  muffler = new BiquadFilterNode(audio);
  tone
    .connect(muffler)
    .connect(new GainNode(audio, { gain: 0.1 }))
    .connect(audio.destination);
  tone.start();
  play.disabled = true;
});

/** The share of sound that passes each material. */
const PASSES: Record<string, number> = { wall: 0.05, window: 0.4 };
const RAYS = 32;

async function listen(): Promise<void> {
  listener.position.x = place.valueAsNumber;
  // A fan of rays, so that the sound fades round an edge.
  const rays = Array.from({ length: RAYS }, (_, i) => {
    const direction = listener.position.clone().sub(source.position);
    direction.x += i / RAYS - 0.5;
    return { origin: source.position, direction, far: direction.length() };
  });
  const results = await gi.castRays(rays);
  const heard = results.reduce((sum, { hit }) => sum + (hit ? PASSES[hit.material.name] : 1), 0) / RAYS;
  verdict.value = `${Math.round(100 * heard)}% through the ${results[RAYS / 2].hit?.material.name ?? 'open door'}`;
  if (muffler) muffler.frequency.value = 200 + 6000 * heard ** 2;
}

place.addEventListener('input', () => void listen());
await renderer.setAnimationLoop(() => gi.render());
await listen();
