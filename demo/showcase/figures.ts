import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import {
  Bone,
  BufferAttribute,
  CapsuleGeometry,
  ConeGeometry,
  CylinderGeometry,
  Group,
  MeshStandardMaterial,
  Skeleton,
  SkinnedMesh,
  Sphere,
  SphereGeometry,
  Vector3,
  type BufferGeometry,
} from 'three/webgpu';
import { painted } from './kit.js';
import { SQUARE_HEIGHT } from './land.js';
import { ramp, seeded } from './noise.js';

/** Each bone's parent and its joint's place at rest. For each side: thigh, shin, upper arm and forearm. */
const JOINTS: [parent: number, x: number, y: number][] = [
  [-1, 0, 0.92],
  ...[-1, 1].flatMap((side, i): [number, number, number][] => [
    [0, 0.1 * side, 0.9],
    [1 + 4 * i, 0.1 * side, 0.48],
    [0, 0.24 * side, 1.42],
    [3 + 4 * i, 0.24 * side, 1.13],
  ]),
];
const COATS = [0xb8382c, 0x2f6b94, 0xd9a032, 0x3f7d4f, 0xe6ddca, 0x7a4a8c];
const SKINS = [0xe0ac8a, 0xa8714e, 0x70482f];
/** Ovals that they walk round: the centre's x and z, and the two radii. */
const WALKS = [
  [-1, 4, 5, 4.2],
  [0, 10.2, 19, 1],
  [0, -4, 7.5, 3],
];
const FIGURES = 12;
/** Metres walked in two steps. */
const STRIDE = 1.45;

/** Binds a shape to `bone` above the joint of the bone `below`, and to that one under it. */
function bound(shape: BufferGeometry, color: number, bone: number, below = bone): BufferGeometry {
  const { position } = shape.attributes;
  const [indices, weights] = [new Uint16Array(4 * position.count), new Float32Array(4 * position.count)];
  for (let i = 0; i < position.count; i++) {
    const share = ramp(0.06, -0.06, position.getY(i) - JOINTS[below][2]);
    indices.set([bone, below], 4 * i);
    weights.set([1 - share, share], 4 * i);
  }
  return painted(shape, color)
    .setAttribute('skinIndex', new BufferAttribute(indices, 4))
    .setAttribute('skinWeight', new BufferAttribute(weights, 4));
}

function body(coat: number, skin: number): BufferGeometry {
  const limbs = [1, 5].flatMap((thigh) => {
    const [legX, armX] = [JOINTS[thigh][1], JOINTS[thigh + 2][1]];
    return [
      bound(new CapsuleGeometry(0.075, 0.76, 2, 8, 8).translate(legX, 0.5, 0), 0x3a3330, thigh, thigh + 1),
      bound(
        new CapsuleGeometry(0.055, 0.14, 2, 6).rotateX(Math.PI / 2).translate(legX, 0.055, 0.05),
        0x241a14,
        thigh + 1,
      ),
      bound(new CapsuleGeometry(0.055, 0.48, 2, 8, 6).translate(armX, 1.16, 0), coat, thigh + 2, thigh + 3),
      bound(new SphereGeometry(0.05, 6, 4).translate(armX, 0.84, 0), skin, thigh + 3),
    ];
  });
  return mergeGeometries([
    bound(new CapsuleGeometry(0.2, 0.3, 4, 12).scale(1, 1, 0.72).translate(0, 1.18, 0), coat, 0),
    bound(new CylinderGeometry(0.19, 0.27, 0.42, 12).scale(1, 1, 0.8).translate(0, 0.86, 0), coat, 0),
    bound(new SphereGeometry(0.115, 12, 8).translate(0, 1.63, 0.01), skin, 0),
    bound(new ConeGeometry(0.21, 0.15, 12).translate(0, 1.76, 0), 0xb99a5c, 0),
    ...limbs,
  ]);
}

function makeFigure(index: number, material: MeshStandardMaterial): SkinnedMesh {
  const figure = new SkinnedMesh(body(COATS[index % COATS.length], SKINS[index % SKINS.length]), material);
  const bones = JOINTS.map(() => new Bone());
  JOINTS.forEach(([parent, x, y], i) => {
    bones[i].position.set(x - (JOINTS[parent]?.[1] ?? 0), y - (JOINTS[parent]?.[2] ?? 0), 0);
    (bones[parent] ?? figure).add(bones[i]);
  });
  figure.updateMatrixWorld();
  figure.bind(new Skeleton(bones));
  return Object.assign(figure, {
    name: `villager ${index + 1}`,
    boundingSphere: new Sphere(new Vector3(0, 0.9, 0), 1.2),
  });
}

function pose({ skeleton: { bones } }: SkinnedMesh, phase: number): void {
  bones[0].position.y = JOINTS[0][2] - 0.02 + 0.02 * Math.cos(2 * phase);
  for (const [thigh, swing] of [
    [1, phase],
    [5, phase + Math.PI],
  ]) {
    bones[thigh].rotation.x = -0.4 * Math.sin(swing) - 0.08;
    bones[thigh + 1].rotation.x = 0.08 + 0.8 * Math.max(0, Math.cos(swing + 0.5)) ** 2;
    bones[thigh + 2].rotation.x = 0.35 * Math.sin(swing);
    bones[thigh + 3].rotation.x = -0.35 + 0.15 * Math.sin(swing);
  }
}

export function makeFigures(): { figures: Group; walk: (seconds: number) => void } {
  const random = seeded(23);
  const material = new MeshStandardMaterial({ vertexColors: true, roughness: 0.9 });
  const walkers = Array.from({ length: FIGURES }, (_, i) => ({
    figure: makeFigure(i, material),
    start: 1.57 * i + random(0, 0.6),
  }));

  function walk(seconds: number): void {
    walkers.forEach(({ figure, start }, i) => {
      const [x, z, radiusX, radiusZ] = WALKS[i % WALKS.length];
      // Two straights joined by half circles, so that the pace is even.
      const straight = 2 * (radiusX - radiusZ);
      const half = straight + Math.PI * radiusZ;
      const walked = 1.15 * seconds + (start * half) / Math.PI;
      const lap = Math.floor(walked / half);
      const [along, side] = [walked - lap * half, lap % 2 === 0 ? 1 : -1];
      const turn = Math.max(0, along - straight) / radiusZ;
      const dx = Math.min(along, straight) - straight / 2 + radiusZ * Math.sin(turn);
      figure.position.set(x + side * dx, SQUARE_HEIGHT, z + side * radiusZ * Math.cos(turn));
      figure.rotation.y = (side * Math.PI) / 2 + turn;
      pose(figure, (2 * Math.PI * walked) / STRIDE);
    });
  }
  return { figures: new Group().add(...walkers.map(({ figure }) => figure)), walk };
}
