interface MapLike<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

export function getOrCreate<Key, Value>(map: MapLike<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

export const sameItems = (a: ArrayLike<unknown>, b: readonly unknown[]): boolean =>
  a.length === b.length && b.every((item, i) => item === a[i]);
