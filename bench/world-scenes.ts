// Generated scenes for the open-world benchmark.
import * as THREE from 'three/webgpu';
import { Sectors, type Scatter } from '../src/index.js';

export const WORLD_SIDE = 4000;
const MATERIALS = 200;

type Random = () => number;

export function randomFrom(seed: number): Random {
  const draw = (index?: number): number => THREE.MathUtils.seededRandom(index);
  let state = Math.floor(draw(seed) * 2 ** 31);
  return () => draw((state = (state + 0x6d2b79f5) | 0));
}

/** Small meshes, each with triangles of its own. */
export function makeSpecies(count: number): THREE.Mesh[] {
  const random = randomFrom(1);
  const materials = Array.from(
    { length: MATERIALS },
    () => new THREE.MeshStandardMaterial({ color: random() * 0xffffff }),
  );
  return Array.from({ length: count }, (_, i) => {
    const [radius, height] = [0.5 + 2 * random(), 2 + 10 * random()];
    const geometry = i % 2 ? new THREE.ConeGeometry(radius, height, 16, 3) : new THREE.IcosahedronGeometry(radius, 1);
    return new THREE.Mesh(geometry, materials[i % MATERIALS]);
  });
}

/** `count` matrices, upright and turned, over a square from the origin. */
export function scatterMatrices(random: Random, count: number, side: number): Float32Array {
  const matrices = new Float32Array(16 * count);
  const matrix = new THREE.Matrix4();
  for (let i = 0; i < count; i++) {
    matrix.makeRotationY(2 * Math.PI * random()).setPosition(side * random(), 2 * random(), side * random());
    matrix.toArray(matrices, 16 * i);
  }
  return matrices;
}

export function instancedCountry(species: readonly THREE.Mesh[], count: number, side = WORLD_SIDE): THREE.Group {
  const random = randomFrom(2);
  const group = new THREE.Group();
  for (const { geometry, material } of species) {
    const mesh = new THREE.InstancedMesh(geometry, material, count / species.length);
    mesh.instanceMatrix.array.set(scatterMatrices(random, mesh.count, side));
    group.add(mesh);
  }
  return group;
}

/** Every instance is a mesh of its own. */
export function staticCountry(species: readonly THREE.Mesh[], count: number): THREE.Group {
  const matrices = scatterMatrices(randomFrom(2), count, WORLD_SIDE);
  const group = new THREE.Group();
  group.userData.rtgi = { static: true };
  for (let i = 0; i < count; i++) {
    const { geometry, material } = species[i % species.length];
    const mesh = new THREE.Mesh(geometry, material);
    mesh.matrixAutoUpdate = false;
    mesh.matrix.fromArray(matrices, 16 * i);
    group.add(mesh);
  }
  return group;
}

/** About `count` instances are loaded at any time, in some fifty sectors with forty kinds of mesh each. */
export function streamedCountry(species: readonly THREE.Mesh[], count: number): Sectors {
  const [size, kinds] = [WORLD_SIDE / 8, 40];
  const load = async (x: number, z: number): Promise<Scatter[]> => {
    // As from a file or a worker, and so outside the frame.
    await Promise.resolve();
    const random = randomFrom(7919 * x + z);
    return Array.from({ length: kinds }, () => ({
      mesh: species[Math.floor(random() * species.length)],
      matrices: scatterMatrices(random, count / 50 / kinds, size),
    }));
  };
  return new Sectors({ size, radius: 3.2 * size, load });
}

export interface Animated {
  object: THREE.Object3D;
  animate(frame: number): void;
}

/** Meshes that drive in wide circles. */
export function traffic(species: readonly THREE.Mesh[], count: number): Animated {
  const random = randomFrom(3);
  const object = new THREE.Group();
  const routes = Array.from({ length: count }, (_, i) => {
    const mesh = species[i % species.length].clone();
    object.add(mesh);
    return { mesh, x: WORLD_SIDE * random(), z: WORLD_SIDE * random(), radius: 20 + 200 * random() };
  });
  function animate(frame: number): void {
    for (const { mesh, x, z, radius } of routes) {
      mesh.rotation.y = x + (0.25 * frame) / radius;
      mesh.position.set(x + radius * Math.sin(mesh.rotation.y), 1, z + radius * Math.cos(mesh.rotation.y));
    }
  }
  return { object, animate };
}

/** Skinned columns of 5,000 triangles and 24 bones, which bend and twist. */
export function crowd(count: number): Animated {
  const [boneCount, height] = [24, 2];
  const geometry = new THREE.CylinderGeometry(0.2, 0.3, height, 25, 100, true).translate(0, height / 2, 0);
  const places = Array.from({ length: geometry.attributes.position.count }, (_, i) =>
    Math.min(boneCount - 1.001, Math.max(0, (geometry.attributes.position.getY(i) / height) * (boneCount - 1))),
  );
  const joints = places.flatMap((place) => [Math.floor(place), Math.floor(place) + 1, 0, 0]);
  geometry.setAttribute('skinIndex', new THREE.Uint16BufferAttribute(joints, 4));
  geometry.setAttribute(
    'skinWeight',
    new THREE.Float32BufferAttribute(
      places.flatMap((p) => [1 - (p % 1), p % 1, 0, 0]),
      4,
    ),
  );
  const material = new THREE.MeshStandardMaterial();
  const object = new THREE.Group();
  const allBones = Array.from({ length: count }, (_, i) => {
    const mesh = new THREE.SkinnedMesh(geometry, material);
    const bones = Array.from({ length: boneCount }, (__, k) =>
      new THREE.Bone().translateY(k && height / (boneCount - 1)),
    );
    bones.forEach((bone, k) => (bones[k - 1] ?? mesh).add(bone));
    mesh.bind(new THREE.Skeleton(bones));
    mesh.position.set(i % 8, 0, Math.floor(i / 8));
    object.add(mesh);
    return bones;
  }).flat();
  const animate = (frame: number): void =>
    allBones.forEach((bone, i) => bone.rotation.set(0.15 * Math.sin(frame / 9 + i / 7), 0.1 * Math.sin(frame / 13), 0));
  return { object, animate };
}
