import { expect, test } from 'vitest';
import { MatrixCheck } from './matrix-check.js';

const matrixWith = (index, value) => Array.from({ length: 16 }, (_, i) => (i === index ? value : i));

test('an edit to any element is found once, and only in its own copy', () => {
  const check = new MatrixCheck();
  const places = Array.from({ length: 16 }, () => check.allocate());
  const changes = (matrixOf) => places.map((at, i) => check.changed(at, matrixOf(i)));
  expect(changes(() => matrixWith(0, 0))).not.toContain(false);
  expect(changes(() => matrixWith(0, 0))).not.toContain(true);
  expect(changes((i) => matrixWith(i, NaN))).not.toContain(false);
  expect(changes((i) => matrixWith(i, NaN))).not.toContain(true);
});

test('a place that is used again has forgotten its last matrix', () => {
  const check = new MatrixCheck();
  const at = check.allocate();
  check.changed(at, matrixWith(0, 0));
  check.free(at);
  expect(check.allocate()).toBe(at);
  expect(check.changed(at, matrixWith(0, 0))).toBe(true);
});
