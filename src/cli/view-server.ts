import { once } from 'node:events';
import { open, readdir } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { naming } from '../view/file-error.js';
import type { OpenFile, ServedContent } from './view-content.js';

const ADDRESS = '127.0.0.1';

/** The types of the viewer's own files. The user's are always plain bytes, so that none of them can be run as a page. */
const TYPES: Record<string, string | undefined> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

const HEADERS = {
  'Cache-Control': 'no-store',
  'X-Content-Type-Options': 'nosniff',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Content-Security-Policy': "connect-src 'self' blob: data:; img-src 'self' blob: data:; frame-ancestors 'none'",
};

/** Serves until the process ends, and resolves to its URL. A request is looked up in a list, never joined to a path. */
export async function serveViewer(viewerFolder: string, content: ServedContent, port: number): Promise<string> {
  const routes = new Map<string, { openFile: OpenFile; type?: string }>();
  for (const name of await naming(viewerFolder, () => readdir(viewerFolder, { recursive: true })))
    routes.set(`/${name.replaceAll(path.sep, '/')}`, {
      openFile: () => open(path.join(viewerFolder, name)),
      type: TYPES[path.extname(name)],
    });
  routes.set('/', routes.get('/index.html')!);
  for (const [url, openFile] of content.files) routes.set(`/${url}`, { openFile });

  async function answer({ headers, method, url = '' }: IncomingMessage, response: ServerResponse): Promise<void> {
    const say = (status: number, text: string, type = 'text/plain'): void =>
      void response.writeHead(status, { ...HEADERS, 'Content-Type': type }).end(text);
    // Another site can point its own name at this machine, and its pages could then read the answers.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? '')) return say(403, 'Wrong Host header');
    if (method !== 'GET' && method !== 'HEAD') return say(405, 'Only GET and HEAD');
    const [name] = url.split('?');
    if (name === '/content.json') return say(200, JSON.stringify(content.list), 'application/json');
    const route = routes.get(name);
    const file = await route?.openFile().catch(() => undefined);
    try {
      const stats = await file?.stat();
      if (!file || !stats?.isFile()) return say(404, 'Not found');
      response.writeHead(200, {
        ...HEADERS,
        'Content-Type': route?.type ?? 'application/octet-stream',
        'Content-Length': stats.size,
      });
      await pipeline(file.createReadStream({ autoClose: false }), response);
    } finally {
      await file?.close();
    }
  }

  // A browser may leave in the middle of a file.
  const server = createServer((request, response) => void answer(request, response).catch(() => response.destroy()));
  await naming(`port ${port}`, () => once(server.listen(port, ADDRESS), 'listening'));
  return `http://${ADDRESS}:${(server.address() as AddressInfo).port}/`;
}
