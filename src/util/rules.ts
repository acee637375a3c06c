// Checks the settings that users write, and says which one is wrong and why.

export interface Rule {
  expected: string;
  accepts: (value: unknown) => boolean;
  /** For a value that is an object. */
  fields?: Record<string, Rule>;
}

/** How the messages speak of a setting, by its name. */
export interface Wording {
  unknown: (name: string) => string;
  subject: (name: string) => string;
}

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
/** Any finite number that is not negative. */
export const AMOUNT = number(0, Number.MAX_VALUE);

/** A copy that can be spread over defaults: a setting that is `undefined` counts as not given. */
export const givenIn = <Values extends object>(values: Values): Values =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values;

/** Throws on a setting that is given and wrong. */
export function check(values: object, rules: Record<string, Rule>, wording: Wording, prefix = ''): void {
  for (const [name, value] of Object.entries(values) as [string, unknown][]) {
    if (value === undefined) continue;
    if (!Object.hasOwn(rules, name)) throw new TypeError(wording.unknown(prefix + name));
    const { expected, accepts, fields } = rules[name];
    if (!accepts(value)) {
      const shown = typeof value === 'number' ? value : JSON.stringify(value);
      throw new RangeError(`${wording.subject(prefix + name)} must be ${expected}, not ${shown}`);
    }
    if (fields && isRecord(value)) check(value, fields, wording, `${prefix}${name}.`);
  }
}

/** The same, for the settings that are kept at `place` in a scene. */
export function checkedAt(place: string, values: unknown, rules: Record<string, Rule>): object {
  if (!isRecord(values)) throw new TypeError(`${place} must be an object`);
  check(values, rules, {
    unknown: (name) => `${place} has the unknown setting ${JSON.stringify(name)}`,
    subject: (name) => `${place}: ${name}`,
  });
  return values;
}
