// A hall in metres, lit by the sun through a row of arches and by one lamp. All else is bounce light.
import {
  BoxGeometry,
  CylinderGeometry,
  ExtrudeGeometry,
  LatheGeometry,
  Mesh,
  MeshPhysicalMaterial,
  MeshStandardMaterial,
  Path,
  Shape,
  SphereGeometry,
  SplineCurve,
  TorusGeometry,
  Vector2,
  type BufferGeometry,
  type Vector3Tuple,
  type WebGPURenderer,
} from 'three/webgpu';
import { readEnvironment, stageFor, type OpenOptions } from '../src/node/view.js';
import type { Stage } from '../src/view/stage.js';
import type { ViewSettings } from '../src/view/view-file.js';

const SETTINGS: ViewSettings = {
  camera: { position: [1.7, 1.3, 4], target: [-0.2, 1.3, -3], fov: 43 },
  sun: { toward: [-1, 0.43, 0.3], color: [1, 0.9, 0.76], intensity: 10 },
  sky: { color: [0.75, 1.15, 1.9] },
};

const HALL = { left: -3.2, right: 3.4, back: -4, front: 5.4, height: 3.9, wall: 0.3 };
const ARCHES = { centres: [-2.3, 0.1, 2.5], radius: 0.8, springHeight: 2.4 };

function matte(color: number): MeshStandardMaterial {
  return new MeshStandardMaterial({ color, roughness: 0.9 });
}

function placed(geometry: BufferGeometry, material: MeshStandardMaterial, position: Vector3Tuple): Mesh {
  const mesh = new Mesh(geometry, material);
  mesh.position.set(...position);
  return mesh;
}

function block(material: MeshStandardMaterial, [x0, y0, z0]: Vector3Tuple, [x1, y1, z1]: Vector3Tuple): Mesh {
  return placed(new BoxGeometry(x1 - x0, y1 - y0, z1 - z0), material, [(x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2]);
}

function arch(centre: number, radius: number, springHeight: number): Path {
  return new Path()
    .moveTo(centre - radius, -0.05)
    .lineTo(centre + radius, -0.05)
    .absarc(centre, springHeight, radius, 0, Math.PI, false);
}

/** A wall from `start` to `end` along X, with its thickness along +Z. */
function piercedWall(start: number, end: number, openings: Path[]): BufferGeometry {
  const outline = new Shape().moveTo(start, -0.1).lineTo(end, -0.1).lineTo(end, HALL.height).lineTo(start, HALL.height);
  outline.holes.push(...openings);
  return new ExtrudeGeometry(outline, { depth: HALL.wall, bevelEnabled: false, curveSegments: 10 });
}

function hall(): Mesh[] {
  const { left, right, back, front, height, wall } = HALL;
  const plaster = matte(0xe9e3d8);
  const polishedStone = new MeshStandardMaterial({ color: 0x9c968e, roughness: 0.14 });
  const arches = ARCHES.centres.map((centre) => arch(centre, ARCHES.radius, ARCHES.springHeight));
  const alcove = back - 1.3;
  return [
    block(polishedStone, [left - wall, -0.2, alcove - wall], [right + wall, 0, front + wall]),
    block(plaster, [left - wall, height, alcove - wall], [right + wall, height + wall, front + wall]),
    block(plaster, [left - wall, 0, front], [right + wall, height, front + wall]),
    block(matte(0x5fb0b5), [right, 0, alcove], [right + wall, height, front]),
    placed(piercedWall(alcove, front, arches).rotateY(-Math.PI / 2), plaster, [left, 0, 0]),
    placed(piercedWall(left, right, [arch(1.5, 0.95, 2)]), matte(0xe08468), [0, 0, back - wall]),
    block(matte(0xedc27a), [left - wall, 0, alcove - wall], [right + wall, height, alcove]),
    // A terrace with a parapet, seen through the arches.
    block(matte(0x7d7a55), [left - 6, -0.2, -16], [left - wall, -0.02, front]),
    block(plaster, [left - 6.3, -0.2, -16], [left - 6, 0.9, front]),
    block(plaster, [left - 6, -0.2, -16], [left - wall, 0.9, -15.7]),
  ];
}

function vase(height: number): BufferGeometry {
  const radii = [0.13, 0.24, 0.27, 0.19, 0.08, 0.1];
  const profile = new SplineCurve(radii.map((radius, i) => new Vector2(radius, i / (radii.length - 1))));
  return new LatheGeometry([...profile.getPoints(14), new Vector2(0, 0.9)], 20).scale(height, height, height);
}

function furnishings(): Mesh[] {
  const chrome = new MeshStandardMaterial({ color: 0xf2f2f2, metalness: 1, roughness: 0.02 });
  const brass = new MeshStandardMaterial({ color: 0xf2c572, metalness: 1, roughness: 0.25 });
  const glaze = new MeshStandardMaterial({ color: 0x1d4e9e, roughness: 0.2 });
  const glow = new MeshStandardMaterial({ color: 0x000000, emissive: 0xffc98a, emissiveIntensity: 14 });
  const crystal = new MeshPhysicalMaterial({ transmission: 1, roughness: 0, thickness: 0.8 });
  const bottleGlass = Object.assign(crystal.clone(), { thickness: 0.4, attenuationDistance: 0.5 });
  bottleGlass.attenuationColor.set(0x58c890);
  const chalk = matte(0xefece6);
  const lampZ = HALL.back - 0.7;
  return [
    placed(new SphereGeometry(0.62, 48, 24), chrome, [0.1, 0.62, -1.2]),
    block(chalk, [-2.7, 0, -3.2], [-1.3, 0.45, -2.4]),
    placed(new TorusGeometry(0.48, 0.11, 12, 40).rotateY(0.35), brass, [-2, 1.04, -2.8]),
    placed(new CylinderGeometry(0.36, 0.36, 0.55, 32), chalk, [2.3, 0.275, -1.2]),
    placed(vase(0.85), glaze, [2.3, 0.55, -1.2]),
    placed(new SphereGeometry(0.24, 24, 12), matte(0xe8b321), [1.05, 0.24, -0.2]),
    placed(new SphereGeometry(0.4, 48, 24), crystal, [-0.85, 0.4, 0.1]),
    placed(new BoxGeometry(0.36, 0.8, 0.36).rotateY(0.7), bottleGlass, [1.55, 0.402, -0.6]),
    placed(new SphereGeometry(0.26, 20, 10), glow, [1.4, 1.9, lampZ]),
    placed(new CylinderGeometry(0.012, 0.012, 1.76, 6), brass, [1.4, 3.02, lampZ]),
  ];
}

export async function builtInView(renderer: WebGPURenderer, options: OpenOptions = {}): Promise<Stage> {
  const environment = await readEnvironment(options.env, options);
  return stageFor(renderer, [...hall(), ...furnishings()], { ...SETTINGS, ...options.overrides }, environment);
}
