import { Color, DoubleSide, Group, InstancedMesh, Matrix4, MeshStandardMaterial, Vector3 } from 'three/webgpu';
import type { BufferGeometry, Material } from 'three/webgpu';
import { LAND_SIZE, landHeight, steepnessAt, woodedness } from './land.js';
import { noise, ramp, seeded, type Random } from './noise.js';
import { leafSpray } from './textures.js';
import { broadleaf, farSpruce, spruce } from './trees.js';

type Site = [x: number, z: number, scale: number];

/** Within this of the village, trees are drawn in full. */
const NEAR = 330;
/** Trees that were planted among the houses. */
const PLANTED: Site[] = [
  [-39, 8, 1.15],
  [40, 9.5, 1.05],
  [-21, -15.5, 1.1],
  [23.5, -12.5, 1.15],
  [-8, -32, 1.3],
  [-36, -31, 1.2],
  [-52, 2, 1.3],
  [53, -1, 1.25],
  [27, -37, 1.3],
];
/** The colour of leaves at the start of spring, summer, autumn and winter. */
const FOLIAGE = [0x93bd4a, 0x62953a, 0xe8962c, 0x7d5b3a].map((hex) => new Color(hex));

function scatter(random: Random): Record<'spruces' | 'broadleaves' | 'far', Site[]> {
  const sites = { spruces: [] as Site[], broadleaves: [...PLANTED], far: [] as Site[] };
  // A spiral whose sites lie farther apart the farther out they are, where trees are made larger to close the canopy.
  for (let i = 0, away = 40; away < 0.7 * LAND_SIZE; i++) {
    const spacing = 7.5 + away / 130;
    away += spacing ** 2 / (2 * Math.PI * away);
    const x = away * Math.cos(2.399963 * i) + spacing * random(-0.4, 0.4);
    const z = away * Math.sin(2.399963 * i) + spacing * random(-0.4, 0.4);
    if (Math.max(Math.abs(x), Math.abs(z)) > LAND_SIZE / 2 - spacing) continue;
    const height = landHeight(x, z);
    if (random() >= woodedness(x, z, height, steepnessAt(x, z, 5))) continue;
    const isBroadleaf = random() < ramp(0, 0.5, noise(x / 70, z / 70) + 0.4 - away / 450);
    const kind = away > NEAR ? sites.far : isBroadleaf ? sites.broadleaves : sites.spruces;
    kind.push([x, z, random(0.75, 1.3) * (1 + away / 2600)]);
  }
  return sites;
}

function plant(
  name: string,
  geometry: BufferGeometry,
  material: Material | Material[],
  sites: Site[],
  random: Random,
): InstancedMesh {
  const trees = Object.assign(new InstancedMesh(geometry, material, sites.length), { name });
  sites.forEach(([x, z, scale], i) => {
    const size = new Vector3(scale, scale * random(0.9, 1.15), scale);
    trees.setMatrixAt(i, new Matrix4().makeRotationY(random(0, 6)).scale(size).setPosition(x, landHeight(x, z), z));
    trees.setColorAt(i, new Color(random(0.65, 1), random(0.75, 1), random(0.6, 1)));
  });
  return trees;
}

export function makeForest(): { forest: Group; dress: (season: number) => void } {
  const random = seeded(7);
  const sites = scatter(random);
  const wood = new MeshStandardMaterial({ vertexColors: true, roughness: 1, side: DoubleSide });
  const leaves = new MeshStandardMaterial({
    vertexColors: true,
    roughness: 0.9,
    side: DoubleSide,
    map: leafSpray(),
    alphaTest: 0.4,
  });
  const forest = new Group().add(
    plant('spruces', spruce(), wood, sites.spruces, random),
    plant('broadleaves', broadleaf(), [wood, leaves], sites.broadleaves, random),
    plant('far spruces', farSpruce(), wood, sites.far, random),
  );

  function dress(season: number): void {
    const quarter = 4 * (season - Math.floor(season));
    leaves.color.lerpColors(FOLIAGE[Math.floor(quarter)], FOLIAGE[Math.ceil(quarter) % 4], ramp(0.2, 1, quarter % 1));
  }
  return { forest, dress };
}
