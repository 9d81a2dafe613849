import { $, fill, make, moment, say } from "./dom.js";
import { get, send } from "./server.js";

const TONES = { good: "good", limited: "warn", failed: "bad" };
const MOVE_ON = { wave: "Finish waving", floor: "Skip the floor", walk: "Finish walking" };
const form = $("#calibrate"), walk = $("#walk"), drawRoom = skeletonView($("#room"), null, { checked: true });
let phase = null, drawn = null;

export const isCalibrating = (run) => Boolean(run) && !["done", "failed"].includes(run.phase);

export function showCalibration({ run, cameras, calibration, recording, simulated, square_mm, fisheye }, first) {
  const busy = isCalibrating(run);
  phase = run?.phase;
  if (first) {
    form.square_mm.value ||= square_mm ?? "";
    form.fisheye.checked ||= fisheye;
  }
  // Phones join while the page is open.
  const more = walk.second.length !== cameras.length;
  for (const list of [walk.first, walk.second]) fill(list, cameras.map(({ name }) => name), (name) => make("option", {}, name));
  if (more) walk.second.selectedIndex = cameras.length - 1;
  $("#guide").hidden = !busy;
  if (busy) return guide(run, simulated);
  $("#begin").disabled = $("#begin-walk").disabled = Boolean(recording);
  $("#begin").classList.toggle("primary", !calibration);
  say($("#begin"), calibration ? "Calibrate again" : "Calibrate");
  $("#keep-lenses").hidden = !calibration?.lenses_known;
  $("#details").hidden = !(run?.page || calibration?.page);
  $("#findings").hidden = !calibration?.scene && $("#details").hidden;
  const failure = phase === "failed" ? [calibration ? "No new calibration was made; the one below still stands." : "No calibration was made."] : [];
  fill($("#attempt"), [...failure, ...(run?.problems ?? [])], (text) => make("p", {}, text));
  showStanding(calibration);
}

function guide({ board, advice, pairs = [], share, losses = [], both = [] }, simulated) {
  say($("#advice"), advice);
  $("#guide").className = phase;
  $("#agree").hidden = phase !== "asking";
  say($("#cancel"), phase === "asking" ? "Keep the old one" : "Cancel");
  say($("#pairs"), pairs.length ? `Still to see the board together: ${pairs.map((pair) => pair.join(" + ")).join(", ")}` : "");
  fill($("#losses"), losses, (text) => make("li", {}, text));
  fill($("#both"), both, comparisonRow);
  $("#both").hidden = !both.length;
  say($("#board"), board || (simulated && phase === "identify" ? "Of the simulator's scenes, only sim:lab has a board." : ""));
  $("#solving").hidden = phase !== "solving";
  $("#solving").value = share ?? 0;
  $("#move-on").hidden = !MOVE_ON[phase];
  say($("#move-on"), MOVE_ON[phase] ?? "");
}

// The first row holds the headings.
function comparisonRow([name, ...cells], number) {
  return make("tr", {}, make("th", { scope: "row" }, name), ...cells.map((text) => make(number ? "td" : "th", {}, text)));
}

// What bringing one back would lose stands above its button, so pressing that is the answer.
function offerRow({ file, made, headline, brief, losses, both }) {
  const bringBack = async () => {
    if (await send({ type: "bring_back", file, losses }, $("#earlier-card"))) scrollTo(0, 0);
  };
  return make("details", {},
    make("summary", {}, `${made ? moment(made) : "Date unknown"} · ${headline}`, make("span", { className: "soft" }, brief)),
    make("table", { className: "both" }, ...both.map(comparisonRow)),
    make("ul", { className: "losses" }, ...losses.map((text) => make("li", {}, text))),
    make("div", { className: "buttons" }, make("button", { type: "button", onclick: bringBack }, "Bring it back")));
}

export const calibrateView = {
  ask: () => get("earlier"),
  show(offers) {
    $("#earlier-card").hidden = !offers.length;
    fill($("#offers"), offers, offerRow);
  },
};

// A file from before 0.3.0 has only each figure's name and value.
function figureRow([name, text, limit, explanation, missed]) {
  return make("div", {},
    make("span", {}, name),
    make("span", {}, make("b", { className: missed ? "bad" : "" }, `${missed ? "✗ " : ""}${text}`), limit && make("span", { className: "soft" }, ` · limit ${limit}`)),
    explanation && make("small", {}, explanation));
}

function showStanding(calibration) {
  say($("#verdict"), calibration?.headline ?? "Not calibrated yet");
  $("#verdict").className = TONES[calibration?.outcome] ?? "warn";
  // A file that can't be read has no scene, and says nothing of its date or its floor.
  $("#made").hidden = Boolean(calibration) && !calibration.scene;
  say($("#made"), calibration
    ? `${calibration.made ? moment(calibration.made) : "Date unknown"} · ${calibration.floor ? "floor set" : "no floor, so no trunk or pelvis angles"}`
    : "Measure one square of your printed board, press Calibrate, and follow the words above the pictures.");
  say($("#sizes"), calibration?.sizes ?? "");
  fill($("#figures"), calibration?.figures ?? [], figureRow);
  fill($("#problems"), calibration?.problems ?? [], (text) => make("li", {}, text));
  $("#room").hidden = !calibration?.scene;
  const width = $("#room").clientWidth, wanted = JSON.stringify([calibration?.scene, width]);
  if (calibration?.scene && width && drawn !== wanted) drawRoom(0, calibration.scene);
  drawn = wanted;
}

const typedNumber = (field) => Number(field.value.replace(",", "."));

form.onsubmit = (event) => {
  event.preventDefault();
  send({ type: "calibrate", square_mm: typedNumber(form.square_mm), fisheye: form.fisheye.checked }, form);
};
walk.oninput = () => {
  const byTape = walk.scale.value === "tape";
  $("#tape-ends").hidden = !byTape;
  say($("#length-name"), byTape ? "Lens to lens, m" : "Height, m");
};
// A height must not pass for a tape's length.
walk.scale.onchange = () => (walk.metres.value = "");
walk.onsubmit = (event) => {
  event.preventDefault();
  const metres = typedNumber(walk.metres);
  const scale = walk.scale.value === "tape" ? { tape: [walk.first.value, walk.second.value, metres] } : { height_m: metres };
  send({ type: "walk", ...scale, keep_lenses: walk.keep_lenses.checked && !$("#keep-lenses").hidden }, walk);
};
$("#agree").onclick = () => send({ type: "agree" });
// The second half of a double click would skip the floor.
$("#move-on").onclick = (event) => event.detail > 1 || send({ type: "move_on", phase });
$("#cancel").onclick = () => send({ type: "cancel" });
