import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build, preview } from 'vite';
import { afterAll, afterEach, expect, test } from 'vitest';
import { CHEAP, openChromium, pictureOf } from '../browser/chromium.js';
import { colorAt } from '../support/images.js';
import { scratchFolder } from '../support/models.js';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const { at } = scratchFolder();
const config = {
  root: here('../../examples'),
  logLevel: 'error',
  resolve: {
    alias: [
      { find: /^three-rtgi$/, replacement: here('../browser/cheap-rtgi.ts') },
      { find: /^three-rtgi\/react$/, replacement: here('../browser/cheap-react.ts') },
    ],
  },
  define: { 'import.meta.env.RTGI_OPTIONS': JSON.stringify(JSON.stringify(CHEAP)) },
  build: { outDir: at('site'), minify: false, manifest: true },
  preview: { host: '127.0.0.1', port: 0 },
};
await build(config);
const server = await preview(config);
afterAll(() => server.close());
const openPage = await openChromium();
const manifest = JSON.parse(readFileSync(at('site/.vite/manifest.json'), 'utf8'));

/** Runs in the page. Every example gets one device, so that SwiftShader compiles each shader once. */
function shareDevice() {
  const requestDevice = Reflect.get(GPUAdapter.prototype, 'requestDevice');
  let device;
  GPUAdapter.prototype.requestDevice = function (descriptor) {
    return (device ??= requestDevice.call(this, descriptor));
  };
}

/** Runs in the page. It ends the example that is running, and its animation loop. */
function endExample() {
  globalThis.gi?.dispose();
  for (let handle = requestAnimationFrame(() => {}); handle > 0; handle--) cancelAnimationFrame(handle);
  for (const element of document.querySelectorAll('canvas, aside')) element.remove();
}

const shared = await openPage(`${server.resolvedUrls.local[0]}?smallest`, {
  // Fiber itself makes a Clock.
  excused: /^THREE\.Clock: This module has been deprecated/,
  prepare: shareDevice,
  lasts: 'file',
});
afterEach(() => expect(shared.seen.complaints.splice(0).join('\n')).toBe(''));

async function open(name) {
  if (name === 'smallest') return shared;
  await shared.page.evaluate(endExample);
  await shared.page.evaluate(`void import('/${(manifest[`${name}.ts`] ?? manifest[`${name}.tsx`]).file}')`);
  return shared;
}

const isRed = ([r, g, b]) => r > 60 && r > 2 * g && r > 2 * b;
const isOrange = ([r, g, b]) => r > 60 && r > 1.4 * g && g > 1.2 * b;

/** A red ball in the middle, lit from the left. three alone would draw no shadow. */
function expectBallAndShadow(picture, shadow: [number, number]) {
  expect(colorAt(picture, 0.46, 0.42)).toSatisfy(isRed);
  const lit = colorAt(picture, 0.1, 0.8, 1)[1];
  expect(lit).toBeGreaterThan(120);
  expect(colorAt(picture, ...shadow)[1]).toBeLessThan(0.6 * lit);
}

test('smallest', async () => {
  const { page, until } = await open('smallest');
  await until(async () => expectBallAndShadow(await pictureOf(page), [0.7, 0.56]));
});

test('bloom', async () => {
  const { page, until } = await open('bloom');
  await until(async () => {
    const picture = await pictureOf(page);
    // Each bar lights the floor before it, farther off than its glow reaches.
    const [left, right] = [colorAt(picture, 0.3, 0.73, 1), colorAt(picture, 0.7, 0.73, 1)];
    expect(left[0]).toBeGreaterThan(Math.max(70, 1.15 * left[2]));
    expect(right[2]).toBeGreaterThan(Math.max(70, 1.15 * right[0]));
    expect(await page.evaluate(async () => (await gi.stats()).rays)).toBeGreaterThan(0);
  });
});

