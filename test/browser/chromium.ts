import { existsSync } from 'node:fs';
import path from 'node:path';
import { chromium, type Page } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { readPng } from '../support/images.js';

const WEBGPU_FLAGS = [
  // With the first flag alone, headless Chromium loses the device. It takes no software driver but its own.
  '--enable-unsafe-webgpu',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  '--use-angle=swiftshader',
  '--use-webgpu-adapter=swiftshader',
  '--disable-quic',
];

/** Options that make a frame affordable on SwiftShader. */
export const CHEAP = { probeBudget: 16, probeDensity: 1, targetMs: null };

export const PATIENCE = { timeout: 300_000, interval: 500 };

const executablePath =
  process.env.RTGI_CHROMIUM ??
  ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name)))
    .find(existsSync);

/**
 * One Chromium for a test file. `open` gives a page, which any error or warning in it fails. It `lasts` for the 'test'
 * or the 'file', and runs `prepare` before its own scripts.
 */
export async function openChromium() {
  if (!executablePath) throw new Error('This test needs chromium on the PATH, or RTGI_CHROMIUM set to one');
  // Chromium brings its own Vulkan driver.
  const env = { ...process.env, VK_ICD_FILENAMES: undefined, VK_DRIVER_FILES: undefined };
  const browser = await chromium.launch({ executablePath, args: WEBGPU_FLAGS, env });
  afterAll(() => browser.close());
  const context = await browser.newContext();
  context.setDefaultTimeout(PATIENCE.timeout);

  return async function open(
    url: string,
    { width = 64, height = 48, withoutWebGpu = false, excused = /^$/, prepare = () => {}, lasts = 'test' } = {},
  ) {
    const page = await context.newPage();
    await page.setViewportSize({ width, height });
    const seen = { complaints: [] as string[], excused: [] as string[], workers: 0 };
    page.on('worker', () => seen.workers++);
    // WebGPU's own errors reach the console as warnings.
    page.on('console', (line) => {
      if (!['error', 'warning'].includes(line.type())) return;
      (excused.test(line.text()) ? seen.excused : seen.complaints).push(line.text());
    });
    page.on('pageerror', (error) => seen.complaints.push(error.stack));
    (lasts === 'test' ? onTestFinished : afterAll)(async () => {
      await page.close();
      expect(seen.complaints.join('\n')).toBe('');
    });
    if (withoutWebGpu) await page.addInitScript(() => delete (Navigator.prototype as { gpu?: GPU }).gpu);
    await page.addInitScript(prepare);
    await page.goto(url);

    /** Waits for `check` to stop throwing, but no longer than the page goes without a complaint. */
    const until = (check: () => unknown) => waitFor(check, seen.complaints);
    return { page, seen, until };
  };
}

async function waitFor(check: () => unknown, complaints: string[]) {
  const deadline = Date.now() + PATIENCE.timeout;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      expect(complaints).toEqual([]);
      if (Date.now() > deadline) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, PATIENCE.interval));
  }
}

/** What the page shows of its canvas, with nothing over it, in sRGB bytes. */
export async function pictureOf(page: Page) {
  return readPng(await page.screenshot({ style: 'body * { visibility: hidden } canvas { visibility: visible }' }));
}
