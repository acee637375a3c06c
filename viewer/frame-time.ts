import { byId } from './page.js';

const UPDATE_SECONDS = 0.5;

/** Shows the mean time from one drawn frame to the next. */
export class FrameTime {
  #seconds = 0;
  #frames = 0;
  #wasDrawn = false;

  /** Call it in each animation frame, with the time since the one before. */
  note(seconds: number, isDrawn: boolean): void {
    if (this.#wasDrawn) {
      this.#seconds += seconds;
      this.#frames++;
    }
    const hasStopped = this.#wasDrawn && !isDrawn;
    this.#wasDrawn = isDrawn;
    if (this.#seconds < UPDATE_SECONDS && !hasStopped) return;
    const ms = ((1000 * this.#seconds) / this.#frames).toFixed(1);
    byId('frame-time').textContent = `${ms} ms a frame${hasStopped ? ', now at rest' : ''}`;
    this.#seconds = this.#frames = 0;
  }
}
