// The camera that the user chose: kept open, and opened again when a call or another app has taken it.
import { Locks } from "./locks.js";
import { pause } from "./waiting.js";

const RETRY_MS = 1000;
// Browsers choose this rate unasked.
const USUAL_HZ = 30;

/** It has a "change" event whenever `trouble` may have changed. */
export class Camera extends EventTarget {
  /** @type {MediaStreamTrack | null} */
  track = null;
  /** @type {Locks | null} */
  locks = null;
  /** Why it could not be opened, by the name of the browser's error. */
  failure = "";
  /** While a trial is being recorded, its exposure is left alone. */
  recording = false;
  #choices;
  #stopped = false;

  /** @param {Choices} choices */
  constructor(choices) {
    super();
    this.#choices = choices;
  }

  get choices() {
    return this.#choices;
  }

  set choices(choices) {
    this.#choices = choices;
    this.#close();
  }

  /** The reason for which it gives no pictures; empty if it should, or is only being opened. */
  get trouble() {
    if (this.track?.muted || this.failure === "NotReadableError" || this.failure === "ended") {
      return "camera_interrupted";
    }
    return this.failure ? "camera_lost" : "";
  }

  /**
   * @param {HTMLVideoElement} preview
   * @param {(track: MediaStreamTrack) => void} opened
   */
  async keepOpen(preview, opened) {
    while (!this.#stopped) {
      if (this.track?.readyState === "ended") [this.track, this.failure] = [null, "ended"];
      // To ask again at once would fill the screen with prompts.
      if (!this.track && !document.hidden && this.failure !== "NotAllowedError")
        await this.#open(preview, opened);
      // iOS pauses the preview when the page is hidden or a call comes.
      if (this.track && preview.paused && !document.hidden) preview.play().catch(() => {});
      await pause(RETRY_MS, this);
    }
    this.#close();
  }

  stop() {
    this.#stopped = true;
    this.#close();
  }

  /**
   * @param {VideoFrame} picture
   * @returns {Setup}
   */
  setupOf(picture) {
    const { frameRate, zoom } = this.track?.getSettings() ?? {};
    return {
      size: [picture.displayWidth, picture.displayHeight],
      rateHz: Math.round(100 * (frameRate || this.#choices.rateHz)) / 100,
      lens: this.track?.label ?? "",
      zoom: (zoom ?? 1).toFixed(2),
      orientation: String(screen.orientation.angle),
    };
  }

  /**
   * @param {HTMLVideoElement} preview
   * @param {(track: MediaStreamTrack) => void} opened
   */
  async #open(preview, opened) {
    const choices = this.#choices;
    try {
      const stream = await openLens(choices);
      const [track] = stream.getVideoTracks();
      const locks = new Locks(track);
      await locks.lockFocus();
      if (this.#stopped || choices !== this.#choices) return track.stop();
      [this.track, this.locks, this.failure, preview.srcObject] = [track, locks, "", stream];
      for (const event of ["mute", "unmute", "ended"]) track.addEventListener(event, () => this.#changed());
      opened(track);
      locks.keepExposure(preview, () => this.recording).catch(reportError);
    } catch (error) {
      this.failure = error instanceof Error ? error.name : "Error";
    }
    this.#changed();
  }

  #close() {
    this.track?.stop();
    this.track = null;
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

export async function lenses() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  return devices.filter(({ kind, label }) => kind === "videoinput" && label);
}

/**
 * A lens is remembered by its label, as its ID may be new each day. Labels are told only once a camera is open.
 * @param {Choices} choices
 */
async function openLens({ lens, size: [width, height], rateHz }) {
  // Asked for a rate, Chrome discards frames that follow each other too closely. So the usual one is not asked.
  const rate = rateHz === USUAL_HZ ? {} : { frameRate: rateHz };
  const open = (/** @type {MediaTrackConstraints} */ which) =>
    navigator.mediaDevices.getUserMedia({
      video: { width, height, ...rate, resizeMode: "none", ...which },
    });
  const stream = await open({ facingMode: "environment" });
  const [track] = stream.getVideoTracks();
  const chosen = (await lenses()).find(({ label }) => label === lens && label !== track.label);
  if (!chosen) return stream;
  track.stop();
  return open({ deviceId: { exact: chosen.deviceId } });
}
