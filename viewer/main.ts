import { acceptFiles } from './dropped.js';
import { openFirst, openSelection, openShowcase, type Opened } from './open.js';
import { clearFaults, optionsInAddress, pictureAspect, showFault, showStatus, startPage } from './page.js';
import { makePanel } from './panel.js';
import { makeToolbar } from './toolbar.js';
import { Viewer } from './viewer.js';

void startPage('WebGPU or WebGL', async (renderer) => {
  const { resolution = 1, ...options } = optionsInAddress();
  if (!(typeof resolution === 'number' && resolution > 0 && resolution <= 1))
    throw new RangeError('"resolution" must be a number over 0, and 1 at most');
  const first = await openFirst(renderer, pictureAspect()).catch(async (fault: unknown) => {
    showFault(fault);
    return { content: await openShowcase() };
  });
  const viewer = new Viewer(renderer, first, options, resolution);

  let latest: Promise<Opened> | undefined;
  async function open(opening: Promise<Opened>): Promise<void> {
    clearFaults();
    latest = opening;
    const opened = await opening.finally(showStatus);
    if (opening !== latest) return;
    viewer.show(opened);
    refresh();
  }

  const reopenShowcase = (): void => void open(openShowcase().then((content) => ({ content }))).catch(showFault);
  const controls = [makePanel(viewer, reopenShowcase, refresh), makeToolbar(viewer, refresh)];
  function refresh(): void {
    for (const update of controls) update();
  }
  refresh();
  viewer.gi.addEventListener('error', refresh);
  acceptFiles((selection) => open(openSelection(selection, renderer, pictureAspect())));
});
