import { sameItems } from '../../util/maps.js';
import type { Size } from '../../gpu/resources.js';
import type { DenoiseSettings } from './denoise.js';
import type { CameraDescription } from './view.js';

/** The longest history while the scene is changing, and for as long as its light takes to settle after that. */
const CHANGING_HISTORY_FRAMES = 24;
const SETTLING_FRAMES = 16;
/** Standard errors that count as a change of light: few when one is expected, and many when it is not. */
const EXPECTED_CHANGE_THRESHOLD = 2;
const UNEXPECTED_CHANGE_THRESHOLD = 4;
/** Probes that have only just been asked for are still filling with light for about this long. */
const WARM_UP_FRAMES = 40;

/** How long the scene and the camera have stood still. */
export class Stillness {
  /** Frames before this one that had the same scene. */
  sceneFrames = 0;
  /** Frames before this one that had the same scene and the same camera. */
  pictureFrames = 0;
  #picture: number[] | undefined;

  note(sceneChanged: boolean, camera: CameraDescription, size: Size): void {
    const projection = camera.clip_from_view;
    // Jitter moves the projection's centre, and is not a change.
    const picture = [...camera.world_from_view, projection[0], projection[5], ...size];
    const last = this.#picture;
    this.sceneFrames = sceneChanged || !last ? 0 : this.sceneFrames + 1;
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
    const settled = Math.max(0, this.sceneFrames - SETTLING_FRAMES);
    return {
      maxFrames: Math.min(settings.historyFrames, CHANGING_HISTORY_FRAMES + settled),
      changeThreshold: this.sceneFrames < WARM_UP_FRAMES ? EXPECTED_CHANGE_THRESHOLD : UNEXPECTED_CHANGE_THRESHOLD,
      fireflyLimit: settings.fireflyLimit,
      levels: settings.filterLevels,
    };
  }
}
