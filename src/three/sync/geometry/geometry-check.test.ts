import { BoxGeometry, InterleavedBuffer, InterleavedBufferAttribute } from 'three/webgpu';
import { expect, test } from 'vitest';
import { geometryStampOf } from './geometry-check.js';

test('each edit gives a geometry a stamp that it has not had, and nothing else changes that', () => {
  const geometry = new BoxGeometry();
  const buffer = new InterleavedBuffer(new Float32Array(96), 4);
  const edits = [
    () => {},
    () => geometry.translate(1, 0, 0),
    () => (geometry.index.needsUpdate = true),
    () => geometry.setDrawRange(0, 0),
    () => geometry.setDrawRange(3, Infinity),
    () => geometry.setAttribute('position', geometry.attributes.position.clone()),
    () => geometry.setAttribute('uv', new InterleavedBufferAttribute(buffer, 2, 0)),
    () => geometry.setAttribute('uv', new InterleavedBufferAttribute(buffer, 2, 2)),
    () => (buffer.needsUpdate = true),
    () => geometry.deleteAttribute('normal'),
    () => (geometry.morphAttributes.position = [geometry.attributes.position.clone()]),
    () => (geometry.morphAttributes.position[0].needsUpdate = true),
    () => geometry.setIndex(null),
  ];
  const stamps = edits.map((edit) => {
    edit();
    return geometryStampOf(geometry);
  });
  expect(new Set(stamps).size).toBe(edits.length);
  geometry.computeBoundingBox();
  expect(geometryStampOf(geometry)).toBe(stamps.at(-1));
});
