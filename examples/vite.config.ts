import { defineConfig } from 'vite';

export default defineConfig({
  // `three-rtgi` is this checkout's source, as tsconfig.json has it.
  resolve: { tsconfigPaths: true },
  // The package says that it has no side effects, and an example is nothing else.
  build: { rolldownOptions: { treeshake: false } },
});
