import { sameItems } from '../../util/maps.js';
import type { Size } from '../../gpu/resources.js';
import type { WorldChanges } from '../../world/world.js';
import type { DenoiseSettings } from './denoise.js';
import type { CameraDescription } from './view.js';

/** The longest history while the sources of light are changing, and for as long as their light takes to settle after that. */
const CHANGING_HISTORY_FRAMES = 24;
const SETTLING_FRAMES = 16;
/** The probes follow a change for about this long. */
const WARM_UP_FRAMES = 40;

/** How long the scene and the camera have stood still. */
export class Stillness {
  /** Frames before this one that had the same scene. */
  sceneFrames = 0;
  /** Frames before this one that had the same scene and the same camera. */
  pictureFrames = 0;
  /** Frames before this one that had the same lights, emitters and sky. Other changes shorten history only near themselves. */
  #sourceFrames = 0;
  #picture: number[] | undefined;

  note(changes: Pick<WorldChanges, 'anything' | 'sources'>, camera: CameraDescription, size: Size): void {
    const projection = camera.clip_from_view;
    // Jitter moves the projection's centre, and is not a change.
    const picture = [...camera.world_from_view, projection[0], projection[5], ...size];
    const last = this.#picture;
    this.sceneFrames = changes.anything || !last ? 0 : this.sceneFrames + 1;
    this.#sourceFrames = changes.sources || !last ? 0 : this.#sourceFrames + 1;
    this.pictureFrames = this.sceneFrames > 0 && sameItems(last, picture) ? this.pictureFrames + 1 : 0;
    this.#picture = picture;
  }

  /** Makes the next frame count as another picture of the same scene. */
  restartPicture(): void {
    this.#picture &&= [];
    this.pictureFrames = 0;
  }

  reset(): void {
    this.#picture = undefined;
    this.sceneFrames = this.pictureFrames = 0;
  }

  filterSettings(settings: { historyFrames: number; filterLevels: number; fireflyLimit: number }): DenoiseSettings {
    const settled = Math.max(0, this.#sourceFrames - SETTLING_FRAMES);
    return {
      maxFrames: Math.min(settings.historyFrames, CHANGING_HISTORY_FRAMES + settled),
      expectsChange: Number(this.#sourceFrames < WARM_UP_FRAMES),
      fireflyLimit: settings.fireflyLimit,
      levels: settings.filterLevels,
    };
  }
}
