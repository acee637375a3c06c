// The published package as a page gets it: bundled by Vite for `import { RTGI }`, minified, and without three.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import type { Rolldown } from 'vite';
import type { RTGI } from '../src/index.js';

export interface Chunk {
  name: string;
  fileName: string;
  code: string;
  gzippedBytes: number;
}

export interface Page {
  RTGI: typeof RTGI;
  /** The chunks that the page has asked for, in order. */
  requested: Chunk[];
  /** Runs for each of them. A promise that it returns holds the chunk back, or fails it. */
  onRequest?: (chunk: Chunk) => Promise<void> | undefined;
  close(): void;
}

const ENTRY = 'page';

/** `root` is the package's, whose `dist` must be built. */
export async function bundle(root: string): Promise<{ chunks: Chunk[]; warnings: string[] }> {
  const { build } = await import('vite');
  const library = JSON.stringify(path.join(root, 'dist/index.js'));
  const entry: Rolldown.Plugin = {
    name: ENTRY,
    resolveId: (id) => (id === ENTRY ? id : undefined),
    load: (id) => (id === ENTRY ? `import { RTGI } from ${library}; globalThis.bundledRTGI = RTGI;` : undefined),
  };
  const warnings: string[] = [];
  const onLog = (level: string, { message }: Rolldown.RolldownLog): void => {
    if (level === 'warn') warnings.push(message);
  };
  const { output } = (await build({
    configFile: false,
    logLevel: 'error',
    plugins: [entry],
    build: { write: false, modulePreload: false, rolldownOptions: { input: ENTRY, external: /^three(\/|$)/, onLog } },
  })) as Rolldown.RolldownOutput;
  const chunks = output
    .filter((file) => file.type === 'chunk')
    .map(({ name, fileName, code }) => ({ name, fileName, code, gzippedBytes: gzipSync(code, { level: 9 }).length }));
  return { chunks, warnings };
}

/** Runs a new copy of the bundle in this process, which has downloaded nothing yet. */
export async function openPage(root: string, chunks: readonly Chunk[]): Promise<Page> {
  // It lies within the package, to find the same three.
  mkdirSync(path.join(root, 'build'), { recursive: true });
  const folder = mkdtempSync(path.join(root, 'build/page-'));
  const scope = globalThis as Record<string, unknown>;
  const page = { requested: [] as Chunk[], close: () => rmSync(folder, { recursive: true }) } as Page;
  scope[folder] = (index: number): Promise<void> | undefined => {
    page.requested.push(chunks[index]);
    return page.onRequest?.(chunks[index]);
  };
  for (const [index, { fileName, code }] of chunks.entries()) {
    mkdirSync(path.dirname(path.join(folder, fileName)), { recursive: true });
    writeFileSync(path.join(folder, fileName), `await globalThis[${JSON.stringify(folder)}](${index});\n${code}`);
  }
  await import(pathToFileURL(path.join(folder, chunks[0].fileName)).href);
  return Object.assign(page, { RTGI: scope.bundledRTGI as typeof RTGI });
}
