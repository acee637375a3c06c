import type { WebGPURenderer } from 'three/webgpu';
import type { Content } from './content.js';
import type { Selection } from './dropped.js';
import { loadEnvironment, loadSelectedModels, type NamedEnvironment } from './loaders.js';
import { Models } from './models.js';
import { showStatus } from './page.js';

export interface Opened {
  content?: Content;
  environment?: NamedEnvironment;
}

/** Loads what a selection has. It is all or nothing, so that a bad file leaves the page as it was. */
export async function openSelection(selection: Selection, renderer: WebGPURenderer, aspect: number): Promise<Opened> {
  try {
    const models = await loadSelectedModels(selection, renderer);
    const environment = selection.environment && (await loadEnvironment(selection.environment));
    return { content: models.length > 0 ? new Models(selection, models, aspect) : undefined, environment };
  } finally {
    selection.release?.();
  }
}

export async function openShowcase(): Promise<Content> {
  showStatus('Building the showcase');
  const { showcaseContent } = await import('./showcase.js');
  // Lets the page show that before it is held up.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return showcaseContent();
}

/** What the site's content.json names, or else the showcase. */
export async function openFirst(renderer: WebGPURenderer, aspect: number): Promise<Opened & { content: Content }> {
  const selection = (await (await fetch('content.json')).json()) as Selection;
  const opened = await openSelection(selection, renderer, aspect);
  return { ...opened, content: opened.content ?? (await openShowcase()) };
}
