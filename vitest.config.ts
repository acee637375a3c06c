import { defineConfig } from 'vitest/config';
import type { Reporter } from 'vitest/node';

/** A test that cannot run is skipped with a notice. In CI every test must run. */
const failOnSkips: Reporter = {
  onTestRunEnd(modules) {
    for (const test of modules.flatMap(({ children }) => [...children.allTests('skipped')])) {
      console.error(`Skipped, which fails in CI: ${test.module.relativeModuleId} > ${test.fullName}`);
      process.exitCode = 1;
    }
  },
};

export default defineConfig({
  test: {
    // Dawn is not safe in worker threads, and a software adapter uses every core by itself.
    pool: 'forks',
    maxWorkers: 2,
    reporters: process.env.CI ? ['default', failOnSkips] : ['default'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'quick',
          include: ['{src,test,scripts,bench}/**/*.test.ts'],
          exclude: ['test/slow/**'],
          // A picture's noise depends on the order in which workgroups reach an atomic counter. With one thread, the
          // software adapter keeps one order. The slow tests run with all threads, so that races still show.
          env: { LP_NUM_THREADS: '1' },
        },
      },
      // These need Chromium, Deno, the registry or ../shared, or take minutes. CI runs them.
      { extends: true, test: { name: 'slow', include: ['test/slow/**/*.test.ts'] } },
    ],
  },
});
