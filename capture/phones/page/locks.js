// Holding a camera's focus and exposure. Chrome for Android can, on most phones, and Safari can't.
import { pause } from "./waiting.js";

// Android doesn't tell where its autofocus is. One distance, the same every day, keeps the lens as it was
// calibrated, and a phone's small lens is then sharp through a room.
const FOCUS_M = 3;
// The exposure is given this long to settle, and is looked at this often.
const SETTLE_MS = 700;
// Pictures whose brightness differs by less than this factor are exposed alike.
const ALIKE = 1.3;
// Android keeps a locked exposure's time but not always its gain. After so many bad tries it stays automatic.
const MOST_TRIES = 3;

export class Locks {
  /** "locked" or "auto". */
  focus = "auto";
  /** "locked" or "auto". It counts as locked while a lock is being tried. */
  exposure = "auto";
  #track;

  /** @param {MediaStreamTrack} track */
  constructor(track) {
    this.#track = track;
  }

  async lockFocus() {
    const { focusMode, focusDistance: range } = this.#track.getCapabilities();
    if (focusMode?.includes("manual")) {
      const focusDistance = Math.max(Math.min(FOCUS_M, range?.max || FOCUS_M), range?.min ?? 0);
      await this.#set({ focusMode: "manual", ...(range ? { focusDistance } : {}) });
    }
    // A mode of "none" is a lens that has no autofocus.
    if (["manual", "none"].includes(this.#track.getSettings().focusMode ?? "")) this.focus = "locked";
  }

  /**
   * Locks the exposure, and finds it again when the light has changed or the phone has been aimed elsewhere.
   * @param {HTMLVideoElement} preview
   * @param {() => boolean} isRecording No lock is begun or ended then, unless it has just spoilt the picture.
   */
  async keepExposure(preview, isRecording) {
    if (!this.#track.getCapabilities().exposureMode?.includes("manual")) return;
    this.exposure = "locked";
    const isLive = () => this.#track.readyState === "live";
    for (let tries = 0; tries < MOST_TRIES && isLive(); ) {
      await pause(SETTLE_MS);
      if (isRecording()) continue;
      const wanted = brightness(preview);
      const isAlike = () => Math.abs(Math.log(brightness(preview) / wanted)) < Math.log(ALIKE);
      await this.#set({ exposureMode: "manual" });
      await pause(SETTLE_MS);
      tries = this.#track.getSettings().exposureMode === "manual" && isAlike() ? 0 : tries + 1;
      while (!tries && isLive() && (isRecording() || isAlike())) await pause(SETTLE_MS);
      await this.#set({ exposureMode: "continuous" });
    }
    this.exposure = "auto";
  }

  /** @param {MediaTrackConstraintSet} wanted */
  async #set(wanted) {
    // A refusal shows in the settings that are read back.
    await this.#track.applyConstraints({ advanced: [wanted] }).catch(() => {});
  }
}

/**
 * The sum of the colours over a grid of 16 × 16 points. Each point adds 1 too, so that it is never 0.
 * @param {HTMLVideoElement} preview
 */
function brightness(preview) {
  const pen = new OffscreenCanvas(16, 16).getContext("2d");
  pen?.drawImage(preview, 0, 0, 16, 16);
  const values = pen?.getImageData(0, 0, 16, 16).data ?? new Uint8ClampedArray();
  return values.reduce((sum, value, index) => sum + (index % 4 === 3 ? 1 : value), 0);
}
