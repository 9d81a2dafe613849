// The phone as one of the rig's daemons: it says hello, answers probes, and sends what the backlog holds.
// docs/reference/protocol.md describes the messages.
import { chooseCodec } from "./encoder.js";
import { post, Refusal, upload } from "./link.js";
import { STAMPS } from "./pictures.js";
import { pause } from "./waiting.js";

const PROTOCOL = 1;
// A clock's frames wait until it has been probed this often. With 10 ms of jitter it is then known to about 1 ms.
const PROBES_PER_CLOCK = 150;
// On a slow network they wait no longer than this.
const LONGEST_PROBING_MS = 6000;
// It is then probed at the first of these intervals, and at the second once it has had so many probes.
const PROBE_EVERY_MS = 50;
const LATER_EVERY_MS = 100;
const EARLY_PROBES = 400;
const RETRY_MS = 500;
const FORGET_EVERY_MS = 500;
// After so long an outage no trial is waiting any more, and the phone stops filling itself.
const PATIENCE_MS = 600_000;
// Trying again would not change these answers: malformed, unknown here, refused, and too large.
const FINAL_STATUSES = [400, 401, 403, 413];
const CHANGED_IN_MID_TRIAL = 423;

export class Daemon {
  /** @type {"joining" | "joined" | "unreachable" | "ended"} */
  state = "joining";
  name = "";
  codec = "";
  recording = false;
  /** The rig has the frames numbered below this. */
  #received = 0;
  #leaving = false;
  /** @type {Offer | null} */
  #offer = null;
  #heardMs = performance.now();
  #probing = { clock: 0, probes: 0, sinceMs: 0 };
  #camera;
  #feed;
  #backlog;
  #wishedName;

  /**
   * @param {import("./camera.js").Camera} camera
   * @param {import("./feed.js").Feed} feed
   * @param {import("./backlog.js").Backlog} backlog
   * @param {string} wishedName Empty for the name that the rig knows it by, or a new one.
   */
  constructor(camera, feed, backlog, wishedName) {
    this.#camera = camera;
    this.#feed = feed;
    this.#backlog = backlog;
    this.#wishedName = wishedName;
    // A reload may have come in mid-trial.
    camera.recording = Boolean(backlog.run);
  }

  /** About how many seconds of pictures the rig has yet to get. */
  get unsentS() {
    const run = this.#backlog.run;
    return run && this.#received ? (this.#backlog.nextSequence - this.#received) / run.setup.rateHz : 0;
  }

  /** Stops filming. `serve` returns once what was filmed has been delivered. */
  leave() {
    this.#leaving = true;
    this.#feed.held = "phone_left";
  }

