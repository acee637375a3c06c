// Many applications set `needsUpdate` on an attribute in every frame, also while they are paused. That is no edit.
import type { BufferAttribute, InterleavedBuffer, InterleavedBufferAttribute } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';

interface History {
  version: number;
  editCount: number;
  /** The bytes at `version`. There are none before the first update, so an attribute that stays costs no copy. */
  bytes?: Uint8Array;
}

const histories = new WeakMap<BufferAttribute | InterleavedBuffer, History>();

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Returns a number that rises when an attribute is updated with other values than it had. */
export function editCountOf(attribute: BufferAttribute | InterleavedBufferAttribute | null | undefined): number {
  if (!attribute) return 0;
  const source = 'data' in attribute ? attribute.data : attribute;
  const history = getOrCreate(histories, source, (): History => ({ version: source.version, editCount: 0 }));
  if (history.version === source.version) return history.editCount;
  history.version = source.version;
  const { array, updateRanges } = source;
  // An update of a range may upload values that were written long before.
  const bytes = updateRanges.length > 0 ? undefined : new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  if (bytes && history.bytes && sameBytes(bytes, history.bytes)) return history.editCount;
  history.bytes = bytes?.slice();
  return ++history.editCount;
}
