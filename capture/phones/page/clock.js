// The phone's clock, as the rig measures it.
//
// performance.now() never steps, but it begins again with each load and may stand still while the phone
// sleeps. So each stretch between such events is a clock of its own, with a number, which the rig measures
// afresh. Each is set by the date when it begins, so that even one that the rig never reached is nearly right.

// A clock that has fallen this many milliseconds behind the date has been stopped.
const ASLEEP_MS = 500;

export class Clock {
  number = crypto.getRandomValues(new Uint32Array(1))[0];
  /** When it began, by performance.now(). */
  beganMs = performance.now();
  #dateAtZeroMs = Date.now() - this.beganMs;

  /** Milliseconds since 1970 at a reading of performance.now(). */
  at(pageMs = performance.now()) {
    return pageMs + this.#dateAtZeroMs;
  }

  /** Whether the phone has slept since this clock began. */
  get slept() {
    return Date.now() - this.at() > ASLEEP_MS;
  }
}