  /**
   * Serves one capture after another. Throws if the rig refuses this phone, or if it can compress nothing.
   * @param {AbortSignal} signal
   */
  async serve(signal) {
    while (!signal.aborted && !(this.#leaving && !this.#backlog.run)) {
      const connection = new AbortController();
      const abort = () => connection.abort();
      signal.addEventListener("abort", abort);
      try {
        if (await this.#connect(connection)) return;
      } catch (error) {
        if (
          error instanceof RangeError ||
          (error instanceof Refusal && FINAL_STATUSES.includes(error.status))
        )
          throw error;
        if (this.state === "joined") this.state = "unreachable";
        if (this.#leaving && !this.recording) return;
        if (this.#backlog.run && performance.now() - this.#heardMs > PATIENCE_MS)
          this.#feed.held ||= "daemon_lost";
        await pause(RETRY_MS);
      } finally {
        abort();
        signal.removeEventListener("abort", abort);
      }
    }
  }

  /**
   * True once the phone has left.
   * @param {AbortController} connection
   */
  async #connect(connection) {
    const { signal } = connection;
    this.#offer ??= /** @type {Offer} */ ((await post("offer", "", signal)).content);
    const { capture } = this.#offer;
    // A run of an earlier capture is offered too. The rig takes what its trials lack, and then says goodbye.
    const run = (this.#dueNewRun ? null : this.#backlog.run) ?? (await this.#newRun(capture, signal));
    if (!run) return false;
    const hello = JSON.stringify({ ...run.hello, name: this.#wishedName });
    const answer = await post("hello", hello, signal).catch((error) => {
      // A trial began just then. The earlier run has to last until that trial ends.
      this.recording ||= error.status === CHANGED_IN_MID_TRIAL;
      throw error;
    });
    if (answer.content.bye) return this.#end();
    if (run.hello.run !== this.#backlog.run?.hello.run) {
      await this.#backlog.reset(run);
      this.#probing.clock = this.#received = 0;
    }
    [this.name, this.codec, this.#wishedName] = [answer.content.name, run.config.codec, ""];
    if (!this.#leaving) this.#feed.held = "";
    return this.#converse(run, answer, connection);
  }

  /** A change of setup begins a new run, but only between trials, and when nothing is left to send. */
  get #dueNewRun() {
    return this.#feed.changed && !this.recording && this.#drained && !this.#leaving;
  }

  get #drained() {
    return this.#received >= this.#feed.nextSequence;
  }

  /**
   * @param {string} capture
   * @param {AbortSignal} signal
   * @returns {Promise<Run | null>}
   */
  async #newRun(capture, signal) {
    while (!this.#feed.setup || !this.#camera.track) {
      if (signal.aborted || this.#leaving) return null;
      await pause(RETRY_MS / 10);
    }
    const setup = this.#feed.setup;
    const chosen = await chooseCodec(setup);
    if (!chosen) throw new RangeError(`this browser can't compress pictures of ${setup.size.join(" × ")}`);
    const { size, rateHz, ...optics } = setup;
    const granted = { ...optics, focus: this.#camera.locks?.focus ?? "auto" };
    const stream = {
      codec: chosen.codec,
      size,
      rate_hz: rateHz,
      stamps: STAMPS,
      extradata: chosen.extradata,
      granted,
    };
    const { choices } = this.#camera;
    const asked = { size: choices.size.join("x"), rate_hz: String(choices.rateHz) };
    return {
      hello: { protocol: PROTOCOL, name: "", run: `${capture}-${crypto.randomUUID()}`, stream, asked },
      setup,
      config: chosen.config,
      zeroMs: Date.now(),
      count: { nextSequence: 0, lastMs: null, intervalsMs: [] },
    };
  }

  /**
   * Each reply holds a probe, and the next request is its echo. True once the phone has left.
   * @param {Run} run
   * @param {{ content: Reply, arrivedMs: number }} answer
   * @param {AbortController} connection
   */
  async #converse(run, answer, connection) {
    const { signal } = connection;
    const link = answer.content.link ?? "";
    let uploading = false;
    let forgottenMs = 0;
    let echoedMs = 0;
    let failure = null;
    for (;;) {
      const { probe, welcome, ack, bye } = answer.content;
      if (bye) return this.#end();
      this.#heardMs = performance.now();
      if (welcome && !uploading) {
        [uploading, this.state, this.#received] = [true, "joined", welcome.next_sequence];
        const isReady = (/** @type {KeptFrame} */ { header }) =>
          header.clock !== this.#feed.clock.number || this.#measured;
        upload(link, this.#backlog, welcome.next_sequence, isReady, signal).catch((error) => {
          failure = error;
        });
      }
      if (ack && uploading) {
        [this.#received, this.recording] = [ack.received, ack.recording];
        this.#camera.recording = ack.recording;
        if (this.#heardMs - forgottenMs > FORGET_EVERY_MS) {
          forgottenMs = this.#heardMs;
          this.#backlog.forget(ack.stored).catch(() => {});
        }
        if (this.#dueNewRun) return false;
      }
      const everyMs = this.#probing.probes < EARLY_PROBES ? PROBE_EVERY_MS : LATER_EVERY_MS;
      const restMs = echoedMs + everyMs - performance.now();
      if (restMs > 0 && uploading && (this.#measured || document.hidden)) await pause(restMs, this.#feed);
      echoedMs = performance.now();
      const last = this.#leaving && uploading && this.#drained;
      try {
        if (failure) throw failure;
        answer = await post(`${link}/echo`, this.#echo(run, probe.sent_ns, answer.arrivedMs), signal);
      } catch (error) {
        // The rig would refuse these frames again.
        if (error instanceof Refusal && [400, 403, 413].includes(error.status))
          await this.#backlog.reset(null);
        throw error;
      }
      if (last) {
        await this.#backlog.forget(this.#received);
        await post(`${link}/leave`, "", signal);
        return true;
      }
    }
  }

  /**
   * @param {Run} run
   * @param {number} sentNs
   * @param {number} arrivedMs
   */
  #echo(run, sentNs, arrivedMs) {
    const { clock, trouble, nextSequence } = this.#feed;
    if (this.#probing.clock !== clock.number)
      this.#probing = { clock: clock.number, probes: 0, sinceMs: performance.now() };
    this.#probing.probes++;
    const ns = (/** @type {number} */ pageMs) => Math.round((clock.at(pageMs) - run.zeroMs) * 1e6);
    return JSON.stringify({
      sent_ns: sentNs,
      // A probe that came before this clock began is said to have come later, which only loosens its bound.
      received_ns: ns(Math.max(arrivedMs, clock.beganMs)),
      replied_ns: ns(performance.now()),
      next_sequence: nextSequence,
      gap: trouble,
      clock: clock.number,
    });
  }

  get #measured() {
    const { clock, probes, sinceMs } = this.#probing;
    return (
      clock === this.#feed.clock.number &&
      (probes >= PROBES_PER_CLOCK || performance.now() - sinceMs > LONGEST_PROBING_MS)
    );
  }

  /** The capture has ended. The phone keeps nothing of it, and waits where it stands for the next. */
  async #end() {
    [this.state, this.recording, this.#offer] = ["ended", false, null];
    this.#camera.recording = false;
    await this.#backlog.reset(null);
    await pause(RETRY_MS);
    return this.#leaving;
  }
}
