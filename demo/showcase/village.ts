import {
  ConeGeometry,
  CylinderGeometry,
  DoubleSide,
  Group,
  IcosahedronGeometry,
  Mesh,
  MeshStandardMaterial,
  SphereGeometry,
} from 'three/webgpu';
import type { Vector3 } from 'three/webgpu';
import { buildHouse, STONE, TIMBER, type Surface } from './house.js';
import { Kit } from './kit.js';
import { landHeight, QUAY_Z, SQUARE_HEIGHT } from './land.js';
import { seeded } from './noise.js';
import { courses, stucco } from './textures.js';

export interface Village {
  group: Group;
  /** Where lamps hang in rooms, lanterns hang outside, fires burn and smoke leaves. */
  lamps: Vector3[];
  lanterns: Vector3[];
  fires: Vector3[];
  chimneys: Vector3[];
}

/** x, z, the way that the front faces in radians from +z, width, depth and storeys. */
const PLOTS = [
  [-31, 2, 0.3, 6.6, 9, 1],
  [-21.5, -1, 0.22, 7, 9, 2],
  [-14, -11, 0.45, 6.6, 9, 2],
  [-4.5, -17, 0.08, 8.6, 10, 3],
  [5.5, -16, -0.1, 6.6, 9, 2],
  [15, -9, -0.55, 7.4, 9, 2],
  [22.5, 1.5, -0.4, 6.6, 8.6, 2],
  [33, 3, -0.15, 6.6, 9, 1],
  [-28, -24, 0.5, 7, 9, 2],
  [-17, -35, 0.2, 6.6, 9, 2],
  [1, -41, 1.5, 7, 11, 2],
  [29, -22, -0.4, 7, 9, 2],
  [-43, -12, 1.1, 6.6, 10, 1],
  [44, -12, -1.2, 6.6, 10, 2],
];
const WALLS = [0xf1e6cf, 0xeab86a, 0xf3ede2, 0xdd8f6b, 0xb9cfd4, 0xf0d9a0, 0xe9dcc8];
const ROOFS = [0xb4532f, 0x9a4630, 0x66626a, 0xc0683a];
const SHUTTERS = [0x3d7058, 0x39648c, 0x9c3a2c];
const IRON = 0x1e1c1b;

function surfaces(): Record<Surface, MeshStandardMaterial> {
  const material = (roughness: number, more = {}): MeshStandardMaterial =>
    new MeshStandardMaterial({ vertexColors: true, roughness, ...more });
  return {
    plaster: material(0.95, stucco()),
    stone: material(0.9, courses(5, 10, 3, 0.09)),
    paving: material(0.7, courses(10, 14, 3.6, 0.14)),
    tiles: material(0.75, courses(12, 10, 3.2, 0.07, 1)),
    boards: material(0.7, courses(1, 12, 2.4, 0.05)),
    plain: material(0.85, { side: DoubleSide }),
  };
}

function buildTower(kit: Kit<Surface>): void {
  kit.box('plaster', WALLS[2], [4.6, 19, 4.6], [0, 6.5, 0]);
  for (const y of [8, 16, 19.3]) kit.box('stone', STONE, [5, 0.35, 5], [0, y, 0]);
  for (const x of [-1, 1])
    for (const z of [-1, 1]) kit.box('plaster', WALLS[2], [1.3, 3.2, 1.3], [1.65 * x, 17.6, 1.65 * z]);
  kit.add('plain', 0x9a7430, new CylinderGeometry(0.35, 0.75, 1.2, 12), [0, 18, 0]);
  kit.add('tiles', 0x4f7f74, new ConeGeometry(3.9, 10, 4).rotateY(Math.PI / 4).toNonIndexed(), [0, 24.4, 0]);
  kit.add('plain', 0x27384f, new CylinderGeometry(1.1, 1.1, 0.1, 24), [0, 13.4, 2.32], [Math.PI / 2, 0, 0]);
  for (const [length, turn] of [
    [0.95, 0],
    [0.65, -2.1],
  ]) {
    kit.box(
      'plain',
      0xe3b850,
      [0.1, length, 0.04],
      [(-length / 2) * Math.sin(turn), 13.4 + (length / 2) * Math.cos(turn), 2.4],
      [0, 0, turn],
    );
  }
}

function buildStall(kit: Kit<Surface>, stripe: number, wares: number): void {
  kit.box('boards', 0xa87c50, [2.8, 0.85, 1], [0, 0.43, 0.3]);
  for (const x of [-1, 1])
    for (const z of [-1, 1])
      kit.box('plain', TIMBER, [0.08, 2.5 - 0.2 * z, 0.08], [1.45 * x, 1.25 - 0.1 * z, 0.85 * z]);
  for (let i = 0; i < 8; i++)
    kit.box('plain', i % 2 ? stripe : 0xf2ecdf, [0.4, 0.03, 2.3], [0.4 * (i - 3.5), 2.52, 0.1], [0.23, 0, 0]);
  for (let i = 0; i < 20; i++)
    kit.add('plain', wares, new IcosahedronGeometry(0.13), [0.25 * ((i % 10) - 4.5), 0.95, i < 10 ? 0.2 : 0.5]);
}

