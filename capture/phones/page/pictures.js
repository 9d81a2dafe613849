// A camera's pictures, upright, each with the time at which it was taken.

// A camera's clock may run this much slower than the page's, in seconds a second.
const MAX_DRIFT = 200e-6;
// So many pictures go to tying the camera's clock to the page's. The first ones often come late.
const SETTLING_PICTURES = 10;
// Chrome holds this many pictures for a page that is briefly busy.
const BUFFERED_PICTURES = 10;

// Chrome hands over every frame with the camera's own time. Safari does so only in a worker and without saying
// which way is up, and Firefox not at all. Their frames are taken from the preview, with their time of arrival.
const DIRECT = "MediaStreamTrackProcessor" in window;
export const STAMPS = DIRECT ? "camera" : "arrival";

/** @typedef {(picture: VideoFrame, pageMs: number) => void} Receiver The picture is closed on return. */

export class Pictures {
  #canvas = new OffscreenCanvas(1, 1);
  #anchor = new Anchor();
  #receive;
  #missed;

  /**
   * @param {Receiver} receive
   * @param {() => void} missed Called when the page has been too busy to take a picture that the camera gave.
   */
  constructor(receive, missed) {
    this.#receive = receive;
    this.#missed = missed;
  }

  /** The two clocks may have moved apart, as they do when the phone sleeps. */
  retime() {
    this.#anchor = new Anchor();
  }

  /**
   * Passes on the track's pictures until it ends.
   * @param {MediaStreamTrack} track
   * @param {HTMLVideoElement} preview
   */
  follow(track, preview) {
    this.retime();
    if (DIRECT) this.#read(track).catch(reportError);
    else this.#watch(track, preview);
  }

  /** @param {MediaStreamTrack} track */
  async #read(track) {
    const processor = new MediaStreamTrackProcessor({ track, maxBufferSize: BUFFERED_PICTURES });
    const reader = processor.readable.getReader();
    let discarded = processor.discardedFrames;
    for (let { value: frame } = await reader.read(); frame; { value: frame } = await reader.read()) {
      if (processor.discardedFrames !== discarded) this.#missed();
      discarded = processor.discardedFrames;
      const pageMs = this.#anchor.place(frame.timestamp / 1000, performance.now());
      try {
        if (pageMs === null) continue;
        // An encoder doesn't turn a frame that is only marked as turned, but a canvas does.
        if (frame.rotation || frame.flip) this.#draw(frame, frame.displayWidth, frame.displayHeight, pageMs);
        else this.#receive(frame, pageMs);
      } catch (error) {
        reportError(error);
      } finally {
        frame.close();
      }
    }
  }

  /**
   * @param {MediaStreamTrack} track
   * @param {HTMLVideoElement} preview
   * @param {number} [shown] How many pictures the preview had had at the last call.
   */
  #watch(track, preview, shown = Infinity) {
    preview.requestVideoFrameCallback((_, { captureTime, presentationTime, presentedFrames }) => {
      if (track.readyState === "ended") return;
      this.#watch(track, preview, presentedFrames);
      if (presentedFrames > shown + 1) this.#missed();
      this.#draw(preview, preview.videoWidth, preview.videoHeight, captureTime ?? presentationTime);
    });
  }

  /**
   * @param {CanvasImageSource} source
   * @param {number} width
   * @param {number} height
   * @param {number} pageMs
   */
  #draw(source, width, height, pageMs) {
    const canvas = this.#canvas;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false })?.drawImage(source, 0, 0, width, height);
    const frame = new VideoFrame(canvas, { timestamp: Math.round(pageMs * 1000), alpha: "discard" });
    try {
      this.#receive(frame, pageMs);
    } finally {
      frame.close();
    }
  }
}

/** Keeps the camera's own spacing, and takes the offset from the frames that arrived the quickest. */
class Anchor {
  #offsetMs = Infinity;
  #lastMs = 0;
  #placed = 0;

  /**
   * The frame's time by performance.now(), or null while the offset rests on too few frames.
   * @param {number} cameraMs
   * @param {number} arrivalMs
   */
  place(cameraMs, arrivalMs) {
    const elapsedMs = cameraMs - this.#lastMs;
    // Creeping upward lets the offset follow a camera whose clock runs slow.
    const crept = elapsedMs < 0 ? Infinity : this.#offsetMs + elapsedMs * MAX_DRIFT;
    this.#offsetMs = Math.min(crept, arrivalMs - cameraMs);
    this.#lastMs = cameraMs;
    return ++this.#placed > SETTLING_PICTURES ? cameraMs + this.#offsetMs : null;
  }
}
