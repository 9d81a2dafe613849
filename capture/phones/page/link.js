// One connection to the rig, made of ordinary requests: iOS has refused WebSockets under a self-signed certificate.
import { pause } from "./waiting.js";

// After this long with no answer, the connection counts as broken.
const SILENCE_MS = 3000;
const LONGEST_UPLOAD_MS = 30_000;
// An upload grows up to this size. A larger one would keep the probes waiting on a slow network.
const UPLOAD_BYTES = 256 << 10;
// Frames gather for this long between uploads, so that the network is mostly free for the probes.
const GATHER_MS = 120;

/** The rig answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/**
 * The rig's answer, and when it arrived by performance.now().
 * @param {string} path
 * @param {string | Blob} body
 * @param {AbortSignal} [signal]
 * @param {number} [patienceMs]
 */
export async function post(path, body, signal, patienceMs = SILENCE_MS) {
  const request = new AbortController();
  const abort = () => request.abort();
  const timer = setTimeout(abort, patienceMs);
  signal?.addEventListener("abort", abort);
  try {
    signal?.throwIfAborted();
    // A hidden page may be frozen at any moment, and its last echo says why.
    const keepalive = document.hidden && typeof body === "string";
    const response = await fetch(path, { method: "POST", body, signal: request.signal, keepalive });
    const arrivedMs = performance.now();
    const text = await response.text();
    if (!response.ok) throw new Refusal(response.status, text);
    return { content: JSON.parse(text || "null"), arrivedMs };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/**
 * Sends the backlog's frames in order, from a number on, until the connection is aborted or fails.
 * @param {string} link
 * @param {import("./backlog.js").Backlog} backlog
 * @param {number} sequence
 * @param {(frame: KeptFrame) => boolean} isReady Whether the rig can tell the frame's time yet.
 * @param {AbortSignal} signal
 */
export async function upload(link, backlog, sequence, isReady, signal) {
  while (!signal.aborted) {
    const frames = await backlog.read(sequence);
    const parts = [];
    let bytes = 0;
    for (const frame of frames) {
      if (bytes >= UPLOAD_BYTES || !isReady(frame)) break;
      const header = new TextEncoder().encode(JSON.stringify(frame.header));
      const lengths = new DataView(new ArrayBuffer(8));
      lengths.setUint32(0, header.length);
      lengths.setUint32(4, frame.picture.byteLength);
      parts.push(lengths.buffer, header, frame.picture);
      bytes += frame.picture.byteLength;
      sequence = frame.header.sequence + 1;
    }
    if (parts.length) await post(`${link}/frames`, new Blob(parts), signal, LONGEST_UPLOAD_MS);
    const behind = parts.length && backlog.nextSequence - sequence > 10;
    if (!behind) await pause(GATHER_MS);
  }
}