function buildBoat(kit: Kit<Surface>, color: number): void {
  const hull = new SphereGeometry(1, 16, 5, 0, 2 * Math.PI, Math.PI / 2, Math.PI / 2).scale(0.8, 0.75, 2.3);
  kit.add('plain', color, hull, [0, 0.45, 0]);
  kit.add('boards', 0xa87c50, new CylinderGeometry(1, 1, 0.04, 16).scale(0.68, 1, 1.98), [0, 0.1, 0]);
  for (const z of [-0.9, 0.5]) kit.box('boards', 0xc9a070, [1.4, 0.05, 0.3], [0, 0.36, z]);
}

function buildJetty(kit: Kit<Surface>): void {
  kit.box('boards', 0xa88b68, [2.2, 0.1, 15], [0, -0.2, 7.5]);
  for (let z = 2; z < 16; z += 3.2) {
    for (const x of [-1.1, 1.1]) kit.add('plain', TIMBER, new CylinderGeometry(0.11, 0.12, 5, 8), [x, -2, z]);
  }
  kit.within([-2.5, -SQUARE_HEIGHT, 10], 0.12, () => buildBoat(kit, 0xb23a2a));
  kit.within([2.6, -SQUARE_HEIGHT, 6], -0.1, () => buildBoat(kit, 0x2f6b94));
}

/** Returns where its fire burns. */
function buildFirePit(kit: Kit<Surface>): Vector3 {
  for (let i = 0; i < 12; i++)
    kit.add(
      'plain',
      0x77726c,
      new IcosahedronGeometry(0.24),
      [0.85 * Math.cos(i / 1.91), 0.12, 0.85 * Math.sin(i / 1.91)],
      [i, i, 0],
    );
  for (let i = 0; i < 6; i++) {
    kit.within([0, 0, 0], i * 1.05, () =>
      kit.add('plain', 0x241a14, new CylinderGeometry(0.06, 0.08, 0.9, 6), [0.28, 0.28, 0], [0, 0, 0.75]),
    );
  }
  return kit.place(0, 0.3, 0);
}

/** Returns where its lantern hangs. */
function buildLampPost(kit: Kit<Surface>): Vector3 {
  kit.add('plain', IRON, new CylinderGeometry(0.04, 0.07, 3.3, 6), [0, 1.65, 0]);
  kit.box('plain', IRON, [0.7, 0.04, 0.04], [0.3, 3.2, 0]);
  return kit.place(0.55, 2.85, 0);
}

function buildSquare(kit: Kit<Surface>, village: Village): void {
  kit.box('paving', 0xb5a997, [84, 1, QUAY_Z + 22], [0, -0.5, (QUAY_Z - 22) / 2]);
  kit.box('stone', STONE, [85, 5, 0.9], [0, -2.42, QUAY_Z]);
  kit.within([7, 0, QUAY_Z + 0.3], 0, () => buildJetty(kit));
  kit.within([-10.5, 0, 1.5], 0.5, () => buildStall(kit, 0xc23a2e, 0xe08a1e));
  kit.within([10.5, 0, 0.5], -0.5, () => buildStall(kit, 0x2f6b94, 0x8db33a));
  for (const [x, z] of [
    [-1, 4],
    [-24, 9.5],
  ])
    kit.within([x, 0, z], 0, () => village.fires.push(buildFirePit(kit)));
  for (const x of [-32, -16, -6, 4.5, 17, 30])
    kit.within([x, 0, QUAY_Z - 0.9], 0, () => village.lanterns.push(buildLampPost(kit)));
  kit.within([8, -0.2, QUAY_Z + 14.6], Math.PI, () => village.lanterns.push(buildLampPost(kit)));
  for (const [x, z] of [
    [11, 12.2],
    [11.8, 12.6],
    [11.5, 11.5],
    [-13, 3.2],
    [-17.5, 5.4],
    [18, 5.5],
  ]) {
    kit.add('boards', 0x8a6038, new CylinderGeometry(0.36, 0.36, 0.9, 12), [x, 0.45, z]);
    for (const y of [0.2, 0.7]) kit.add('plain', IRON, new CylinderGeometry(0.37, 0.37, 0.05, 12, 1, true), [x, y, z]);
  }
}

export function makeVillage(): Village {
  const kit = new Kit<Surface>();
  const random = seeded(3);
  const village: Village = { group: new Group(), lamps: [], lanterns: [], fires: [], chimneys: [] };
  kit.within([0, SQUARE_HEIGHT, 0], 0, () => buildSquare(kit, village));
  kit.within([15, landHeight(15, -31), -31], -0.2, () => buildTower(kit));
  PLOTS.forEach(([x, z, turn, width, depth, storeys], i) => {
    const colors = {
      wall: WALLS[i % WALLS.length],
      roof: ROOFS[i % ROOFS.length],
      shutters: SHUTTERS[i % SHUTTERS.length],
    };
    const floor = Math.max(SQUARE_HEIGHT, landHeight(x, z - depth / 2 - 1)) + 0.3;
    kit.within([x, floor, z], turn, () => {
      const { lamp, door, chimney } = buildHouse(kit, { width, depth, storeys, ...colors }, random);
      village.lamps.push(lamp);
      if (i % 3 === 0) village.chimneys.push(chimney);
      if (i < 2 || i > 5) return;
      kit.box('plain', IRON, [0.04, 0.04, 0.7], [width / 2 - 0.1, 2.7, depth / 2 + 0.3]);
      village.lanterns.push(door);
    });
  });
  const materials = surfaces();
  for (const [name, geometry] of kit.finish())
    village.group.add(Object.assign(new Mesh(geometry, materials[name]), { name }));
  return village;
}
