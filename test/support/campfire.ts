// A cloud of smoke and fire, and sorted blending of it by brute force.
import { Vector3 } from 'three/webgpu';

export interface Puff {
  position: Vector3;
  size: number;
  rotation: number;
  color: number[];
  opacity: number;
  additive: boolean;
  /** The way that its quad's x runs, if it stands upright and does not face the ray. */
  level?: Vector3;
}

const UP = new Vector3(0, 1, 0);

/** Round and soft, and lopsided so that rotation shows. */
export const puffAlpha = (u: number, v: number) =>
  Math.max(0, 1 - 4 * ((u - 0.5) ** 2 + (v - 0.5) ** 2)) * (0.5 + 0.5 * u);

/** Added flames from y = 0.4 up, inside and under smoke that is dark and pale, with glowing embers that cover. */
export function campfire(count = 2000): Puff[] {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  return Array.from({ length: count }, (_, i) => {
    const additive = i % 5 < 2;
    const height = additive ? 0.7 * random() ** 1.5 : 0.2 + 1.3 * random();
    const [radius, angle] = [(0.25 + 0.15 * height) * Math.sqrt(random()), 2 * Math.PI * random()];
    const grey = 0.03 + 0.3 * height * random();
    const covering = random() < 0.05 ? [2, 0.8, 0.1] : [grey, grey, grey];
    return {
      position: new Vector3(radius * Math.cos(angle), 0.4 + height, radius * Math.sin(angle)),
      size: 0.25 + 0.25 * random(),
      rotation: 2 * Math.PI * random(),
      color: additive ? [1, 0.5 - 0.5 * height, 0.04] : covering,
      opacity: 0.03 + 0.07 * random(),
      additive,
    };
  });
}

/** What a ray sees of `puffs`, blended from the farthest to the nearest over `behind`. */
export function sortedBlend(puffs: Puff[], origin: Vector3, direction: Vector3, behind: number[], reach = Infinity) {
  const across = direction.clone().cross(UP).normalize();
  const above = across.clone().cross(direction);
  const standIn = 2 / (direction.x ** 2 + direction.z ** 2);
  const [normal, step] = [new Vector3(), new Vector3()];
  const fragments = [];
  for (const puff of puffs) {
    const [right, up] = puff.level ? [puff.level, UP] : [across, above];
    normal.crossVectors(right, up);
    const distance = step.subVectors(puff.position, origin).dot(normal) / direction.dot(normal);
    step.negate().addScaledVector(direction, distance).divideScalar(puff.size);
    if (!(distance > 0 && distance < reach && step.lengthSq() < 0.25)) continue;
    const [x, y, cos, sin] = [step.dot(right), step.dot(up), Math.cos(puff.rotation), Math.sin(puff.rotation)];
    const alpha = puff.opacity * puffAlpha(0.5 + cos * x + sin * y, 0.5 - sin * x + cos * y);
    fragments.push({ puff, distance, alpha, count: puff.level ? standIn * Math.abs(direction.dot(normal)) : 1 });
  }
  return fragments
    .sort((a, b) => b.distance - a.distance)
    .reduce((under, { puff, alpha, count }) => {
      const kept = puff.additive ? 1 : (1 - alpha) ** count;
      return under.map((value, c) => kept * value + puff.color[c] * (puff.additive ? count * alpha : 1 - kept));
    }, behind);
}

/** The summed absolute difference over the summed truth, in the colours that differ from `behind`. */
export function relativeError(found: number[][], truth: number[][], behind: number[]) {
  let [difference, total] = [0, 0];
  for (const [i, color] of truth.entries()) {
    if ([color, found[i]].every((seen) => seen.every((value, c) => Math.abs(value - behind[c]) < 0.01))) continue;
    for (const [c, value] of color.entries()) {
      difference += Math.abs(found[i][c] - value);
      total += value;
    }
  }
  return difference / total;
}
