// A half-timbered house with a furnished ground floor. Its front, a gable, faces +z, and its floor is at 0.
import { CylinderGeometry, ExtrudeGeometry, IcosahedronGeometry, Shape, type Vector3 } from 'three/webgpu';
import type { Kit } from './kit.js';
import type { Random } from './noise.js';

export type Surface = 'plaster' | 'stone' | 'paving' | 'tiles' | 'boards' | 'plain';

export interface House {
  width: number;
  depth: number;
  storeys: number;
  wall: number;
  roof: number;
  shutters: number;
}

export const TIMBER = 0x4a3222;
export const STONE = 0xa9a39a;
const BOARDS = 0xa87c50;
const BLOSSOMS = [0xd8323c, 0xe86a9a, 0x4f7d2c, 0x3f6d28];
const STOREY = 2.8;
const THICKNESS = 0.24;
const BEAM = 0.16;
const WINDOW = { width: 1, sill: 0.95, top: 2.15 };
const DOOR = { width: 1.2, sill: 0, top: 2.2 };
/** The roof's rise over its run. */
const PITCH = 1.1;

function dressWindow(kit: Kit<Surface>, { shutters }: House, x: number, random: Random): void {
  const { width, sill, top } = WINDOW;
  const [middle, height] = [(sill + top) / 2, top - sill];
  kit.box('plain', 0xe6dfd0, [0.05, height, 0.05], [x, middle, -0.08]);
  kit.box('plain', 0xe6dfd0, [width, 0.05, 0.04], [x, middle + 0.15, -0.08]);
  kit.box('plain', TIMBER, [width + 0.3, 0.08, 0.36], [x, sill - 0.03, -0.06]);
  for (const side of [-1, 1])
    kit.box('boards', shutters, [0.42, height, 0.05], [x + side * (width / 2 + 0.22), middle, 0.07]);
  if (random() < 0.5) return;
  kit.box('boards', BOARDS, [width, 0.18, 0.2], [x, sill - 0.16, 0.2]);
  for (let i = 0; i < 6; i++) {
    kit.add('plain', BLOSSOMS[Math.floor(random(0, 4))], new IcosahedronGeometry(random(0.1, 0.16)), [
      x + 0.17 * (i - 2.5),
      sill,
      0.22,
    ]);
  }
}

/** One storey of a wall along x, with its outer face at z = 0. */
function wall(
  kit: Kit<Surface>,
  house: House,
  length: number,
  kind: 'door' | 'ground' | 'upper',
  random: Random,
): void {
  const bays = Math.max(1, Math.floor(length / 2.1));
  const bay = length / bays;
  const panel = (x: number, width: number, bottom: number, top: number): void =>
    kit.box('plaster', house.wall, [width, top - bottom, THICKNESS], [x, (bottom + top) / 2, -THICKNESS / 2]);
  for (let i = 0; i < bays; i++) {
    const x = (i + 0.5) * bay - length / 2;
    const opening = kind === 'door' && i === bays >> 1 ? DOOR : WINDOW;
    for (const side of [-1, 1]) panel(x + (side * (bay + opening.width)) / 4, (bay - opening.width) / 2, 0, STOREY);
    if (opening.sill > 0) panel(x, opening.width, 0, opening.sill);
    panel(x, opening.width, opening.top, STOREY);
    kit.box('plain', TIMBER, [opening.width + 0.3, 0.12, 0.06], [x, opening.top + 0.06, 0.01]);
    if (opening === WINDOW) dressWindow(kit, house, x, random);
    else
      kit.box('boards', house.shutters, [0.06, DOOR.top, DOOR.width], [x - DOOR.width / 2 + 0.04, DOOR.top / 2, -0.8]);
    if (kind !== 'upper') continue;
    if (i > 0) kit.box('plain', TIMBER, [BEAM, STOREY, 0.05], [x - bay / 2, STOREY / 2, 0.01]);
    const slant = Math.atan2(WINDOW.sill - 0.1, bay);
    for (const side of [-1, 1])
      kit.box('plain', TIMBER, [bay, 0.11, 0.03 + side * 0.005], [x, WINDOW.sill / 2, 0.01], [0, 0, side * slant]);
  }
  kit.box('plain', TIMBER, [length + 0.2, 0.22, 0.16], [0, STOREY - 0.05, 0.02]);
}

