import { createRequire } from 'node:module';

interface Manifest {
  version: string;
  peerDependencies: Record<string, string>;
}

export const manifest = createRequire(import.meta.url)('../../package.json') as Manifest;
