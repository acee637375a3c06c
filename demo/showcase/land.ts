// A lake in a ring of hills and mountains, in metres. The water is at 0, and the village on the north (-z) shore.
import { Color, Mesh, MeshStandardMaterial, PlaneGeometry, Vector2 } from 'three/webgpu';
import { Terrain } from '../../src/index.js';
import { fractal, noise, ramp, ridged } from './noise.js';
import { colorTexture, reliefTexture } from './textures.js';

export const LAND_SIZE = 4096;
/** The height of the village's square, and where its quay meets the water. */
export const SQUARE_HEIGHT = 1.1;
export const QUAY_Z = 14;
const LAKE = { x: -20, z: 250, radiusX: 420, radiusZ: 238 };
const TREE_LINE = 280;

/** Several times faster than `Math.hypot`. */
const lengthOf = (x: number, z: number): number => Math.sqrt(x * x + z * z);

/** How far a point is from the village, whose houses stand within 1. */
export const villageDistance = (x: number, z: number): number => lengthOf(x / 66, (z + 16) / 52);

export function landHeight(x: number, z: number): number {
  const away = lengthOf(x, z - 120);
  const warp = 130 * noise(x / 700, z / 700);
  // The range is low in the south and the west, which lets the sun in.
  const northward = ramp(-0.6, 0.9, (0.35 * x - (z - 120)) / (away + 1));
  const mountains =
    (150 + 520 * northward) * ramp(450, 2000, away) * ridged((x + warp) / 1350 + 3.3, (z - warp) / 1350 + 7.6, 8);
  const hills = ramp(120, 620, away) * (44 + 42 * fractal(x / 380 + 9, z / 380, 4)) + 1.3 * fractal(x / 45, z / 45, 3);
  const shore = lengthOf((x - LAKE.x) / LAKE.radiusX, (z - LAKE.z) / LAKE.radiusZ) + 0.09 * noise(x / 130, z / 130);
  const wild =
    -7 * ramp(1.02, 0.85, shore) + ramp(0.97, 1.06, shore) * (2.2 + ramp(1, 1.7, shore) * (hills + mountains));
  const level = ramp(QUAY_Z, QUAY_Z - 2, z) * (SQUARE_HEIGHT + 2.9) - 3 + 0.16 * Math.max(0, -z - 22);
  const settled = ramp(1.7, 0.9, villageDistance(x, z));
  return settled * level + (1 - settled) * (wild + 9 * ramp(10, -110, z));
}

export function steepnessAt(x: number, z: number, step: number): number {
  const height = landHeight(x, z);
  return lengthOf(landHeight(x + step, z) - height, landHeight(x, z + step) - height) / step;
}

/** How densely trees grow, from 0 to 1. */
export function woodedness(x: number, z: number, height: number, steepness: number): number {
  const stands = ramp(-0.3, 0.02, fractal(x / 210 + 4, z / 210 + 2, 3));
  const climate = ramp(1.4, 2.4, height) * ramp(TREE_LINE, TREE_LINE - 130, height + 60 * noise(x / 150, z / 150));
  return stands * climate * ramp(1, 0.7, steepness) * ramp(1, 1.35, villageDistance(x, z));
}

const GROUND = Object.fromEntries(
  Object.entries({
    meadow: 0x5d7f2e,
    dry: 0x8e9345,
    litter: 0x36481f,
    rock: 0x77726e,
    darkRock: 0x4f4d50,
    snow: 0xf2f4f8,
    sand: 0x97886a,
  }).map(([name, hex]) => [name, new Color(hex)]),
);

function groundMaterial(): MeshStandardMaterial {
  const side = 512;
  const step = LAND_SIZE / side;
  const xOf = (u: number): number => (u - 0.5) * LAND_SIZE;
  const heights = Float32Array.from({ length: (side + 1) ** 2 }, (_, i) =>
    landHeight(xOf((i % (side + 1)) / side), -xOf(Math.floor(i / (side + 1)) / side)),
  );
  const color = new Color();
  const map = colorTexture(side, (u, v) => {
    const [x, z] = [xOf(u), -xOf(v)];
    const at = Math.floor(v * side) * (side + 1) + Math.floor(u * side);
    const height = heights[at];
    const steepness = lengthOf(heights[at + 1] - height, heights[at + side + 1] - height) / step;
    const mottle = fractal(x / 60, z / 60, 3, undefined, 0.75);
    color.copy(GROUND.meadow).lerp(GROUND.dry, ramp(-0.5, 0.9, mottle + height / 500));
    color.lerp(GROUND.litter, 0.85 * woodedness(x, z, height, steepness));
    color.lerp(GROUND.sand, ramp(0.7, -0.2, height) * ramp(0.9, 1.1, villageDistance(x, z)));
    color.lerp(
      GROUND.rock,
      ramp(0.65, 1, steepness + 0.2 * mottle + ramp(200, 360, height) * 0.7) * ramp(3, 12, height),
    );
    color.lerp(GROUND.darkRock, ramp(0.9, 1.6, steepness + 0.4 * mottle) * ramp(3, 12, height));
    color.lerp(GROUND.snow, ramp(310, 360, height + 70 * mottle - 110 * ramp(0.7, 1.3, steepness)));
    return color.convertLinearToSRGB().toArray();
  });
  const normalMap = reliefTexture(256, (u, v) => 0.028 * fractal(4 * u, 4 * v, 6, 4, 0.6), 170 / LAND_SIZE);
  return new MeshStandardMaterial({ map, normalMap, roughness: 1 });
}

export function makeTerrain(): Terrain {
  const options = { size: LAND_SIZE, segments: 2048, height: landHeight, heightRange: [-8, 760] } as const;
  return Object.assign(new Terrain(options, groundMaterial()), { name: 'land' });
}

export function makeLake(): { lake: Mesh; ripple: (seconds: number) => void } {
  const [width, depth] = [2.5 * LAKE.radiusX, 2.5 * LAKE.radiusZ];
  const normalMap = reliefTexture(256, (u, v) => 0.004 * fractal(8 * u, 8 * v, 4, 8, 0.45));
  normalMap.repeat.set(width / 26, depth / 11);
  const material = new MeshStandardMaterial({
    color: 0x51767a,
    metalness: 0.85,
    roughness: 0.04,
    normalMap,
    normalScale: new Vector2(0.4, 0.4),
  });
  const lake = Object.assign(new Mesh(new PlaneGeometry(width, depth, 8, 8).rotateX(-Math.PI / 2), material), {
    name: 'lake',
  });
  lake.position.set(LAKE.x, 0, LAKE.z);
  return { lake, ripple: (seconds) => void normalMap.offset.set(0.004 * seconds, 0.012 * seconds) };
}
