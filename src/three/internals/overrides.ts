/** Puts `overrides` in place of an object's properties or methods. Returns what leaves it as it was, once. */
export function override(target: object, overrides: object): () => void {
  const before = Object.keys(overrides).map((name) => [name, Object.getOwnPropertyDescriptor(target, name)] as const);
  Object.assign(target, overrides);
  return () => {
    for (const [name, descriptor] of before.splice(0)) {
      if (descriptor) Object.defineProperty(target, name, descriptor);
      else Reflect.deleteProperty(target, name);
    }
  };
}

/** Runs `work` with `overrides` in place. */
export function withOverrides<Result>(target: object, overrides: object, work: () => Result): Result {
  const restore = override(target, overrides);
  try {
    return work();
  } finally {
    restore();
  }
}
