import { expect, test } from 'vitest';
import { resolveSettings } from './settings.js';

test.each(['lowest', 'low', 'balanced', 'high'])('the preset %s passes its own checks', (quality) => {
  const settings = resolveSettings({ quality });
  expect(settings.quality).toBe(quality);
  expect(resolveSettings(settings)).toEqual(settings);
});

test('a given option wins over its preset, and undefined counts as not given', () => {
  const low = resolveSettings({ quality: 'low' });
  expect(low).not.toEqual({ ...resolveSettings({}), quality: 'low' });
  expect(resolveSettings({ quality: 'low', probeBudget: 77, keyLights: undefined })).toEqual({
    ...low,
    probeBudget: 77,
  });
  expect(resolveSettings({ quality: undefined }).quality).toBe('balanced');
});

test.each([
  [{ qualty: 'low' }, 'There is no option "qualty": did you mean "quality"?'],
  [{ toString: 1 }, 'There is no option "toString"'],
  [{ quality: 'ultra' }, 'The option "quality" must be one of lowest, low, balanced, high, not "ultra"'],
  [{ intensity: NaN }, 'The option "intensity" must be a number from 0 to 100, not NaN'],
  [{ intensity: '1' }, 'not "1"'],
  [{ diffuseStride: 1.5 }, 'must be a whole number from 1 to 4, not 1.5'],
  [{ antialias: 0 }, 'must be one of true, false, fxaa, not 0'],
  [{ seed: null }, 'not null'],
  [{ debug: 'albedos' }, 'traced-albedo'],
])('%o is refused', (options, message) => {
  expect(() => resolveSettings(options)).toThrow(message);
});

test('no option takes NaN or an object', () => {
  for (const name of Object.keys(resolveSettings({})))
    for (const value of [NaN, {}]) expect(() => resolveSettings({ [name]: value })).toThrow(`"${name}" must be`);
});
