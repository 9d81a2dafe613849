// What the page says of its state, for whoever holds the phone.

/** @typedef {{ mood: string, headline: string, detail: string }} Words */

/** @type {Record<string, [string, string]>} */
const TROUBLES = {
  page_hidden: ["Not filming", "Keep this page in front, and the screen unlocked."],
  camera_interrupted: ["Camera taken", "A call or another app has the camera. End that."],
  camera_lost: ["No camera", "Allow the camera for this page in the browser's settings. Then reload it."],
  camera_changed: ["Turned or changed", "Nothing is filmed until the phone is as it was, or the trial ends."],
  phone_full: ["Phone full", "Frames are being lost. Free some space, and check the Wi-Fi."],
  encoder_failed: ["Can't compress", "Reload the page, or choose a smaller size."],
  encoder_behind: [
    "Falling behind",
    "Frames are being lost. Choose a smaller size or 30 Hz, and let it cool.",
  ],
  page_reloaded: ["Opening the camera…", "Allow it, if the browser asks."],
  daemon_lost: ["No connection", "Filming has stopped. It goes on when the computer answers."],
};

/**
 * @param {import("./daemon.js").Daemon} daemon
 * @param {string} trouble
 * @returns {Words}
 */
export function wordsFor({ state, recording, unsentS }, trouble) {
  const unsent = unsentS >= 2 ? `${unsentS.toFixed(0)} s still to send.` : "";
  if (trouble === "phone_left") return { mood: "warn", headline: "Leaving…", detail: unsent };
  if (trouble in TROUBLES)
    return { mood: "warn", headline: TROUBLES[trouble][0], detail: TROUBLES[trouble][1] };
  switch (state) {
    case "joining":
      return { mood: "", headline: "Joining…", detail: "Allow the camera, if the browser asks." };
    case "unreachable":
      return {
        mood: "warn",
        headline: "No connection",
        detail: `Still filming. Keep this page open. ${unsent}`,
      };
    case "ended":
      return {
        mood: "",
        headline: "Waiting for the computer",
        detail: "Let it stand. It joins again by itself.",
      };
    default:
      if (recording)
        return { mood: "recording", headline: "Recording", detail: unsent || "Don't touch the phone." };
      return { mood: "ready", headline: "Ready", detail: unsent || "Recording is started at the computer." };
  }
}

/**
 * What this browser or camera can't do, and what the user should do instead.
 * @param {import("./camera.js").Camera} camera
 * @param {Setup | null} setup
 * @param {boolean} awake
 */
export function caveats({ locks, choices }, setup, awake) {
  const loose = /** @type {const} */ (["focus", "exposure"]).filter((name) => locks?.[name] === "auto");
  const slow = setup && setup.rateHz < 0.95 * choices.rateHz;
  const small = setup && setup.size[0] * setup.size[1] < 0.75 * choices.size[0] * choices.size[1];
  return [
    loose.length
      ? `This browser can't lock the ${loose.join(" or the ")}. Keep people over 2 m away, and the light steady.`
      : "",
    small ? `This camera gives ${setup.size.join(" × ")}, not ${choices.size.join(" × ")}.` : "",
    slow ? `This camera gives ${setup.rateHz.toFixed(0)} Hz at this size, not ${choices.rateHz}.` : "",
    awake ? "" : "The screen may lock itself. Tap this page; if this stays, turn off the phone's auto-lock.",
  ].filter(Boolean);
}