test('character', async () => {
  const { page, until } = await open('character');
  await until(async () => {
    const picture = await pictureOf(page);
    const across = (from) => Array.from({ length: 24 }, (_, i) => colorAt(picture, from + i / 64, 0.55));
    expect(across(0.1).some(isOrange), 'the dancer').toBe(true);
    expect(across(0.52).some(isOrange), 'its image').toBe(true);
  });
});

test('open-world', async () => {
  const { page, until } = await open('open-world');
  await until(async () => {
    const picture = await pictureOf(page);
    const ground = Array.from({ length: 400 }, (_, i) =>
      colorAt(picture, (i % 40) / 41, 0.6 + Math.floor(i / 40) / 30),
    );
    expect(
      ground.some(([r, g, b]) => g > 1.5 * r && g > 1.5 * b),
      'trees',
    ).toBe(true);
    expect(
      ground.some(([r, g]) => r > 140 && r > g),
      'grass in the sun',
    ).toBe(true);
    expect(
      ground.some(([r, g]) => r > 30 && r < 90 && g < 1.3 * r),
      'grass in their shade',
    ).toBe(true);
  });
});

test('sound', async () => {
  const { page, until } = await open('sound');
  for (const [x, heard] of [
    ['0', '5% through the wall'],
    ['-4', '40% through the window'],
    ['4', '100% through the open door'],
  ]) {
    await page.getByRole('slider').fill(x);
    await until(async () => expect(await page.locator('output').textContent()).toBe(heard));
  }
  expect(colorAt(await pictureOf(page), 0.5, 0.7)[1]).toBeGreaterThan(80);
});

test('core', async () => {
  const { page, until } = await open('core');
  await until(async () => {
    const picture = await pictureOf(page);
    const row = (y) => Array.from({ length: 40 }, (_, i) => colorAt(picture, 0.2 + i / 64, y));
    expect(row(0.4).some(isRed), 'the wall').toBe(true);
    expect(
      row(0.75).some(([r, g]) => r < 190 && r > 1.15 * g),
      'its bounce, in the shadow of the cube',
    ).toBe(true);
    expect(
      row(0.75).some(([, g]) => g > 190),
      'the floor in the sun',
    ).toBe(true);
  });
});

// It is the last in the page, since nothing here can unmount it.
test('react, in strict mode and on demand', async () => {
  const { page, until } = await open('react');
  const isLit = async () => expectBallAndShadow(await pictureOf(page), [0.7, 0.64]);
  await until(isLit);
  await page.addStyleTag({ content: 'nav { display: none }' });
  await page.mouse.click(32, 24);
  await until(async () => expect(colorAt(await pictureOf(page), 0.46, 0.42)).toSatisfy(([r, g]) => g > 1.5 * r));
  await page.mouse.click(32, 24);

  const showsProps = async (props, expected) => {
    await page.evaluate((given) => setProps(given), props);
    const stateNow = () => page.evaluate(() => [gi?.settings.intensity, gi?.active, seen.length]);
    await until(async () => expect(await stateNow()).toEqual(expected));
  };
  const isPlain = async () => expect(colorAt(await pictureOf(page), 0.7, 0.64)[1]).toBeGreaterThan(120);
  await showsProps({ intensity: 2, enabled: false }, [2, false, 1]);
  await until(isPlain);
  await showsProps({}, [1, true, 1]);
  await until(isLit);
  await showsProps({ isGone: true }, [undefined, undefined, 1]);
  await until(isPlain);
  await expect(page.evaluate(() => seen[0].render())).rejects.toThrow('disposed');
  await page.close();
});

test('node', async () => {
  const { stderr } = await promisify(execFile)(process.execPath, [
    here('../../examples/node.mjs'),
    at('ball.ppm'),
    '48',
    '4',
  ]);
  expect(stderr).not.toMatch(/THREE|rtgi/i);
  const data = readFileSync(at('ball.ppm')).subarray(-3 * 48 * 48);
  expectBallAndShadow({ width: 48, height: 48, data }, [0.76, 0.64]);
});
