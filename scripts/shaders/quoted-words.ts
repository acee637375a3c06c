// The host's own WGSL is written in strings, so a library's name that no string has is free to be shortened.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { parseSync, Visitor } from 'vite';
import { SOURCE_ROOT } from './link.js';

/** The words in the strings and templates of the adapter for three.js, which is the only caller of the libraries. */
export function quotedWords(): Set<string> {
  const folder = path.join(SOURCE_ROOT, 'three');
  const strings: string[] = [];
  const visitor = new Visitor({
    Literal({ value }): void {
      if (typeof value === 'string') strings.push(value);
    },
    TemplateElement({ value }): void {
      strings.push(value.raw);
    },
  });
  for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    if (/(?<!\.gen|\.test)\.ts$/.test(file))
      visitor.visit(parseSync(file, readFileSync(path.join(folder, file), 'utf8')).program);
  }
  return new Set(strings.join(' ').match(/\w+/g));
}
