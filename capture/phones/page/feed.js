// From the camera through the encoder into the backlog, with the reason for every picture that doesn't get there.
import { Clock } from "./clock.js";
import { Encoder } from "./encoder.js";
import { Pictures } from "./pictures.js";

// An encoder counts as behind, or as failed, for this long after it last was. A failed one is then tried again.
const REMEMBERED_MS = 2000;

/** It has a "change" event when the page is hidden or shown, or the camera comes or goes. */
export class Feed extends EventTarget {
  clock = new Clock();
  /** @type {Setup | null} That of the newest picture, since the camera was last opened. */
  setup = null;
  /** While this is set, pictures are let go for that reason. */
  held = "";
  #camera;
  #backlog;
  #pictures = new Pictures(
    (picture, pageMs) => this.#take(picture, pageMs),
    () => this.#lose("encoder_behind"),
  );
  /** @type {{ encoder: Encoder, run: string } | null} */
  #encoding = null;
  /** The first cause that has cost pictures since the last one that was kept. */
  #reason;
  #behindMs = -Infinity;
  #failedMs = -Infinity;

  /**
   * @param {import("./camera.js").Camera} camera
   * @param {import("./backlog.js").Backlog} backlog
   * @param {HTMLVideoElement} preview
   * @param {string} absence Why it has not been filming, if the backlog has a run to go on with.
   * @param {AbortSignal} signal
   */
  constructor(camera, backlog, preview, absence, signal) {
    super();
    this.#camera = camera;
    this.#backlog = backlog;
    this.#reason = backlog.run ? absence : "";
    document.addEventListener("visibilitychange", () => this.#newClock(), { signal });
    camera.addEventListener("change", () => this.#noteTrouble());
    camera.keepOpen(preview, (track) => {
      this.setup = null;
      this.#pictures.follow(track, preview);
    });
    signal.addEventListener("abort", () => {
      camera.stop();
      this.#encoding?.encoder.close();
    });
  }

  /** Whether the pictures no longer fit the run's video. */
  get changed() {
    const run = this.#backlog.run;
    return Boolean(run && this.setup) && JSON.stringify(run?.setup) !== JSON.stringify(this.setup);
  }

  /** Why pictures are being lost now, as a trial records it; empty if none are. */
  get trouble() {
    const lately = (/** @type {number} */ thenMs) => performance.now() - thenMs < REMEMBERED_MS;
    if (this.#stoppage) return this.#stoppage;
    if (this.#backlog.full) return "phone_full";
    if (lately(this.#failedMs)) return "encoder_failed";
    if (this.#reason === "page_reloaded") return this.#reason;
    return lately(this.#behindMs) ? "encoder_behind" : "";
  }

  /** One more than the number of the last frame, counting those that wait for the encoder. */
  get nextSequence() {
    return this.#backlog.nextSequence + (this.#encoding?.encoder.waiting ?? 0);
  }

  get #stoppage() {
    // A phone's browser stops a hidden page's camera. One that doesn't must not film unseen either.
    const hidden = document.hidden ? "page_hidden" : "";
    return this.held || hidden || this.#camera.trouble || (this.changed ? "camera_changed" : "");
  }

  #newClock() {
    // No browser says why a page was hidden, but only a locked phone sleeps.
    if (this.#reason === "page_hidden" && this.clock.slept) this.#reason = "screen_locked";
    this.clock = new Clock();
    this.#pictures.retime();
    this.#noteTrouble();
  }

  #noteTrouble() {
    this.#reason ||= this.#stoppage;
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @param {VideoFrame} picture
   * @param {number} pageMs
   */
  #take(picture, pageMs) {
    if (!this.#camera.track || pageMs < this.clock.beganMs) return;
    this.setup = this.#camera.setupOf(picture);
    const run = this.#backlog.run;
    if (!run || this.#stoppage) {
      this.#reason = run ? this.#reason || this.#stoppage : "";
      return;
    }
    const encoder = this.#encoderFor(run);
    const taken = { atMs: this.clock.at(pageMs), clock: this.clock.number, reason: this.#reason };
    if (encoder?.encode(picture, taken)) this.#reason = "";
    else this.#lose(encoder ? "encoder_behind" : "encoder_failed");
  }

  /** @param {string} reason */
  #lose(reason) {
    this.#reason ||= reason;
    if (this.#reason === "encoder_behind") this.#behindMs = performance.now();
  }

  /** @param {Run} run */
  #encoderFor({ hello, config }) {
    if (this.#encoding?.run === hello.run) {
      if (!this.#encoding.encoder.failed) return this.#encoding.encoder;
      if (performance.now() - this.#failedMs < REMEMBERED_MS) return null;
      this.#failedMs = performance.now();
      this.#lose("encoder_failed");
    }
    this.#encoding?.encoder.close();
    const encoder = new Encoder(config, (encoded) => {
      if (encoded.reason === "encoder_behind") this.#behindMs = performance.now();
      if (this.#backlog.run?.hello.run === hello.run) this.#backlog.put(encoded);
    });
    this.#encoding = { encoder, run: hello.run };
    return encoder;
  }
}
