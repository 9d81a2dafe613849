// Every view's picture of an instant. Those of the next step and the next jump are decoded before the key is pressed.
import { askPicture, expectInstant } from "./requests.js";

/** The longest step that is expected to be repeated, in instants. */
const LONGEST_STEP = 10;

/** The pointer is resting once it has been still for this many milliseconds. */
const RESTING_MS = 40;
let resting = 0;

/**
 * A click follows the pointer by some tenths of a second, in which the console can find the pictures.
 * @param {HTMLElement | SVGElement} element
 * @param {(event: PointerEvent) => number | undefined} instantAt Where a click would go.
 */
export function expectUnderPointer(element, instantAt) {
  element.onpointerleave = () => clearTimeout(resting);
  element.onpointermove = (event) => {
    const instant = event.buttons ? undefined : instantAt(event);
    clearTimeout(resting);
    if (instant !== undefined) resting = setTimeout(() => expectInstant(instant), RESTING_MS);
  };
}

export class Pictures {
  /** @type {{instant: number, pictures: Promise<ImageBitmap | null>[]}} */
  #now = { instant: -1, pictures: [] };
  #next = this.#now;
  #step = 1;
  /** @type {{instant: number, bitmaps: Map<number, ImageBitmap>}} By view, those that have come. */
  #jump = { instant: -1, bitmaps: new Map() };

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

  /**
   * Takes those pictures of a jump's target that the console has ready, so it never holds up a step.
   * @param {number} instant
   */
  async prepareJump(instant) {
    if (instant !== this.#jump.instant) {
      for (const bitmap of this.#jump.bitmaps.values()) bitmap.close();
      this.#jump = { instant, bitmaps: new Map() };
    }
    const jump = this.#jump;
    for (const [view, { filmed }] of this.trial.views.entries()) {
      if (!filmed || jump.bitmaps.has(view)) continue;
      const bitmap = await askPicture(view, instant, true).catch(() => null);
      if (jump !== this.#jump || jump.bitmaps.has(view)) return bitmap?.close();
      if (bitmap) jump.bitmaps.set(view, bitmap);
    }
  }

  /** @param {number} instant */
  #fetch(instant) {
    const prepared = this.#jump.instant === instant ? this.#jump.bitmaps : null;
    if (prepared) this.#jump = { instant: -1, bitmaps: new Map() };
    // A video that has been moved away leaves its view blank, and the others in use.
    const pictures = this.trial.views.map(async ({ filmed }, view) =>
      filmed
        ? (prepared?.get(view) ?? askPicture(view, instant).catch((error) => this.failed(error) ?? null))
        : null,
    );
    return { instant, pictures };
  }
}
