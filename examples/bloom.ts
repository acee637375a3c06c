// RTGI as one node of your own RenderPipeline, before bloom and tone mapping. Two glowing bars are the only light.
import { RTGI } from 'three-rtgi';
import { bloom } from 'three/addons/tsl/display/BloomNode.js';
import { vec4 } from 'three/tsl';
import * as THREE from 'three/webgpu';
import { block, makeStage } from './stage.js';

const { renderer, scene, camera } = makeStage([0, 1.4, 5], [0, 1, 0]);
scene.add(
  block([12, 0.1, 12], [0, -0.05, 0], { color: 0x999999, roughness: 0.25 }),
  block([12, 5, 0.1], [0, 2.5, -1.5]),
  block([0.9, 1.3, 0.9], [0, 0.65, 0]),
  block([0.15, 2, 0.15], [-1.8, 1.1, -0.5], { color: 0, emissive: 0xff2060, emissiveIntensity: 12 }),
  block([0.15, 2, 0.15], [1.8, 1.1, -0.5], { color: 0, emissive: 0x10b0ff, emissiveIntensity: 12 }),
);

const gi = new RTGI(renderer, scene, camera);
// The G-buffer is there for your effects too: here only what gives off light blooms.
const glow = bloom(vec4(gi.gbuffer.emission, 1), 0.15);
const pipeline = new THREE.RenderPipeline(renderer, gi.outputNode.add(glow));
renderer.toneMapping = THREE.AgXToneMapping;

await renderer.setAnimationLoop(() => pipeline.render());
