import { fileURLToPath } from 'node:url';
import path from 'node:path';
import { createServer } from 'vite';
import { afterAll } from 'vitest';

/** Serves the pages of this folder, and the files of `folder`, to a test file. Returns the address. */
export async function servePages(folder: string) {
  const server = await createServer({
    configFile: false,
    logLevel: 'error',
    root: fileURLToPath(new URL('.', import.meta.url)),
    publicDir: folder,
    cacheDir: path.join(folder, '.vite'),
    server: { host: '127.0.0.1', port: 0, watch: null },
  });
  afterAll(() => server.close());
  await server.listen();
  return server.resolvedUrls.local[0];
}
