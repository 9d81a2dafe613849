// The page: its one button, its settings, and what it shows.
import { Backlog } from "./backlog.js";
import { Camera, lenses } from "./camera.js";
import { Daemon } from "./daemon.js";
import { Feed } from "./feed.js";
import { post, Refusal } from "./link.js";
import { caveats, wordsFor } from "./words.js";

const SIZES = ["1280x720", "1920x1080"];
const RATES_HZ = [30, 60];
const REDRAW_MS = 250;

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const list = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (element(id));
const button = /** @type {HTMLButtonElement} */ (element("join"));

/** @type {{ camera: Camera, feed: Feed, daemon: Daemon } | null} */
let joined = null;
/** @type {WakeLockSentinel | null | undefined} Undefined until it has been asked for. */
let wakeLock;
let hasLeft = false;

/**
 * Writing the same text again would have a screen reader repeat it.
 * @param {string} id
 * @param {string} text
 */
function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @param {import("./words.js").Words} words */
function announce({ mood, headline, detail }) {
  document.body.className = mood;
  button.classList.toggle("quiet", joined !== null);
  say("headline", headline);
  say("detail", detail);
}

function redraw() {
  if (!joined) return;
  const { camera, feed, daemon } = joined;
  announce(wordsFor(daemon, feed.trouble));
  say("name", daemon.name);
  const codec = daemon.codec.startsWith("avc") ? "H.264" : daemon.codec.toUpperCase();
  say(
    "format",
    feed.setup ? `${feed.setup.size.join(" × ")}, ${feed.setup.rateHz.toFixed(0)} Hz ${codec}` : "",
  );
  say("caveats", caveats(camera, feed.setup, wakeLock !== null && !wakeLock?.released).join("\n"));
  /** @type {HTMLFieldSetElement} */ (element("choices")).disabled = daemon.recording;
}

/**
 * @param {string} id
 * @param {[string, string][]} options Each is a value and its text.
 * @param {string} chosen
 */
function fill(id, options, chosen) {
  list(id).replaceChildren(...[...new Map(options)].map(([value, text]) => new Option(text, value)));
  list(id).value = chosen;
}

/** @returns {Choices} */
function choices() {
  const [width, height] = list("size").value.split("x").map(Number);
  return { lens: list("lens").value, size: [width, height], rateHz: Number(list("rate").value) };
}

/** @param {Offer} offer */
function showOffer({ name, free, size: usualSize, rate_hz: usualHz }) {
  /** @type {Choices} */
  const { lens, size, rateHz } = {
    lens: "",
    size: usualSize,
    rateHz: usualHz,
    ...JSON.parse(localStorage.choices ?? "{}"),
  };
  const sizes = [...SIZES, usualSize.join("x"), size.join("x")];
  fill(
    "size",
    sizes.map((each) => [each, each.replace("x", " × ")]),
    size.join("x"),
  );
  fill(
    "rate",
    [...RATES_HZ, usualHz, rateHz].map((hz) => [String(hz), `${hz} Hz`]),
    String(rateHz),
  );
  fill("lens", [[lens, lens || "The back camera"]], lens);
  fill(
    "names",
    [["", name ?? "A new name"], ...free.map((each) => /** @type {[string, string]} */ ([each, each]))],
    "",
  );
  element("naming").hidden = !free.length;
  say("name", name ?? "");
}

/** @param {Camera} camera */
async function showLenses({ track }) {
  const labels = track ? [...(await lenses()).map(({ label }) => label), track.label] : [];
  if (track)
    fill(
      "lens",
      labels.map((label) => [label, label]),
      track.label,
    );
}

async function keepAwake() {
  // The browser lets the lock go whenever the page is hidden, and Safari may grant it only after a tap.
  if (sessionStorage.joined && !document.hidden && (wakeLock?.released ?? true))
    wakeLock = (await navigator.wakeLock?.request("screen").catch(() => null)) ?? null;
}

/** @param {AbortSignal} signal */
async function film(signal) {
  const backlog = new Backlog();
  await backlog.load();
  const camera = new Camera(choices());
  camera.addEventListener("change", () => showLenses(camera));
  const preview = /** @type {HTMLVideoElement} */ (element("preview"));
  const feed = new Feed(camera, backlog, preview, hasLeft ? "phone_left" : "page_reloaded", signal);
  joined = { camera, feed, daemon: new Daemon(camera, feed, backlog, list("names").value) };
  [button.textContent, button.disabled, element("naming").hidden] = ["Leave", false, true];
  await joined.daemon.serve(signal);
  hasLeft = true;
}

async function join() {
  const filming = new AbortController();
  // The mark is this tab's alone, and lasts through a reload.
  sessionStorage.joined = "yes";
  button.disabled = true;
  keepAwake();
  let words = { mood: "", headline: "Not filming", detail: "Press Join to be a camera again." };
  try {
    // Each scan of the code opens another tab. The newest takes over, and the others stop.
    await navigator.locks.request("camera", { steal: true }, () => film(filming.signal));
  } catch (error) {
    words = { mood: "warn", headline: "Not joined", detail: explained(error) };
  }
  filming.abort();
  wakeLock?.release();
  sessionStorage.removeItem("joined");
  [joined, wakeLock, button.textContent, button.disabled] = [null, undefined, "Join", false];
  element("choices").removeAttribute("disabled");
  for (const id of ["caveats", "format"]) say(id, "");
  announce(words);
}

/** @param {unknown} error */
function explained(error) {
  if (error instanceof Refusal)
    return error.status === 401 ? error.message : `The computer refused it: ${error.message}.`;
  if (error instanceof RangeError) return `Choose another size: ${error.message}.`;
  if (error instanceof DOMException && error.name === "AbortError")
    return "Another tab of this phone has taken over.";
  return `The browser can't keep frames here (${error}). Free some space, and use a tab that isn't private.`;
}

async function start() {
  if (!("VideoEncoder" in window && navigator.mediaDevices && navigator.locks)) {
    const detail = "Open this address in Safari on iOS 16.4 or later, or in Chrome on Android.";
    return announce({ mood: "warn", headline: "This browser can't film", detail });
  }
  try {
    showOffer((await post("offer", "")).content);
  } catch (error) {
    announce({
      mood: "warn",
      headline: "No connection",
      detail: error instanceof Refusal ? error.message : "Check the Wi-Fi.",
    });
    return void setTimeout(start, 1000);
  }
  announce({
    mood: "",
    headline: "Use this phone as a camera",
    detail: "Its pictures go to the lab's computer, and nowhere else.",
  });
  button.disabled = false;
  if (sessionStorage.joined) join();
}

button.onclick = () => {
  if (!joined) join();
  else if (!joined.daemon.recording || confirm("A trial is being recorded. Stop filming?"))
    joined.daemon.leave();
};
element("choices").onchange = () => {
  localStorage.choices = JSON.stringify(choices());
  if (joined) joined.camera.choices = choices();
};
for (const event of ["visibilitychange", "pointerup"]) document.addEventListener(event, keepAwake);
setInterval(redraw, REDRAW_MS);
start();
