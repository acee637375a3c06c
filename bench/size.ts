// npm run bench -- size: what a browser downloads of ours, minified and gzipped, for `import { RTGI }`.
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import type { Rolldown } from 'vite';
import { describe } from './rig.js';

const ENTRY = 'three-lines';

const kilobytesOf = (chunks: Rolldown.OutputChunk[]): number =>
  chunks.reduce((sum, { code }) => sum + gzipSync(code, { level: 9 }).length, 0) / 1000;

export async function run(): Promise<void> {
  const { build } = await import('vite');
  const library = fileURLToPath(new URL('../src/index.js', import.meta.url));
  const entry: Rolldown.Plugin = {
    name: ENTRY,
    resolveId: (id) => (id === ENTRY ? id : undefined),
    load: (id) =>
      id === ENTRY ? `import { RTGI } from ${JSON.stringify(library)}; globalThis.RTGI = RTGI;` : undefined,
  };
  const { output } = (await build({
    configFile: false,
    logLevel: 'error',
    plugins: [entry],
    build: { write: false, modulePreload: false, rolldownOptions: { input: ENTRY, external: /^three(\/|$)/ } },
  })) as Rolldown.RolldownOutput;
  const chunks = new Map(output.filter((file) => file.type === 'chunk').map((chunk) => [chunk.fileName, chunk]));
  const atOnce = new Set([output[0]]);
  for (const { imports } of atOnce) for (const name of imports) if (chunks.has(name)) atOnce.add(chunks.get(name)!);
  console.log(describe({ name: 'at once, gzipped', value: kilobytesOf([...atOnce]), atMost: 120, unit: ' KB' }));
  for (const chunk of chunks.values())
    if (!atOnce.has(chunk)) console.log(`     on first use, ${chunk.name}: ${kilobytesOf([chunk]).toFixed(1)} KB`);
}
