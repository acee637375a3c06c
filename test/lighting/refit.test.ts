// BVHs that are refitted on the GPU, against three's raycaster, which tries every posed triangle.
import * as THREE from 'three/webgpu';
import { expect, test } from 'vitest';
import { randomPoint, randomRotation, seededRandom } from '../support/bvh/geometry.js';
import { meanColor } from '../support/measures.js';
import { cameraAt, matte, placed, sceneOf } from '../support/scenes.js';
import { openStudio } from '../support/studio.js';

const { light } = await openStudio(8);
const RAYS_PER_POSE = 300;

/** A knot whose upper half follows a second bone, with a morph target that stretches it far out of its first bounds. */
function figure(segments) {
  const geometry = new THREE.TorusKnotGeometry(0.7, 0.25, segments, 6);
  const { position, normal } = geometry.attributes;
  const shares = Array.from({ length: position.count }, (_, i) => THREE.MathUtils.smoothstep(position.getY(i), -1, 1));
  const [indices, weights] = [shares.flatMap(() => [0, 1, 0, 0]), shares.flatMap((share) => [1 - share, share, 0, 0])];
  geometry.setAttribute('skinIndex', new THREE.Uint16BufferAttribute(indices, 4));
  geometry.setAttribute('skinWeight', new THREE.Float32BufferAttribute(weights, 4));
  geometry.morphAttributes = { position: [geometry.clone().scale(3, 0.5, 2).attributes.position], normal: [normal] };
  const mesh = new THREE.SkinnedMesh(geometry, matte(0.5, { side: THREE.DoubleSide }));
  const bones = [new THREE.Bone(), new THREE.Bone()];
  mesh.add(bones[0].add(bones[1])).bind(new THREE.Skeleton(bones));
  return mesh;
}

function pose(mesh, random) {
  const [, bone] = mesh.skeleton.bones;
  bone.quaternion.copy(randomRotation(random));
  bone.position.copy(randomPoint(random, 2));
  mesh.morphTargetInfluences[0] = random();
  mesh.position.copy(randomPoint(random, 1));
}

/** From all round, toward a place near a posed vertex. */
function rayAt(mesh, random) {
  const vertex = Math.floor(random() * mesh.geometry.attributes.position.count);
  const target = mesh.localToWorld(mesh.getVertexPosition(vertex, new THREE.Vector3())).add(randomPoint(random, 0.4));
  const origin = randomPoint(random, 5);
  return { origin, direction: target.sub(origin).normalize() };
}

test.each([1, 2])('one frame after each random pose with seed %d, hits agree with brute force', async (seed) => {
  const random = seededRandom(seed);
  const meshes = [figure(12), figure(64)];
  const shot = await light(sceneOf(...meshes), cameraAt([0, 0, 8]), { probeDensity: 1, probeBudget: 16 });
  await shot.frames(2);
  for (let round = 0; round < 4; round++) {
    for (const mesh of meshes) pose(mesh, random);
    await shot.frames(1);
    for (const mesh of meshes) mesh.boundingSphere = new THREE.Sphere(new THREE.Vector3(), 100);
    const rays = Array.from({ length: RAYS_PER_POSE }, (_, i) => rayAt(meshes[i % 2], random));
    const truth = rays.map(
      ({ origin, direction }) => new THREE.Raycaster(origin, direction).intersectObjects(meshes)[0],
    );
    const found = await shot.gi.castRays(rays);

    expect(truth.filter(Boolean).length).toBeGreaterThan(RAYS_PER_POSE / 2);
    expect(found.map(({ hit }) => hit?.distance)).toEqual(truth.map((hit) => hit && expect.closeTo(hit.distance, 2)));
  }
});

/** A sheet of loose triangles, and a morph target that shuffles them: a refitted BVH is then as bad as one can be. */
function shuffledSheet(random, x) {
  const geometry = new THREE.PlaneGeometry(2, 4, 12, 12).toNonIndexed();
  const target = geometry.attributes.position.clone();
  const order = Array.from({ length: target.count / 3 }, (_, i) => [random(), i]).sort(([a], [b]) => a - b);
  order.forEach(([, from], to) =>
    target.set(geometry.attributes.position.array.subarray(9 * from, 9 * from + 9), 9 * to),
  );
  geometry.morphAttributes = { position: [target] };
  return placed(new THREE.Mesh(geometry, matte(0.5, { side: THREE.DoubleSide })), [x, 0, 0]);
}

test('BVHs that refits have degraded are rebuilt, one after another, and are then as quick as new', async () => {
  const sheets = [-1, 1].map((x) => shuffledSheet(seededRandom(3), x));
  const shot = await light(sceneOf(...sheets), cameraAt([0, 0, 3]), { probeDensity: 1, probeBudget: 16 });
  /** For each sheet: the red of the steps' heat map, which is nil for a short walk. */
  async function heat() {
    const image = await shot.view('steps');
    return [0, 0.5].map((left) => meanColor(image, [left, 0, left + 0.5, 1])[0]);
  }
  const fresh = await heat();
  for (const sheet of sheets) sheet.morphTargetInfluences[0] = 1;
  const degraded = await heat();
  expect(Math.min(...degraded)).toBeGreaterThan(Math.max(...fresh) + 0.5);

  const degradedCounts = [2];
  // BVHs are built on other threads, so it may take many frames.
  for (let frame = 0; frame < 2000 && degradedCounts.at(-1) > 0; frame++) {
    const count = (await heat()).filter((red) => red > Math.max(...fresh) + 0.1).length;
    if (count !== degradedCounts.at(-1)) degradedCounts.push(count);
  }
  expect(degradedCounts).toEqual([2, 1, 0]);
});
