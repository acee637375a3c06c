// A SkinnedMesh casts shadows, bounces its colour and shows in a mirror, in the pose of the moment. It needs no set-up.
import { RTGI } from 'three-rtgi';
import * as THREE from 'three/webgpu';
import { block, makeStage } from './stage.js';

const [BONES, HEIGHT] = [6, 2];

/** A capsule on a chain of bones. A model from GLTFLoader with an AnimationMixer works the same. */
function makeDancer(): THREE.SkinnedMesh {
  const geometry = new THREE.CapsuleGeometry(0.3, HEIGHT - 0.6, 8, 20, 16).translate(0, HEIGHT / 2, 0);
  const { position } = geometry.attributes;
  const places = Array.from({ length: position.count }, (_, i) =>
    Math.max(0, (position.getY(i) / HEIGHT) * (BONES - 1)),
  );
  const indices = places.flatMap((at) => [Math.floor(at), Math.min(BONES - 1, Math.floor(at) + 1), 0, 0]);
  const weights = places.flatMap((at) => [1 - (at % 1), at % 1, 0, 0]);
  geometry.setAttribute('skinIndex', new THREE.Uint16BufferAttribute(indices, 4));
  geometry.setAttribute('skinWeight', new THREE.Float32BufferAttribute(weights, 4));

  const dancer = new THREE.SkinnedMesh(geometry, new THREE.MeshStandardMaterial({ color: 0xff6010, roughness: 0.5 }));
  const bones = Array.from({ length: BONES }, (_, i) => new THREE.Bone().translateY(i && HEIGHT / (BONES - 1)));
  bones.forEach((bone, i) => (bones[i - 1] ?? dancer).add(bone));
  dancer.bind(new THREE.Skeleton(bones));
  return dancer;
}

const { renderer, scene, camera } = makeStage([0, 1.6, 5], [0, 1, 0]);
const dancer = makeDancer().translateX(-1);
const mirror = block([2.4, 2.6, 0.05], [1.2, 1.3, -0.8], { metalness: 1, roughness: 0 }).rotateY(-0.7);
mirror.add(block([2.6, 2.8, 0.05], [0, 0, -0.03], { color: 0x302018 }));
const sun = new THREE.DirectionalLight(0xffffff, 3);
sun.position.set(-1, 1.5, 1);
scene.background = new THREE.Color(0x88aadd);
scene.add(dancer, mirror, block([20, 0.1, 20], [0, -0.05, 0]), sun, new THREE.AmbientLight(0x88aadd, 1.2));

const gi = new RTGI(renderer, scene, camera);
await renderer.setAnimationLoop((ms) => {
  dancer.skeleton.bones.forEach((bone, i) => (bone.rotation.z = 0.08 * i * Math.sin(ms / 400 - i / 2)));
  gi.render();
});
