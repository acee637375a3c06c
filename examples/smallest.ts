// An ordinary three.js scene, and two lines more.
import { RTGI } from 'three-rtgi';
import * as THREE from 'three/webgpu';

const renderer = new THREE.WebGPURenderer();
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);

const camera = new THREE.PerspectiveCamera(45, innerWidth / innerHeight, 0.1, 100);
camera.position.set(0, 3, 5);
camera.lookAt(0, 0.5, 0);

const floor = new THREE.Mesh(new THREE.BoxGeometry(20, 0.1, 20), new THREE.MeshStandardMaterial({ color: 0xdddddd }));
const ball = new THREE.Mesh(new THREE.SphereGeometry(1), new THREE.MeshStandardMaterial({ color: 0xff3010 }));
ball.position.y = 1.05;
const sun = new THREE.DirectionalLight(0xffffff, 3);
sun.position.set(-1, 1, 0.3);
const scene = new THREE.Scene().add(floor, ball, sun, new THREE.HemisphereLight(0x88aaff, 0, 0.4));

const gi = new RTGI(renderer, scene, camera);
await renderer.setAnimationLoop(() => gi.render());
