// Files that the user drops or picks, as a list of things to show.
import type { ContentList } from '../src/cli/view-content.js';
import { unescapeUri } from '../src/view/gltf/resources.js';
import { byId, showFault } from './page.js';

/** Files by their paths, which have forward slashes. */
export type Files = Map<string, File>;

export interface Selection extends ContentList {
  /** The URL of a file that a model names, if it came along. */
  find?: (uri: string) => string | undefined;
  /** Frees the URLs. */
  release?: () => void;
}

async function addEntry(entry: FileSystemEntry, files: Files): Promise<void> {
  if (entry.isFile) {
    const file = await new Promise<File>((...settle) => (entry as FileSystemFileEntry).file(...settle));
    return void files.set(entry.fullPath.slice(1), file);
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // A reader gives a folder in batches, and then an empty one.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((...settle) => reader.readEntries(...settle));
    if (batch.length === 0) return;
    await Promise.all(batch.map((child) => addEntry(child, files)));
  }
}

async function filesOf({ items }: DataTransfer): Promise<Files> {
  const files: Files = new Map();
  // The items are gone once the event has returned.
  const dropped = [...items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  for (const thing of dropped) {
    if (thing instanceof File) files.set(thing.name, thing);
    else if (thing) await addEntry(thing, files);
  }
  return files;
}

const nameOf = (path: string): string => path.split('/').at(-1)!;
/** Systems differ on case and on how they store accents. */
const keyOf = (path: string): string => path.normalize().toLowerCase();

function joined(model: string, uri: string): string {
  const parts = model.split('/').slice(0, -1);
  for (const part of uri.split(/[/\\]/)) {
    if (part === '..') parts.pop();
    else if (part !== '.') parts.push(part);
  }
  return parts.join('/');
}

/** The path from a model's folder to another file, for a view file that is saved beside the model. */
function relative(model: string, file: string): string {
  const [from, to] = [model.split('/').slice(0, -1), file.split('/')];
  while (from.length > 0 && from[0] === to[0]) for (const parts of [from, to]) parts.shift();
  return [...from.map(() => '..'), ...to].join('/');
}

/** The first model and the first environment among `files`. */
function selectionOf(files: Files): Selection {
  const paths = [...files.keys()].toSorted();
  const [model, sky] = [/\.(glb|gltf)$/i, /\.(hdr|exr)$/i].map((kind) => paths.find((path) => kind.test(path)));
  if (!model && !sky) throw new Error('There is no .glb, .gltf, .hdr or .exr among those files');
  const urls: string[] = [];
  const urlOf = (path: string): string => urls[urls.push(URL.createObjectURL(files.get(path)!)) - 1];
  return {
    models: model ? [{ url: urlOf(model), name: nameOf(model) }] : [],
    environment: sky ? { url: urlOf(sky), name: model ? relative(model, sky) : nameOf(sky) } : undefined,
    find(uri): string | undefined {
      const wanted = keyOf(joined(model!, unescapeUri(uri)));
      // Files that are picked one by one come with no folders.
      const found =
        paths.find((path) => keyOf(path) === wanted) ?? paths.find((path) => keyOf(path) === nameOf(wanted));
      return found && urlOf(found);
    },
    release: () => urls.forEach((url) => URL.revokeObjectURL(url)),
  };
}

/** Calls `open` with whatever is dropped on the page, or picked in one of its file inputs. */
export function acceptFiles(open: (selection: Selection) => Promise<void>): void {
  const accept = (files: Promise<Files> | Files): void =>
    void Promise.resolve(files).then(selectionOf).then(open).catch(showFault);
  const zone = byId('drop-zone');
  addEventListener('dragover', (event) => {
    event.preventDefault();
    zone.hidden = false;
  });
  addEventListener('dragleave', () => (zone.hidden = true));
  addEventListener('drop', (event) => {
    event.preventDefault();
    zone.hidden = true;
    accept(filesOf(event.dataTransfer!));
  });
  for (const input of document.querySelectorAll<HTMLInputElement>('input[type=file]')) {
    input.addEventListener('change', () => {
      accept(new Map([...input.files!].map((file) => [file.webkitRelativePath || file.name, file])));
      input.value = '';
    });
  }
}
