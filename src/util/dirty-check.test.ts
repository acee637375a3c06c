import { expect, test } from 'vitest';
import { DirtyCheck, transformStampOf } from './dirty-check.js';

const answersTo = (add, ...lists) => {
  const check = new DirtyCheck();
  return lists.map((list) => check[add](list).changed());
};

test.each(['addAll', 'addNumbers', 'addData'])('%s finds another value, a longer list and a shorter one', (add) => {
  const lists = [[1], [1], [2], [2, NaN], [2, NaN], [2, 0], [2], [2], [], []];
  expect(answersTo(add, ...lists)).toEqual([true, false, true, true, false, true, true, false, true, false]);
});

test('data counts by its contents at any depth, and an instance of a class by its identity', () => {
  const map = new Map();
  const data = [{ a: [1], b: map }, { a: [1], b: map }, { a: [1], b: new Map() }, { a: { b: 1 } }, { a: {}, b: 1 }];
  expect(answersTo('addData', ...data)).toEqual([true, false, true, true, true]);
});

test('each section of a list answers for itself, and a list that was cut short starts anew', () => {
  const check = new DirtyCheck();
  const ask = (a, b) => [check.add(a).changedSoFar(), check.addNumber(b).changed()];
  expect([ask('a', 1), ask('a', 2), ask('b', 2)]).toEqual([
    [true, true],
    [false, true],
    [true, false],
  ]);
  check.add('b').invalidate();
  expect([ask('b', 2), ask('b', 2)]).toEqual([
    [true, false],
    [false, false],
  ]);
});

test('all the turns, mirrors and steps on a grid have stamps of their own, far from the origin too', () => {
  for (const offset of [0, 1e7]) {
    const stamps = Array.from({ length: 3 ** 9 }, (_, i) => {
      const [a, b, c, d, e, f, x, y, z] = Array.from(i.toString(3).padStart(9, '0'), (digit) => Number(digit) - 1);
      return transformStampOf([a, b, c, 0, d, e, f, 0, -b, a, d, 0, offset + x, y, z, 1]);
    });
    expect(new Set(stamps).size).toBe(stamps.length);
    const matrix = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, offset, 0, 0, 1];
    for (const at of [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14])
      expect(transformStampOf(matrix.with(at, matrix[at] + 1e-7))).not.toBe(transformStampOf(matrix));
  }
});