function roof(kit: Kit<Surface>, house: House): void {
  const { width, depth, storeys } = house;
  const [eaves, rise, slant] = [storeys * STOREY, (PITCH * width) / 2, Math.atan(PITCH)];
  const run = (width / 2 + 0.65) / Math.cos(slant);
  const middle = [(run / 2) * Math.cos(slant), eaves + rise + 0.1 - (run / 2) * Math.sin(slant)];
  for (const side of [-1, 1]) {
    kit.within([0, 0, 0], (side * Math.PI) / 2, () => {
      kit.box('tiles', house.roof, [depth + 1.1, 0.16, run], [0, middle[1], middle[0]], [slant, 0, 0]);
      for (const end of [-1, 1])
        kit.box(
          'plain',
          TIMBER,
          [0.1, 0.3, run],
          [end * (depth / 2 + 0.56), middle[1] - 0.05, middle[0]],
          [slant, 0, 0],
        );
    });
    kit.within([0, eaves, (side * depth) / 2], side > 0 ? 0 : Math.PI, () => {
      const gable = new Shape()
        .moveTo(-width / 2, 0)
        .lineTo(width / 2, 0)
        .lineTo(0, rise);
      kit.add('plaster', house.wall, new ExtrudeGeometry(gable, { depth: THICKNESS, bevelEnabled: false }), [
        0,
        0,
        -THICKNESS,
      ]);
      kit.box('plain', TIMBER, [BEAM, rise, 0.06], [0, rise / 2, 0.01]);
      kit.box('plain', TIMBER, [width / 2, BEAM, 0.05], [0, rise / 2, 0.01]);
      for (const x of [-1, 1]) kit.box('plain', TIMBER, [BEAM, rise / 2, 0.04], [(x * width) / 4.4, rise / 4, 0.01]);
    });
  }
  kit.box('plain', house.roof, [0.3, 0.2, depth + 1.14], [0, eaves + rise + 0.16, 0]);
  kit.box('stone', STONE, [0.8, eaves + rise - 0.7, 0.8], [0.9, (eaves + rise + 2.5) / 2, 0.7 - depth / 2]);
}

function furnish(kit: Kit<Surface>, { width, depth, shutters }: House): void {
  const [left, back] = [THICKNESS - width / 2, THICKNESS - depth / 2];
  kit.box('plain', 0x9c2f28, [2.4, 0.02, 3], [0.6, 0.04, 0.2]);
  for (const [x, height, across] of [
    [1.4, 0.76, 0.9],
    [0.65, 0.45, 0.3],
    [2.15, 0.45, 0.3],
  ]) {
    kit.box('boards', BOARDS, [across, 0.06, 1.9], [left + x, height, 0.6]);
    for (const end of [-1, 1])
      kit.box('plain', TIMBER, [0.7 * across, height, 0.08], [left + x, height / 2, 0.6 + 0.75 * end]);
  }
  kit.add('plain', 0x3b6ea5, new CylinderGeometry(0.06, 0.1, 0.26, 10), [left + 1.4, 0.92, 0.4]);
  kit.box('boards', BOARDS, [1.1, 0.4, 2.1], [left + 0.6, 0.2, back + 1.1]);
  kit.box('plain', shutters, [1.04, 0.16, 1.5], [left + 0.6, 0.48, back + 1.36]);
  kit.box('plain', 0xeee8dc, [0.8, 0.14, 0.45], [left + 0.6, 0.47, back + 0.35]);
  kit.box('boards', shutters, [0.5, 1.9, 1], [-left - 0.26, 0.95, back + 0.6]);
  for (const side of [-1, 1]) kit.box('stone', STONE, [0.25, 1.1, 0.8], [0.9 + 0.55 * side, 0.55, back + 0.4]);
  kit.box('stone', STONE, [1.5, 0.5, 0.95], [0.9, 1.35, back + 0.47]);
  for (let z = back + 1.5; z < depth / 2; z += 1.4)
    kit.box('plain', TIMBER, [width - 0.3, 0.18, 0.14], [0, STOREY - 0.2, z]);
}

/** Returns where its lamp hangs, its door's lantern, and the top of its chimney. */
export function buildHouse(
  kit: Kit<Surface>,
  house: House,
  random: Random,
): Record<'lamp' | 'door' | 'chimney', Vector3> {
  const { width, depth, storeys } = house;
  kit.box('stone', STONE, [width + 0.2, 4, depth + 0.2], [0, -2, 0]);
  for (let storey = 0; storey < storeys; storey++) {
    const y = storey * STOREY;
    // The ground floor's room is as high as the house but for a gallery, so that its lamp lights every window.
    const floorDepth = storey === 0 ? depth - 0.3 : depth / 3;
    kit.box('boards', BOARDS, [width - 0.3, 0.06, floorDepth], [0, y, (floorDepth - depth + 0.3) / 2]);
    for (let side = 0; side < 4; side++) {
      const [length, reach] = side % 2 ? [depth - 2 * THICKNESS, width / 2] : [width, depth / 2];
      const turn = (side * Math.PI) / 2;
      const kind = storey > 0 ? 'upper' : side === 0 ? 'door' : 'ground';
      kit.within([reach * Math.sin(turn), y, reach * Math.cos(turn)], turn, () =>
        wall(kit, house, length, kind, random),
      );
    }
  }
  const height = storeys * STOREY;
  for (const x of [-1, 1])
    for (const z of [-1, 1])
      kit.box('plain', TIMBER, [0.26, height, 0.26], [x * (width / 2 - 0.1), height / 2, z * (depth / 2 - 0.1)]);
  kit.box('stone', STONE, [width * 0.6, 4, 1], [0, -2.14, depth / 2 + 0.55]);
  roof(kit, house);
  furnish(kit, house);
  return {
    lamp: kit.place(0, 2.15, 0.7),
    door: kit.place(width / 2 - 0.1, 2.35, depth / 2 + 0.55),
    chimney: kit.place(0.9, height + (PITCH * width) / 2 + 0.9, 0.7 - depth / 2),
  };
}
