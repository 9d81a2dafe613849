// Giving each frame its number, so that one which was never kept leaves a hole with a reason.

// A camera's real period, which in dim light is not the one that it claims, is the median of so many intervals.
const INTERVALS = 15;
const FEWEST_INTERVALS = 5;
// With no known cause, an interval of this many periods is a dropped frame, and a shorter one is jitter.
const DROPPED_PERIODS = 1.75;
const STALL_MS = 500;

/**
 * The frame as it is kept, and the run after it.
 * @param {Run} run
 * @param {Encoded} encoded
 * @returns {[KeptFrame, Run]}
 */
export function number(run, { atMs, clock, reason, keyframe, picture }) {
  const { nextSequence, lastMs, intervalsMs } = run.count;
  const known = intervalsMs.length >= FEWEST_INTERVALS;
  const periodMs = known
    ? [...intervalsMs].sort((a, b) => a - b)[intervalsMs.length >> 1]
    : 1000 / run.setup.rateHz;
  const intervalMs = atMs - (lastMs ?? atMs);
  const broken = reason || (known && intervalMs > DROPPED_PERIODS * periodMs);
  const missed = broken ? Math.max(Math.round(intervalMs / periodMs) - 1, 0) : 0;
  const gap = missed ? reason || (intervalMs > STALL_MS ? "camera_stalled" : "camera_dropped") : "";
  const sequence = nextSequence + missed;
  const count = {
    nextSequence: sequence + 1,
    lastMs: atMs,
    intervalsMs: intervalMs > 0 && !reason ? [...intervalsMs, intervalMs].slice(-INTERVALS) : intervalsMs,
  };
  const header = { sequence, stamp_ns: Math.round((atMs - run.zeroMs) * 1e6), keyframe, gap, clock };
  return [
    { header, picture },
    { ...run, count },
  ];
}
