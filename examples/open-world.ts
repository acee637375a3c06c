// Four kilometres of terrain, and a forest that loads round the camera. Rays meet the far trees as impostors.
import { RTGI, Sectors, Terrain, type Scatter } from 'three-rtgi';
import * as THREE from 'three/webgpu';
import { makeStage } from './stage.js';

const [SECTOR, TREES_PER_SECTOR] = [128, 60];
const height = (x: number, z: number): number => 30 * Math.sin(x / 130) * Math.cos(z / 170);
const { renderer, scene, camera } = makeStage([0, 45, 120], [0, 15, 0], 3000);

const grass = new THREE.MeshStandardMaterial({ color: 0xb0a060 });
const terrain = new Terrain({ size: 4096, height, heightRange: [-30, 30] }, grass);

const tree = new THREE.Mesh(
  new THREE.ConeGeometry(3, 12).translate(0, 5.5, 0),
  new THREE.MeshStandardMaterial({ color: 0x1c6020 }),
);

function plant(sectorX: number, sectorZ: number): Scatter[] {
  const matrices = new Float32Array(16 * TREES_PER_SECTOR);
  THREE.MathUtils.seededRandom(sectorX * 1009 + sectorZ);
  for (let i = 0; i < TREES_PER_SECTOR; i++) {
    const [x, z] = [SECTOR * THREE.MathUtils.seededRandom(), SECTOR * THREE.MathUtils.seededRandom()];
    const y = terrain.heightAt(sectorX * SECTOR + x, sectorZ * SECTOR + z);
    new THREE.Matrix4().makeTranslation(x, y, z).toArray(matrices, 16 * i);
  }
  return [{ mesh: tree, matrices }];
}
const forest = new Sectors({ size: SECTOR, radius: 600, impostorRadius: 250, load: plant });

const sun = new THREE.DirectionalLight(0xfff0d8, 4);
sun.position.set(-3, 1.5, -1);
scene.background = new THREE.Color(0x88b0e8);
scene.add(terrain, forest, sun, new THREE.HemisphereLight(0x88b0e8, 0x000000, 1.5));
await forest.fill(camera);

const gi = new RTGI(renderer, scene, camera);
await renderer.setAnimationLoop(() => gi.render());
