interface MapLike<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

export function getOrCreate<Key, Value>(map: MapLike<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

/** NaN counts as equal to itself, and -0 as equal to 0. */
export const isSame = (a: unknown, b: unknown): boolean => a === b || (a !== a && b !== b);

/** The same test. V8 compiles a function for the types that it has met, so this one takes a single instruction. */
export const isSameNumber = (a: number, b: number): boolean => a === b || (a !== a && b !== b);

export function sameItems(old: ArrayLike<unknown> | undefined, items: ArrayLike<unknown>): boolean {
  if (old?.length !== items.length) return false;
  for (let i = 0; i < items.length; i++) if (!isSame(old[i], items[i])) return false;
  return true;
}

/** Puts an item in a set or takes it out, and returns whether that changed the set. */
export function include<Item>(set: Set<Item>, item: Item, isIn: boolean): boolean {
  return isIn ? set.size < set.add(item).size : set.size > 0 && set.delete(item);
}
