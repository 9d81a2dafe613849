// Start and Stop, and the visit that is under way.
import { $, fill, say } from "./dom.js";
import { forgetDrafts, settleSubject, shownLabels, typeLabels } from "./labels.js";
import { showSteps, trialRow, visitLink } from "./rows.js";
import { get, send } from "./server.js";

// A double click, or a key held down, must not stop the trial that it has just started.
const REPEAT_MS = 600;
const NO_STEP = { movement: "", side: "", effort: "" };
let recording = null, steps = [], tabbing = false, spaceTaken = false;

export function showToggle(state, calibrating) {
  ({ recording } = state);
  say($("#toggle"), recording ? "Stop recording" : "Start recording");
  $("#toggle").disabled = calibrating;
  $("#steps").inert = $("#next-subject").disabled = Boolean(recording);
  $("#uncalibrated").hidden = Boolean(state.calibration);
  // The most specific one, as the rig counts it: of "squat" and "squat · left", a left squat is the second.
  const labels = shownLabels(), size = (step) => Object.keys(step.labels).length;
  const fitting = steps.filter((step) => Object.entries(step.labels).every(([name, text]) => labels[name].toLowerCase() === text.toLowerCase()));
  const current = steps.indexOf(fitting.sort((a, b) => size(b) - size(a))[0]);
  [...$("#steps").children].forEach((row, number) => (row.ariaCurrent = number === current ? "step" : null));
}

async function toggle() {
  if ($("#toggle").disabled || $("#toggle").dataset.resting) return;
  $("#toggle").dataset.resting = "yes";
  setTimeout(() => delete $("#toggle").dataset.resting, REPEAT_MS);
  $("#toggle").focus();
  if (recording) return send({ type: "stop", trial: recording.folder });
  await settleSubject();
  const labels = shownLabels();
  if (await send({ type: "start", labels })) forgetDrafts(labels);
  else if ($("#refusal").dataset.obstacle === "no_subject") $("#record").subject.focus();
  if (document.body.dataset.view !== "record") location.hash = "record";
}

export const recordView = {
  async ask() {
    const { subject } = shownLabels();
    return { subject, ...(await get("today", { subject })) };
  },
  show({ subject, date, steps: listed, trials }) {
    steps = listed;
    $("#step-card").hidden = !steps.length && !(subject && trials.length);
    showSteps($("#steps"), steps, (labels) => typeLabels({ ...NO_STEP, ...labels }));
    $("#todays-sheet").hidden = !subject;
    $("#todays-sheet").href = visitLink(subject, date);
    $("#latest-card").hidden = !trials.length;
    fill($("#latest"), trials, (trial) => trialRow(trial));
  },
};

$("#toggle").onclick = toggle;
$("#record").onsubmit = (event) => event.preventDefault();
$("#record").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.name) return;
  event.preventDefault();
  if (!event.repeat) toggle();
};
$("#next-subject").onclick = () => {
  typeLabels({ subject: "", ...NO_STEP, ...steps[0]?.labels });
  $("#record").subject.focus();
};

// Space stops a recording from anywhere but a text. It starts one too, unless it is someone's way of pressing the
// control that they have tabbed to. If that control has gone meanwhile, the focus is on the body.
addEventListener("pointerdown", () => (tabbing = false));
addEventListener("keydown", (event) => {
  tabbing ||= event.key === "Tab";
  if (event.repeat && event.key === "Enter" && event.target === $("#toggle")) event.preventDefault();
  if (event.key !== " " || event.target.matches("textarea, input:enabled:not([type=checkbox], [type=range])")) return;
  const pressing = tabbing && event.target !== $("#toggle") && event.target.matches("body, input, select, button, summary");
  if (!recording && (pressing || document.body.dataset.view !== "record")) return;
  event.preventDefault();
  spaceTaken = true;
  if (!event.repeat) toggle();
});
addEventListener("keydown", (event) => {
  const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:enabled, textarea, select"));
  if (recording && plain && event.key.toLowerCase() === "m") send({ type: "mark" });
});
// Firefox presses a button when the key comes up, whatever became of it going down.
addEventListener("keyup", (event) => {
  if (event.key !== " ") return;
  if (spaceTaken) event.preventDefault();
  spaceTaken = false;
});
