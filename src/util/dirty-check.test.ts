import { expect, test } from 'vitest';
import { DirtyCheck, numbersChanged } from './dirty-check.js';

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

test('a list of a fixed length is compared with its copy, in which NaN equals itself', () => {
  const copy = [Infinity, Infinity];
  const lists = [
    [1, 2],
    [1, 2],
    [1, NaN],
    [1, NaN],
    [3, NaN],
    [3, 2],
  ];
  expect(lists.map((list) => numbersChanged(copy, list))).toEqual([true, false, true, false, true, true]);
  expect(copy).toEqual([3, 2]);
});
