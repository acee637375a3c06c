// Checks the settings that users write, and says which one is wrong and why.

export interface Rule {
  expected: string;
  accepts: (value: unknown) => boolean;
  /** The rules for its fields, if the value is an object. */
  fields?: Record<string, Rule>;
}

/** How the messages speak of a setting, by its name. */
export interface Wording {
  unknown: (name: string) => string;
  subject: (name: string) => string;
}

/** A name that is more letters than this from every known one gets no suggestion. */
const MAX_TYPOS = 2;

export const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export const isRecord = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const oneOf = (...values: readonly unknown[]): Rule => ({
  expected: `one of ${values.map(String).join(', ')}`,
  accepts: (value) => values.includes(value),
});

export const number = (min: number, max: number): Rule => ({
  expected: `a number from ${min} ${max < Number.MAX_VALUE ? `to ${max}` : 'up'}`,
  accepts: (value) => typeof value === 'number' && value >= min && value <= max,
});

export const integer = (min: number, max: number): Rule => ({
  expected: `a whole number from ${min} to ${max}`,
  accepts: (value) => Number.isInteger(value) && number(min, max).accepts(value),
});

export const FLAG: Rule = { ...oneOf(true, false), expected: 'true or false' };
export const SHARE = number(0, 1);
/** Accepts any finite number that is not negative. */
export const AMOUNT = number(0, Number.MAX_VALUE);

/** A copy that can be spread over defaults: a setting that is `undefined` counts as not given. */
export const givenIn = <Values extends object>(values: Values): Values =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values;

/** The fewest letters that must be added, dropped or replaced to turn one word into the other (Levenshtein 1966). */
function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let k = 0; k < b.length; k++) next.push(Math.min(row[k] + Number(a[i] !== b[k]), row[k + 1] + 1, next[k] + 1));
    row = next;
  }
  return row[b.length];
}

/** The known name that `name` is likely to be a misspelling of. */
function meantName(name: string, known: readonly string[]): string | undefined {
  const distances = known.map((other) =>
    Math.abs(other.length - name.length) > MAX_TYPOS ? Infinity : editDistance(name.toLowerCase(), other.toLowerCase()),
  );
  const least = Math.min(...distances);
  return least <= MAX_TYPOS ? known[distances.indexOf(least)] : undefined;
}

/** Hears of a wrong setting. */
export type FaultListener = (fault: Error) => void;

export const throwFault: FaultListener = (fault) => {
  throw fault;
};

/** Returns a copy of `values` with only the settings that are given and right. `onFault` hears of each wrong one. */
export function check(
  values: object,
  rules: Record<string, Rule>,
  wording: Wording,
  onFault = throwFault,
  prefix = '',
): object {
  const right: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(values) as [string, unknown][]) {
    if (value === undefined) continue;
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      const meant = meantName(name, Object.keys(rules));
      onFault(new TypeError(wording.unknown(prefix + name) + (meant ? `: did you mean "${prefix}${meant}"?` : '')));
    } else if (!rule.accepts(value)) {
      const shown = typeof value === 'number' ? value : JSON.stringify(value);
      onFault(new RangeError(`${wording.subject(prefix + name)} must be ${rule.expected}, not ${shown}`));
    } else {
      const { fields } = rule;
      right[name] = fields && isRecord(value) ? check(value, fields, wording, onFault, `${prefix}${name}.`) : value;
    }
  }
  return right;
}

/** Does the same for the settings that are kept at `place` in a scene. */
export function checkedAt(place: string, values: unknown, rules: Record<string, Rule>, onFault: FaultListener): object {
  if (!isRecord(values)) {
    onFault(new TypeError(`${place} must be an object`));
    return {};
  }
  const wording: Wording = {
    unknown: (name) => `${place} has the unknown setting ${JSON.stringify(name)}`,
    subject: (name) => `${place}: ${name}`,
  };
  return check(values, rules, wording, onFault);
}
