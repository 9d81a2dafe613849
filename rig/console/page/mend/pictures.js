// Every view's picture of an instant. Those of the next step are fetched and decoded before its key is pressed.
import { askPicture } from "./requests.js";

/** The longest step that is expected to be repeated, in instants. */
const LONGEST_STEP = 10;

export class Pictures {
  /** @type {{instant: number, pictures: Promise<ImageBitmap | null>[]}} */
  #now = { instant: -1, pictures: [] };
  #next = this.#now;
  #step = 1;

  /**
   * @param {MendTrial} trial
   * @param {(error: unknown) => void} failed
   */
  constructor(trial, failed) {
    this.trial = trial;
    this.failed = failed;
  }

  /**
   * Whoever shows them closes them.
   * @param {number} instant
   */
  at(instant) {
    if (instant === this.#now.instant) return this.#now.pictures;
    const step = instant - this.#now.instant;
    this.#step = Math.abs(step) <= LONGEST_STEP ? step : 1;
    const wasted = this.#next.instant === instant ? [] : this.#next.pictures;
    for (const picture of wasted) picture.then((bitmap) => bitmap?.close());
    this.#now = this.#next.instant === instant ? this.#next : this.#fetch(instant);
    this.#next = { instant: -1, pictures: [] };
    return this.#now.pictures;
  }

  prefetch() {
    const instant = this.#now.instant + this.#step;
    if (this.#next.instant < 0 && instant >= 0 && instant < this.trial.instants)
      this.#next = this.#fetch(instant);
  }

  /** @param {number} instant */
  #fetch(instant) {
    // A video that has been moved away leaves its view blank, and the others in use.
    const pictures = this.trial.views.map(async ({ filmed }, view) =>
      filmed ? askPicture(view, instant).catch((error) => this.failed(error) ?? null) : null,
    );
    return { instant, pictures };
  }
}
