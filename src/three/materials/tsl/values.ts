// A shader's arithmetic on the CPU. A value is a list of one to four numbers, and truth is 1 or 0.

export type Value = readonly number[];
export type Operation = (...inputs: Value[]) => Value;

/** As TSL converts: one number fills a vector, a missing third is 0 and a missing fourth is 1. */
export function resized(value: Value, length: number): Value {
  if (value.length === length) return value;
  return Array.from({ length }, (_, i) => value[value.length === 1 ? 0 : i] ?? Number(i === 3));
}

function each(apply: (...numbers: number[]) => number | boolean): Operation {
  return (...inputs) => {
    const length = Math.max(...inputs.map((input) => input.length));
    const wide = inputs.map((input) => resized(input, length));
    return Array.from({ length }, (_, i) => Number(apply(...wide.map((input) => input[i]))));
  };
}

const clamp = (x: number, low: number, high: number): number => Math.min(Math.max(x, low), high);
const multiply = each((a, b) => a * b);
const subtract = each((a, b) => a - b);
const dot = (a: Value, b: Value): number => multiply(a, b).reduce((sum, term) => sum + term);

const NAMED_AS_IN_MATH = [
  ...(['abs', 'sign', 'floor', 'ceil', 'trunc', 'sqrt', 'exp', 'log', 'log2', 'pow', 'min', 'max'] as const),
  ...(['sin', 'cos', 'tan', 'asin', 'acos', 'sinh', 'cosh', 'tanh', 'asinh', 'acosh', 'atanh'] as const),
];

/** By the `op` of an operator node, or the `method` of a math node. */
export const OPERATIONS: Partial<Record<string, Operation>> = {
  ...Object.fromEntries(NAMED_AS_IN_MATH.map((name) => [name, each(Math[name])])),
  '+': each((a, b) => a + b),
  '-': subtract,
  '*': multiply,
  '/': each((a, b) => a / b),
  '%': each((a, b) => a - b * Math.floor(a / b)),
  '==': each((a, b) => a === b),
  '!=': each((a, b) => a !== b),
  '<': each((a, b) => a < b),
  '>': each((a, b) => a > b),
  '<=': each((a, b) => a <= b),
  '>=': each((a, b) => a >= b),
  '&&': each((a, b) => a !== 0 && b !== 0),
  '||': each((a, b) => a !== 0 || b !== 0),
  '^^': each((a, b) => (a !== 0) !== (b !== 0)),
  '!': each((a) => a === 0),
  atan: each((y, x = 1) => Math.atan2(y, x)),
  radians: each((x) => (x * Math.PI) / 180),
  degrees: each((x) => (x * 180) / Math.PI),
  exp2: each((x) => 2 ** x),
  inversesqrt: each((x) => x ** -0.5),
  fract: each((x) => x - Math.floor(x)),
  // A half goes to the even neighbour.
  round: each((x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x))),
  negate: each((x) => -x),
  oneMinus: each((x) => 1 - x),
  reciprocal: each((x) => 1 / x),
  difference: each((a, b) => Math.abs(a - b)),
  step: each((edge, x) => x >= edge),
  mix: each((a, b, t) => a + (b - a) * t),
  clamp: each(clamp),
  smoothstep: each((low, high, x) => {
    const t = clamp((x - low) / (high - low), 0, 1);
    return t * t * (3 - 2 * t);
  }),
  all: (a) => [Number(a.every(Boolean))],
  any: (a) => [Number(a.some(Boolean))],
  dot: (a, b) => [dot(a, b)],
  length: (a) => [Math.hypot(...a)],
  distance: (a, b) => [Math.hypot(...subtract(a, b))],
  normalize: (a) => multiply(a, [1 / Math.hypot(...a)]),
  reflect: (a, normal) => subtract(a, multiply(normal, [2 * dot(a, normal)])),
  cross: (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]),
};

export const select = each((condition, whenTrue, whenFalse) => (condition ? whenTrue : whenFalse));

/** The conversion to a TSL type. None for a matrix or a struct. */
export function conversionTo(type: string): Operation | undefined {
  const shape = /^(?:([iub]?)vec([234])|(float|int|uint|bool|color))$/.exec(type);
  if (!shape) return undefined;
  const kind = (shape[1] ?? shape[3])[0];
  const length = Number(shape[2] ?? (type === 'color' ? 3 : 1));
  if (kind === 'b') return (value) => resized(value, length).map((x) => Number(x !== 0));
  return kind === 'i' || kind === 'u'
    ? (value) => resized(value, length).map(Math.trunc)
    : (value) => resized(value, length);
}

export const componentsOf = (swizzle: string): number[] => Array.from(swizzle, (letter) => 'xyzw'.indexOf(letter));

export const swizzled = (value: Value, components: number[]): Value =>
  components.map((component) => resized(value, 4)[component]);

/** `value` with `components` taken from `source`, in order. */
export function withComponents(value: Value, components: number[], source: Value): Value {
  const given = resized(source, components.length);
  return value.map((x, i) => given[components.indexOf(i)] ?? x);
}

/** A uniform's or a constant's value. None for what is no scalar, vector or colour. */
export function valueOf(held: unknown): Value | undefined {
  if (typeof held === 'number' || typeof held === 'boolean') return [Number(held)];
  const object = held as { toArray?: () => number[]; elements?: unknown } | null | undefined;
  return object?.toArray && !object.elements ? object.toArray() : undefined;
}
