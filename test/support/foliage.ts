// Leaves on cards, as games make them.
import * as THREE from 'three/webgpu';
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import { randomPoint, randomRotation, seededRandom } from './bvh/geometry.js';
import { matte, textureOf } from './scenes.js';

export const LEAF = [0.1, 0.4, 0.05];
const TWIG = [0.3, 0.15, 0.05];

/** Round leaves on both sides of a twig. The holes are magenta, which no ray may see. */
export const leafMap = (size = 64) =>
  textureOf(size, size, (u, v) => {
    if (Math.abs(u - 0.5) < 0.03) return [...TWIG, 1];
    const fromLeaf = Math.hypot(((2 * u) % 1) - 0.5, ((2 * v) % 1) - 0.5);
    return fromLeaf < 0.45 ? [...LEAF, Number(fromLeaf < 0.36)] : [1, 0, 1, 0];
  });

export const leafMaterial = (more = {}) =>
  matte(1, { map: leafMap(), alphaTest: 0.5, side: THREE.DoubleSide, ...more });

/** A flat crown of `count` cards, 2.4 across, at height 2. */
export function crown(material = leafMaterial(), count = 600) {
  const random = seededRandom(5);
  const cards = Array.from({ length: count }, () =>
    new THREE.PlaneGeometry(0.22, 0.22).applyQuaternion(randomRotation(random)).translate(
      ...randomPoint(random, 1.2)
        .multiply(new THREE.Vector3(1, 0.3, 1))
        .toArray(),
    ),
  );
  return new THREE.Mesh(mergeGeometries(cards).translate(0, 2, 0), material);
}
