import { acceptFiles } from './dropped.js';
import { openFirst, openSelection, openShowcase, type Opened } from './open.js';
import { clearFaults, optionsInAddress, showFault, showStatus, startPage } from './page.js';
import { makePanel } from './panel.js';
import { Viewer } from './viewer.js';

const aspect = (): number => innerWidth / Math.max(1, innerHeight);

void startPage(async (renderer) => {
  const { resolution = 1, ...options } = optionsInAddress();
  if (!(typeof resolution === 'number' && resolution > 0 && resolution <= 1))
    throw new RangeError('"resolution" must be a number over 0, and 1 at most');
  const first = await openFirst(renderer, aspect()).catch(async (fault: unknown) => {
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
    refreshPanel();
  }

  const refreshPanel = makePanel(
    viewer,
    () => void open(openShowcase().then((content) => ({ content }))).catch(showFault),
  );
  refreshPanel();
  acceptFiles((selection) => open(openSelection(selection, renderer, aspect())));
});
