import { MathUtils } from 'three/webgpu';
import { byId } from './page.js';

const KEY_STEPS: Record<string, number | undefined> = { ArrowLeft: -0.05, ArrowRight: 0.05 };

/** Lets the pointer and the arrow keys move the line between two pictures. `onMove` gets its place, from 0 to 1. */
export function watchSplit(onMove: (place: number) => void): void {
  const handle = byId('split-handle');
  let place = 0.5;

  function moveTo(wanted: number): void {
    place = MathUtils.clamp(wanted, 0, 1);
    byId('split').style.left = `${100 * place}%`;
    handle.ariaValueNow = (100 * place).toFixed(0);
    onMove(place);
  }

  handle.addEventListener('pointerdown', ({ pointerId }) => handle.setPointerCapture(pointerId));
  handle.addEventListener('pointermove', ({ pointerId, clientX }) => {
    if (handle.hasPointerCapture(pointerId)) moveTo(clientX / innerWidth);
  });
  handle.addEventListener('keydown', ({ key }) => moveTo(place + (KEY_STEPS[key] ?? 0)));
  moveTo(place);
}

/** With no `label` there is no line. */
export function showSplit(label: string | undefined): void {
  byId('split').hidden = label === undefined;
  byId('split-left').textContent = label ?? '';
}
