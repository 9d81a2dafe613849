// Compressing pictures with WebCodecs.

// Constrained Baseline has no B-frames. The levels are 4.2, for up to 1080p at 60 Hz, and 5.2.
const CODECS = ["avc1.42e02a", "avc1.42e034", "vp8"];
// This makes 9 Mbit/s of 1080p at 30 Hz.
const BITS_PER_PIXEL = 0.15;
// Small pictures have more detail in each pixel, and cost little.
const LEAST_BITS_PER_S = 2e6;
const KEYFRAME_EVERY_MS = 1000;
// With this many pictures waiting, the next is let go. The camera has only a few buffers to lend.
const MOST_WAITING = 8;

/**
 * The first codec that really compresses a picture of this setup, with what the rig needs to store it.
 * @param {Setup} setup
 */
export async function chooseCodec({ size: [width, height], rateHz }) {
  for (const codec of CODECS) {
    /** @type {VideoEncoderConfig} */
    const config = {
      codec,
      width,
      height,
      framerate: rateHz,
      bitrate: Math.round(Math.max(BITS_PER_PIXEL * width * height * rateHz, LEAST_BITS_PER_S)),
      latencyMode: "realtime",
      ...(codec === "vp8" ? {} : { avc: { format: "annexb" } }),
    };
    const keyframe = await tryOut(config).catch(() => null);
    if (keyframe && codec === "vp8") return { config, codec, extradata: "" };
    const sets = keyframe ? parameterSets(keyframe) : [];
    if (sets.length) return { config, codec: "h264", extradata: btoa(String.fromCharCode(...sets)) };
  }
  return null;
}

/** @param {VideoEncoderConfig} config */
async function tryOut(config) {
  if (!(await VideoEncoder.isConfigSupported(config)).supported) return null;
  /** @type {Uint8Array[]} */
  const chunks = [];
  const encoder = new VideoEncoder({ output: (chunk) => chunks.push(bytesOf(chunk)), error: () => {} });
  const canvas = new OffscreenCanvas(config.width, config.height);
  canvas.getContext("2d", { alpha: false })?.fillRect(0, 0, config.width, config.height);
  const blank = new VideoFrame(canvas, { timestamp: 0, alpha: "discard" });
  try {
    encoder.configure(config);
    encoder.encode(blank, { keyFrame: true });
    await encoder.flush();
    return chunks.at(0) ?? null;
  } finally {
    blank.close();
    if (encoder.state !== "closed") encoder.close();
  }
}

/**
 * The SPS and PPS of an H.264 keyframe (NAL units of types 7 and 8), with their start codes.
 * @param {Uint8Array} keyframe
 */
function parameterSets(keyframe) {
  const starts = [...keyframe.keys()].filter(
    (at) => !keyframe[at] && !keyframe[at + 1] && keyframe[at + 2] === 1,
  );
  return starts.flatMap((at, n) =>
    [7, 8].includes(keyframe[at + 3] & 31) ? [...keyframe.subarray(at, starts[n + 1])] : [],
  );
}

/** @param {EncodedVideoChunk} chunk */
function bytesOf(chunk) {
  const bytes = new Uint8Array(chunk.byteLength);
  chunk.copyTo(bytes);
  return bytes;
}

export class Encoder {
  /** @type {Map<number, Taken>} The pictures that are inside the encoder, by their timestamps, oldest first. */
  #inside = new Map();
  #keyframeMs = -Infinity;
  #encoder;

  /**
   * @param {VideoEncoderConfig} config
   * @param {(encoded: Encoded) => void} output
   */
  constructor(config, output) {
    this.#encoder = new VideoEncoder({
      output: (chunk) => {
        const taken = this.#takeOut(chunk.timestamp);
        if (taken) output({ ...taken, keyframe: chunk.type === "key", picture: bytesOf(chunk).buffer });
      },
      // It has closed itself, which `failed` tells.
      error: () => {},
    });
    this.#encoder.configure(config);
  }

  /** A browser also takes back an encoder that has stood idle. */
  get failed() {
    return this.#encoder.state === "closed";
  }

  get waiting() {
    return this.failed ? 0 : this.#encoder.encodeQueueSize;
  }

  /**
   * False if it is too far behind to take the picture.
   * @param {VideoFrame} picture
   * @param {Taken} taken
   */
  encode(picture, taken) {
    if (this.waiting >= MOST_WAITING) return false;
    const keyFrame = Math.abs(taken.atMs - this.#keyframeMs) >= KEYFRAME_EVERY_MS;
    if (keyFrame) this.#keyframeMs = taken.atMs;
    this.#inside.set(picture.timestamp, taken);
    this.#encoder.encode(picture, { keyFrame });
    return true;
  }

  close() {
    if (!this.failed) this.#encoder.close();
  }

  /**
   * An encoder that works in real time may drop pictures. Those are the older ones that are still inside.
   * @param {number} timestamp
   */
  #takeOut(timestamp) {
    if (!this.#inside.has(timestamp)) return null;
    let reason = "";
    for (const [entered, taken] of this.#inside) {
      this.#inside.delete(entered);
      if (entered === timestamp) return { ...taken, reason: reason || taken.reason };
      reason ||= taken.reason || "encoder_behind";
    }
    return null;
  }
}
