// Holding a camera's focus and exposure. Chrome for Android can, on most phones, and Safari can't.

export class Locks {
  /** What each will be during a recording: "locked" or "auto". */
  granted = { focus: "auto", exposure: "auto" };
  held = false;
  #track;
  #key;

  /** @param {MediaStreamTrack} track */
  constructor(track) {
    this.#track = track;
    this.#key = `focus of ${track.label}`;
  }

  /** Finds what can be locked. The phone is still being aimed, so only a focus from before stays locked. */
  async prepare() {
    await this.#lock();
    await this.#set({ exposureMode: "continuous" });
    if (localStorage.getItem(this.#key) === null) await this.#set({ focusMode: "continuous" });
  }

  /** Locks both where they are. The focus is kept for later days, since the calibration is of that focus. */
  async hold() {
    this.held = true;
    await this.#lock();
    const { focusDistance } = this.#track.getSettings();
    if (
      this.granted.focus === "locked" &&
      Number.isFinite(focusDistance) &&
      !localStorage.getItem(this.#key)
    ) {
      localStorage.setItem(this.#key, String(focusDistance));
    }
  }

  /** Lets the camera find both again, until the next recording. */
  async release() {
    this.held = false;
    localStorage.removeItem(this.#key);
    await this.#set({ focusMode: "continuous" });
    await this.#set({ exposureMode: "continuous" });
  }

  async #lock() {
    const focusDistance = Number(localStorage.getItem(this.#key) ?? this.#track.getSettings().focusDistance);
    await this.#set({ focusMode: "manual", ...(focusDistance > 0 ? { focusDistance } : {}) });
    await this.#set({ exposureMode: "manual" });
    const { focusMode, exposureMode } = this.#track.getSettings();
    // A mode of "none" is a lens that has no autofocus.
    const said = (/** @type {string | undefined} */ mode) =>
      mode === "manual" || mode === "none" ? "locked" : "auto";
    this.granted = { focus: said(focusMode), exposure: said(exposureMode) };
  }

  /** @param {MediaTrackConstraintSet} wanted */
  async #set(wanted) {
    const can = this.#track.getCapabilities();
    const offered = wanted.focusMode ? can.focusMode : can.exposureMode;
    if (!offered?.includes(wanted.focusMode ?? wanted.exposureMode ?? "")) return;
    // A refusal shows in the settings that are read back.
    await this.#track.applyConstraints({ advanced: [wanted] }).catch(() => {});
  }
}
