import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Dawn is not safe in worker threads, and a software adapter uses every core by itself.
    pool: 'forks',
    maxWorkers: 2,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    projects: [
      {
        extends: true,
        test: { name: 'quick', include: ['{src,test,scripts,bench}/**/*.test.ts'], exclude: ['test/slow/**'] },
      },
      // These need Chromium, the registry or ../shared, or take minutes. CI runs them.
      { extends: true, test: { name: 'slow', include: ['test/slow/**/*.test.ts'] } },
    ],
  },
});
