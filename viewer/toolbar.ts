// The few controls that are always in sight.
import { byId, showFault } from './page.js';
import type { Viewer } from './viewer.js';

/** Wires the buttons up, and returns what brings them up to date with the viewer. */
export function makeToolbar(viewer: Viewer, onChange: () => void): () => void {
  const [compare, save, open, settings] = ['compare', 'save-still', 'open', 'settings'].map((id) => byId(id));
  compare.addEventListener('click', () => {
    viewer.choices.comparison = viewer.choices.comparison === 'nothing' ? 'three.js alone' : 'nothing';
    viewer.choose('comparison');
    onChange();
  });
  save.addEventListener('click', () => {
    if (viewer.isSaving) return viewer.cancelStill();
    viewer.saveStill().catch(showFault).finally(onChange);
    onChange();
  });
  open.addEventListener('click', () => byId('pick-files').click());
  settings.addEventListener('click', () => {
    settings.ariaExpanded = String(document.body.classList.toggle('with-settings'));
  });

  return () => {
    const { isSaving, hasRays, choices } = viewer;
    compare.hidden = save.hidden = !hasRays;
    compare.ariaPressed = String(choices.comparison !== 'nothing');
    save.textContent = isSaving ? 'Cancel the still' : 'Save a still';
    for (const control of [compare, open, byId('panel')]) control.inert = isSaving;
  };
}
