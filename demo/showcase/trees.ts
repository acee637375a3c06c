// Models of trees, standing at the origin.
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import {
  BufferAttribute,
  BufferGeometry,
  Color,
  ConeGeometry,
  CylinderGeometry,
  PlaneGeometry,
  Quaternion,
  Vector3,
} from 'three/webgpu';
import { painted } from './kit.js';
import { seeded, type Random } from './noise.js';

const UP = new Vector3(0, 1, 0);
const BARK = 0x4d3b2b;
const NEEDLES = { inner: new Color(0x1f3a1c), tip: new Color(0x4d7433) };
const SPRUCE_HEIGHT = 15;

function limb(from: Vector3, to: Vector3, radius: number, sides: number): BufferGeometry {
  const span = to.clone().sub(from);
  const shape = new CylinderGeometry(0.55 * radius, radius, span.length(), sides, 1, true).translate(
    0,
    span.length() / 2,
    0,
  );
  shape.applyQuaternion(new Quaternion().setFromUnitVectors(UP, span.normalize())).translate(...from.toArray());
  return painted(shape.toNonIndexed(), BARK);
}

/** A whorl of drooping boughs, each a ridge of two triangles. */
function whorl(y: number, radius: number, boughs: number, random: Random): BufferGeometry {
  const [positions, colors]: number[][] = [[], []];
  const start = random(0, 2 * Math.PI);
  for (let i = 0; i < boughs; i++) {
    const angle = start + (2 * Math.PI * i) / boughs;
    const at = (turn: number, reach: number, drop: number): number[] => [
      reach * radius * Math.cos(angle + turn / boughs),
      y - drop * radius,
      reach * radius * Math.sin(angle + turn / boughs),
    ];
    const [root, tip] = [at(0, 0, -0.5 - 0.7 / (1 + radius)), at(0, random(0.8, 1.15), random(0.25, 0.45))];
    positions.push(...root, ...at(3.6, 0.6, 0.3), ...tip, ...root, ...tip, ...at(-3.6, 0.6, 0.3));
    for (const share of [0, 0.5, 1, 0, 1, 0.5]) colors.push(...NEEDLES.inner.clone().lerp(NEEDLES.tip, share));
  }
  const geometry = new BufferGeometry()
    .setAttribute('position', new BufferAttribute(new Float32Array(positions), 3))
    .setAttribute('color', new BufferAttribute(new Float32Array(colors), 3));
  geometry.computeVertexNormals();
  return geometry;
}

export function spruce(): BufferGeometry {
  const random = seeded(11);
  const tiers = 11;
  const whorls = Array.from({ length: tiers }, (_, i) => {
    const up = i / (tiers - 1);
    return whorl(2.8 + (SPRUCE_HEIGHT - 3.6) * up, 3 - 2.55 * up, 10 - Math.round(4 * up), random);
  });
  const trunk = limb(new Vector3(0, -1, 0), new Vector3(0, 6, 0), 0.26, 5).deleteAttribute('uv');
  return mergeGeometries([trunk, ...whorls]);
}

/** The same tree, for where it is a few pixels tall. */
export function farSpruce(): BufferGeometry {
  const color = NEEDLES.inner.clone().lerp(NEEDLES.tip, 0.45);
  const cones = [0, 1, 2].map((i) =>
    new ConeGeometry(3.1 - 0.8 * i, 9 - 1.5 * i, 5, 1, true)
      .rotateY(i)
      .translate(0, 4 + 4 * i, 0)
      .deleteAttribute('uv'),
  );
  return painted(mergeGeometries(cones), color);
}

/** Its first group is wood, and its second is cards of leaves. */
export function broadleaf(): BufferGeometry {
  const random = seeded(17);
  const direction = (): Vector3 =>
    new Vector3().setFromSphericalCoords(1, Math.acos(random(-1, 1)), random(0, 2 * Math.PI));
  const [fork, centre] = [new Vector3(0.1, 3, 0), new Vector3(0, 6.3, 0)];
  const wood = [limb(new Vector3(0, -1, 0), fork.clone().setY(3.6), 0.36, 7)];
  const cards: BufferGeometry[] = [];
  for (let i = 0; i < 13; i++) {
    const clump = new Vector3().setFromSphericalCoords(random(2.3, 3.3), Math.acos(1 - i / 8.5), 2.4 * i).add(centre);
    wood.push(limb(fork, clump, 0.13, 4));
    for (let j = 0; j < 14; j++) {
      const place = direction().multiplyScalar(random(0.5, 1.3)).add(clump);
      // Cards face outward, more or less, as leaves do toward the light.
      const facing = place.clone().sub(centre).normalize().addScaledVector(direction(), 0.8).addScaledVector(UP, 0.4);
      const card = new PlaneGeometry(1.9, 1.9)
        .rotateZ(random(0, 6))
        .lookAt(facing)
        .translate(...place.toArray());
      cards.push(painted(card.toNonIndexed(), new Color().setScalar(random(0.7, 1))));
    }
  }
  return mergeGeometries([mergeGeometries(wood), mergeGeometries(cards)], true);
}
