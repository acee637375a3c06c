// Runs TSL functions with no builder. It is downloaded with the code for node materials.
import { getCurrentStack, nodeObject, setCurrentStack, stack } from 'three/tsl';
import type { Node } from 'three/webgpu';
import type { FunctionBody, OperationFields } from './tsl-nodes.js';

/** TSL lets a function take its parameters by position or by name, however the caller gave them. */
function parametersOf(given: unknown[]): unknown {
  const wrap = (value: unknown): unknown => (value === undefined ? value : nodeObject(value as Node));
  const isNamed = given.length > 0 && Object.getPrototypeOf(given[0]) === Object.prototype;
  const named = isNamed ? (given[0] as Record<string, unknown>) : {};
  const listed = (isNamed ? Object.values(named) : given).map(wrap);
  let next = 0;
  return new Proxy(listed, {
    get: (list, key): unknown => {
      if (key in list || typeof key === 'symbol' || /^\d/.test(key)) return Reflect.get(list, key);
      return isNamed ? wrap(named[key]) : list[next++];
    },
  });
}

/**
 * Runs the body of a TSL function as three's builder would, with `builder` in the builder's place. Returns the
 * statements that it made and the node that it returned. Throws if the body needs more of a real builder.
 */
export function runFunction(
  body: FunctionBody,
  given: unknown[],
  builder: object,
): { statements: Node[]; result?: Node } {
  const [outer, inner] = [getCurrentStack(), stack() as unknown as Node & OperationFields];
  const standIn = { ...builder, [Symbol.iterator]: () => [].values() };
  setCurrentStack(inner as never);
  try {
    const result = given.length > 0 || body.length > 1 ? body(parametersOf(given), standIn) : body(standIn);
    return {
      statements: inner.nodes,
      result: result === undefined || result === inner ? undefined : nodeObject(result as Node),
    };
  } finally {
    setCurrentStack(outer);
  }
}
