// What the viewer and the benchmark page share. Text from files only ever goes into the page as text.
import WebGL from 'three/addons/capabilities/WebGL.js';
import { WebGPURenderer } from 'three/webgpu';
import type { RTGIOptions } from '../src/index.js';
import { deviceOf } from '../src/three/internals/backend.js';
import { adapterLimits } from '../src/view/gltf/device-limits.js';
import { LoopedLighting } from '../src/view/light-loop.js';

export const byId = <Found extends HTMLElement = HTMLElement>(id: string): Found =>
  document.getElementById(id) as Found;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** With no `share` the bar only shows that something is going on. With no `text` it goes away. */
export function showStatus(text?: string, share?: number): void {
  const status = byId('status');
  status.hidden = text === undefined;
  status.querySelector('span')!.textContent = text ?? '';
  const bar = status.querySelector('progress')!;
  if (share === undefined) bar.removeAttribute('value');
  else bar.value = share;
}

const MAX_MESSAGES = 4;

/** It stays until it is clicked, or until something else is opened. */
export function showFault(fault: unknown): void {
  const text = fault instanceof Error ? fault.message.replace(/THREE\.\w+: /, '') : String(fault);
  const message = Object.assign(element('button', text), { className: 'card', title: 'Dismiss' });
  message.addEventListener('click', () => message.remove());
  const list = byId('messages');
  list.append(message);
  if (list.children.length > MAX_MESSAGES) list.firstElementChild!.remove();
}

export function clearFaults(): void {
  byId('messages').replaceChildren();
}

export function download(name: string, blob: Blob): void {
  const link = Object.assign(element('a'), { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

export function downloadJson(name: string, value: unknown): void {
  download(name, new Blob([`${JSON.stringify(value, null, 2)}\n`], { type: 'application/json' }));
}

/** The page's `?name=value` pairs. A value is JSON or a bare word, as for `rtgi render --set`. */
export function optionsInAddress(): RTGIOptions & Record<string, unknown> {
  const parse = (text: string): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  };
  return Object.fromEntries([...new URLSearchParams(location.search)].map(([name, text]) => [name, parse(text)]));
}

/** The picture's width over its height. */
export function pictureAspect(): number {
  const { clientWidth, clientHeight } = byId('picture');
  return Math.max(1, clientWidth) / Math.max(1, clientHeight);
}

function whyNoWebGpu(): string {
  if (!isSecureContext)
    return 'Browsers offer it only to pages that come over HTTPS or from this machine, and this one does not.';
  return navigator.gpu
    ? 'This browser has it, but found no graphics card that it will use. Turn on hardware acceleration in its settings, or update the graphics driver.'
    : 'This browser does not have it, or has it turned off. Try a current Chrome, Edge, Safari or Firefox.';
}

export function showWhyUnlit(renderer: WebGPURenderer, fault: Error): void {
  const notice = byId('unlit');
  notice.hidden = false;
  notice.querySelector('p')!.textContent = deviceOf(renderer)
    ? `${fault.message}.`
    : `Bounce light, reflections and shadows need WebGPU. ${whyNoWebGpu()}`;
}

function explainNoWebGpu(): void {
  const instead = 'You can also render a picture with no browser: npx rtgi render model.glb';
  document.body.className = 'page';
  document.body.replaceChildren(
    element('main', element('h1', 'This page needs WebGPU'), element('p', whyNoWebGpu()), element('p', instead)),
  );
}

/** Runs a page on its canvas, or says why it cannot. A page that can do without rays may run on WebGL, with no adapter. */
export async function startPage(
  needs: 'WebGPU' | 'WebGPU or WebGL',
  run: (renderer: WebGPURenderer, adapter: GPUAdapter | undefined) => Promise<void>,
): Promise<void> {
  const powerPreference = 'high-performance';
  const adapter = (await (navigator.gpu as GPU | undefined)?.requestAdapter({ powerPreference })) ?? undefined;
  if (!adapter && (needs === 'WebGPU' || !WebGL.isWebGL2Available())) return explainNoWebGpu();
  try {
    const renderer = new WebGPURenderer({
      canvas: byId<HTMLCanvasElement>('picture'),
      powerPreference,
      ...(adapter ? { requiredLimits: adapterLimits(adapter) } : { forceWebGL: true }),
    });
    renderer.lighting = new LoopedLighting();
    await run(await renderer.init(), adapter);
  } catch (fault) {
    showStatus();
    showFault(fault);
  }
}
