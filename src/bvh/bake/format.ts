// The file that docs/bakes.md describes. Typed arrays are little-endian wherever WebGPU runs.
import { BOX } from '../boxes.js';
import { WIDTH, type WideBvh } from '../build/wide-bvh.js';
import { Fingerprint } from './fingerprint.js';

export interface BakedMesh {
  triangleCount: number;
  bvh: WideBvh;
}

export interface Bake {
  /** The hash of the model's geometry, by which a stale bake is recognised. */
  model: bigint;
  /** The meshes, by the `keyOf` their triangles. */
  meshes: Map<bigint, BakedMesh>;
}

const MAGIC = 'RTGIBAKE';
const VERSION = 1;
const HEADER = { version: 8, byteLength: 12, checksum: 16, model: 24, meshCount: 32, end: 36 };
const MESH = { key: 0, triangleCount: 8, nodeCount: 12, orderLength: 16, end: 20 };
/** A slot has a box, a target and a leaf size. */
const NODE_BYTES = WIDTH * (4 * BOX + 4 + 1);
/** These are the format's limits. The tracer's own may grow past them, and must never shrink below them. */
const MAX_LEAF_SIZE = 3;
const MAX_LEVELS = 17;

const checksumOf = (file: ArrayBuffer): bigint => new Fingerprint().add(new Uint32Array(file, HEADER.model)).value;

export function encodeBake({ model, meshes }: Bake): Uint8Array {
  let byteLength = HEADER.end;
  for (const { bvh } of meshes.values()) byteLength += MESH.end + bvh.nodeCount * NODE_BYTES + bvh.order.byteLength;
  const bytes = new Uint8Array(byteLength);
  const view = new DataView(bytes.buffer);
  bytes.set(new TextEncoder().encode(MAGIC));
  view.setUint32(HEADER.version, VERSION, true);
  view.setUint32(HEADER.byteLength, byteLength, true);
  view.setBigUint64(HEADER.model, model, true);
  view.setUint32(HEADER.meshCount, meshes.size, true);
  let at = HEADER.end;
  for (const [key, { triangleCount, bvh }] of meshes) {
    view.setBigUint64(at + MESH.key, key, true);
    view.setUint32(at + MESH.triangleCount, triangleCount, true);
    view.setUint32(at + MESH.nodeCount, bvh.nodeCount, true);
    view.setUint32(at + MESH.orderLength, bvh.order.length, true);
    at += MESH.end;
    for (const array of [bvh.boxes, bvh.targets, bvh.leafSizes, bvh.order]) {
      bytes.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), at);
      at += array.byteLength;
    }
  }
  view.setBigUint64(HEADER.checksum, checksumOf(bytes.buffer), true);
  return bytes;
}

/** Whether traversal of the BVH stays within its arrays and within the traversal stack. */
function isValid({ triangleCount, bvh: { nodeCount, boxes, targets, leafSizes, order } }: BakedMesh): boolean {
  const levels = new Uint8Array(nodeCount).fill(1, 0, 1);
  for (let slot = 0; slot < nodeCount * WIDTH; slot++) {
    const [node, target, leafSize] = [Math.floor(slot / WIDTH), targets[slot], leafSizes[slot]];
    if (levels[node] === 0 || levels[node] > MAX_LEVELS) return false;
    if (leafSize === 0 && target === 0) continue;
    for (let at = slot * BOX; at < slot * BOX + 3; at++) {
      if (!(boxes[at] <= boxes[at + 3] && boxes[at + 3] - boxes[at] < Infinity)) return false;
    }
    if (leafSize > 0) {
      if (leafSize > MAX_LEAF_SIZE || target + leafSize > order.length) return false;
    } else {
      if (target <= node || levels[target] !== 0) return false;
      levels[target] = levels[node] + 1;
    }
  }
  return nodeCount > 0 && order.every((triangle) => triangle >= 0 && triangle < triangleCount);
}

/** The error for a file that is truncated, corrupt or no bake. A bake that is only out of date is not damaged. */
export class DamagedBake extends Error {}

function checkHeader(file: ArrayBuffer): void {
  const view = new DataView(file);
  const start = new TextDecoder().decode(file.slice(0, MAGIC.length));
  if (!MAGIC.startsWith(start)) throw new DamagedBake('it is not a bake');
  if (file.byteLength < HEADER.end) throw new DamagedBake(`it is truncated at ${file.byteLength} bytes`);
  const version = view.getUint32(HEADER.version, true);
  if (version !== VERSION) throw new Error(`it has format version ${version}, and this release reads ${VERSION}`);
  const byteLength = view.getUint32(HEADER.byteLength, true);
  if (file.byteLength < byteLength)
    throw new DamagedBake(`it is truncated at ${file.byteLength} of ${byteLength} bytes`);
  const isWhole = file.byteLength === byteLength && byteLength % 4 === 0;
  if (!isWhole || view.getBigUint64(HEADER.checksum, true) !== checksumOf(file)) throw new DamagedBake('it is corrupt');
}

/** Throws, with the cause, unless `file` is a whole bake. */
export function decodeBake(file: ArrayBuffer): Bake {
  checkHeader(file);
  const view = new DataView(file);
  let at = HEADER.end;
  // Each array gets a buffer of its own, since a worker is sent all of the buffer under an array.
  const take = (byteLength: number): ArrayBuffer => {
    if (at + byteLength > file.byteLength) throw new DamagedBake('it is corrupt');
    return file.slice(at, (at += byteLength));
  };
  const meshes = new Map<bigint, BakedMesh>();
  for (let left = view.getUint32(HEADER.meshCount, true); left > 0; left--) {
    const head = new DataView(take(MESH.end));
    const nodeCount = head.getUint32(MESH.nodeCount, true);
    const bvh = {
      nodeCount,
      boxes: new Float32Array(take(4 * BOX * WIDTH * nodeCount)),
      targets: new Uint32Array(take(4 * WIDTH * nodeCount)),
      leafSizes: new Uint8Array(take(WIDTH * nodeCount)),
      order: new Int32Array(take(4 * head.getUint32(MESH.orderLength, true))),
    };
    const mesh = { triangleCount: head.getUint32(MESH.triangleCount, true), bvh };
    if (!isValid(mesh)) throw new DamagedBake('it is corrupt');
    meshes.set(head.getBigUint64(MESH.key, true), mesh);
  }
  return { model: view.getBigUint64(HEADER.model, true), meshes };
}
