// What the page's modules hand to each other, and the browser features that TypeScript doesn't yet list.

/** What the user has chosen. An empty lens is the browser's own choice of a back camera. */
interface Choices {
  lens: string;
  size: [number, number];
  rateHz: number;
}

/** All that must stay the same within one video. */
interface Setup {
  size: [number, number];
  rateHz: number;
  lens: string;
  zoom: string;
  orientation: string;
}

/** A stretch of numbered frames with one setup. It outlasts reloads, and ends with the capture. */
interface Run {
  hello: { protocol: number; name: string; run: string; stream: object; asked: object };
  setup: Setup;
  config: VideoEncoderConfig;
  /** Stamps count from this date, in milliseconds since 1970. */
  zeroMs: number;
  count: Count;
}

interface Count {
  nextSequence: number;
  lastMs: number | null;
  intervalsMs: number[];
}

/** When a picture was taken and on which clock, and why any just before it are missing. */
interface Taken {
  atMs: number;
  clock: number;
  reason: string;
}

interface Encoded extends Taken {
  keyframe: boolean;
  picture: ArrayBuffer;
}

interface KeptFrame {
  header: { sequence: number; stamp_ns: number; keyframe: boolean; gap: string; clock: number };
  picture: ArrayBuffer;
}

interface Offer {
  capture: string;
  name: string | null;
  free: string[];
  size: [number, number];
  rate_hz: number;
}

interface Reply {
  probe: { sent_ns: number };
  welcome?: { next_sequence: number };
  ack?: { received: number; stored: number; recording: boolean };
  bye?: boolean;
  name?: string;
  link?: string;
}

declare class MediaStreamTrackProcessor {
  constructor(init: { track: MediaStreamTrack; maxBufferSize?: number });
  readonly readable: ReadableStream<VideoFrame>;
  /** Only newer versions of Chrome count them. */
  readonly discardedFrames?: number;
}

interface VideoFrame {
  readonly rotation?: number;
  readonly flip?: boolean;
}

interface MediaTrackCapabilities {
  focusMode?: string[];
  focusDistance?: DoubleRange;
  exposureMode?: string[];
}

interface MediaTrackSettings {
  focusMode?: string;
  exposureMode?: string;
}

interface MediaTrackConstraintSet {
  resizeMode?: string;
  focusMode?: string;
  focusDistance?: number;
  exposureMode?: string;
}
