import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

export default defineConfig({
  root: here('.'),
  // The site works under any path.
  base: './',
  build: {
    outDir: here('../dist/viewer'),
    emptyOutDir: true,
    target: 'es2023',
    license: { fileName: 'licenses.md' },
    // three alone is about a megabyte.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    rolldownOptions: {
      input: [here('index.html'), here('benchmark.html')],
      output: { codeSplitting: { groups: [{ name: 'three', test: /three[\\/]build/ }] } },
    },
  },
});
