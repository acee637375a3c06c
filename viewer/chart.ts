import type { RTGIStats } from '../src/index.js';
import { element } from './page.js';

/** Passes of one technique begin with one word, and share a colour. */
const HUES = [35, 205, 150, 285, 350, 75, 240];
const MAX_ROWS = 16;

function row(name: string, ms: number, share: number, color: string): HTMLElement {
  const bar = element('i');
  Object.assign(bar.style, { width: `${100 * share}%`, background: color });
  return element('div', element('span', name), bar, element('span', ms.toFixed(2)));
}

/** A bar for each of the dearest passes, in the frame's order, and one for the rest. */
export function drawChart(into: HTMLElement, passes: RTGIStats['passes'], note: string, maxRows = MAX_ROWS): void {
  const sum = (some: RTGIStats['passes']): number => some.reduce((total, { ms }) => total + ms, 0);
  const byCost = passes.toSorted((a, b) => b.ms - a.ms);
  const rest = byCost.slice(maxRows);
  const longest = Math.max(byCost[0]?.ms ?? 0, sum(rest)) || 1;
  const techniques = [...new Set(passes.map(({ name }) => name.split(' ')[0]))];
  const colorOf = (name: string): string =>
    `hsl(${HUES[techniques.indexOf(name.split(' ')[0]) % HUES.length]} 80% 64%)`;
  into.replaceChildren(
    element('h2', passes.length > 0 ? `${sum(passes).toFixed(2)} ms of lighting` : 'No pass times'),
    element('p', passes.length > 0 ? note : 'They need a lit frame, and a GPU with timestamp queries.'),
    ...passes.filter((pass) => !rest.includes(pass)).map(({ name, ms }) => row(name, ms, ms / longest, colorOf(name))),
    ...(rest.length > 0 ? [row(`${rest.length} others`, sum(rest), sum(rest) / longest, 'var(--dim)')] : []),
  );
}
