// Follows the rig, and shows the view that the address names.
import { calibrateView, isCalibrating, showCalibration } from "./calibration.js";
import { $, clock, fill, make, named, pause, say } from "./dom.js";
import { deliverDrafts, shownLabels, showLabels } from "./labels.js";
import { showLive } from "./live.js";
import { showInvitation, stillToCome } from "./phones.js";
import { recordView, showToggle } from "./record.js";
import { get, send } from "./server.js";
import { faultOf, showTiles } from "./tiles.js";
import { trialView } from "./trial.js";
import { trialsView } from "./trials.js";
import { visitView } from "./visit.js";

// Each has `ask(query)`, which fetches what it shows, and `show(answer)`. `open(query)` clears what it showed last.
const VIEWS = { record: recordView, calibrate: calibrateView, trials: trialsView, trial: trialView, visit: visitView };
let state = null, closed = false, view = null;

function openView() {
  const [name, query] = location.hash.slice(1).split("?");
  const usual = state.browsing !== undefined ? "trials" : state.calibration || state.recording ? "record" : "calibrate";
  const known = Object.hasOwn(VIEWS, name) && (state.cameras || !["record", "calibrate"].includes(name));
  view = { name: known ? name : usual, query: Object.fromEntries(new URLSearchParams(query)) };
  document.body.dataset.view = view.name;
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(view.name);
  const tab = ["trial", "visit"].includes(view.name) ? "#trials" : `#${view.name}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === tab ? "page" : null;
  for (const refusal of document.querySelectorAll(".refusal, #refusal")) say(refusal, "");
  VIEWS[view.name].open?.(view.query);
  scrollTo(0, 0);
  dispatchEvent(new Event("refresh"));
}

// One question at a time, so that an older answer can't follow a newer one.
async function followView() {
  let wake;
  addEventListener("refresh", () => wake());
  for (;;) {
    const asked = view, { ask, show, refused } = VIEWS[view.name];
    const woken = new Promise((resume) => (wake = resume));
    const answer = await ask?.(asked.query).catch((error) => void (error.refused && asked === view && refused?.(error.message)));
    if (answer && asked === view) try { show(answer); } catch (error) { reportError(error); }
    await Promise.race([woken, pause(700)]);
  }
}

function showRig(before) {
  const { cameras, recording, run } = state, calibrating = isCalibrating(run);
  const dead = cameras.filter(faultOf);
  // The guide and the verdict are where the next step is, whichever screen began the calibration.
  if (calibrating && !isCalibrating(before?.run) && ["record", "calibrate"].includes(view.name)) location.hash = "calibrate";
  if (!calibrating && isCalibrating(before?.run) && view.name === "calibrate") scrollTo(0, 0);
  // A refusal to start goes as soon as its cause does.
  const { obstacle } = $("#refusal").dataset;
  if (obstacle && !state.obstacles.includes(obstacle)) say($("#refusal"), "");
  showLabels(state);
  announce(recording ? "recording" : calibrating ? "calibrating" : "", recording ? "Recording" : calibrating ? "Calibrating" : "Not recording",
    recording ? whom(recording.labels) + (recording.marked ? ` · mark ${recording.marked}` : "") : calibrating ? "" : `Next: ${whom(shownLabels())}`);
  if (dead.length) document.title = `⚠ ${document.title}`;
  say($("#clock"), recording ? clock(recording.seconds) : "");
  showToggle(state, calibrating);
  showDisk(state.disk_left_s);
  fill($("#alarms"), [
    ...dead.map((camera) => `${camera.name}: ${faultOf(camera).toLowerCase()}. ${camera.problem || "Check its cable and its power."}`),
    ...stillToCome(cameras),
    ...state.notices,
  ], (text) => make("li", {}, text));
  $("#end").disabled = Boolean(recording) || calibrating;
  showInvitation(state.invitation);
  showTiles(cameras, run);
  showCalibration(state, !before);
  showLive(state.live);
}

const whom = ({ subject, ...others }) => named({ subject: subject || "no subject", ...others });

function announce(mood, headline, below) {
  document.body.className = mood;
  say($("#headline"), headline);
  say($("#whom"), below);
  document.title = `${headline} · surround-rig`;
}

function showDisk(left_s) {
  const left = left_s > 7200 ? `${Math.floor(left_s / 3600)} h` : left_s > 120 ? `${Math.floor(left_s / 60)} min` : `${Math.floor(left_s)} s`;
  say($("#disk"), left_s === null ? "" : `Disk: ${left} left`);
  $("#disk").classList.toggle("low", left_s !== null && left_s < 600);
}

function showGone() {
  if (closed || state?.ending) announce("ended", "The cameras are closed", "The terminal lists what was saved.");
  else announce("gone", "No connection", state?.recording ? "If rig still runs, it is still recording." : "Trying again. If rig has ended, start it and open its new address.");
  for (const element of [$("#clock"), $("#disk")]) say(element, "");
  // Stop names its trial, so it is always safe to try.
  $("#toggle").disabled = !state?.recording || Boolean(state.ending);
}

$("#end").onclick = async () => {
  if (confirm("Close the cameras? Trials that are saved go on being processed.")) closed = Boolean(await send({ type: "end" }));
};
addEventListener("hashchange", () => state && openView());
get("movements").then((names) => fill($("#movements"), names, (value) => make("option", { value })), () => {});

for (;;) {
  // An old state must not pass for the present one, but a slow answer is still worth waiting for.
  const before = state, overdue = setTimeout(showGone, 4000);
  const reply = await deliverDrafts().then(() => get("state", {}, 15_000)).catch(() => null);
  clearTimeout(overdue);
  // A fault in one card must not end the polling, and freeze the banner at "Recording".
  try {
    state = reply ?? state;
    if (reply && !before) {
      openView();
      followView();
    }
    if (!reply) showGone();
    else if (state.cameras) showRig(before);
    else announce("browsing", "Trials", `In the folder “${state.browsing}”`);
  } catch (error) {
    reportError(error);
  }
  await pause(reply?.cameras ? 150 : 1000);
}
