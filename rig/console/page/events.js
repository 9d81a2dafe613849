// An analysis's events on a line for each side, with the picture at the one that is chosen.
import { $, make, say } from "./dom.js";
import { get, send } from "./server.js";
import { showStill } from "./stills.js";

const PX_PER_S = 220, MARGIN_S = 0.25;
const card = $("#events"), form = $("#event"), camera = $("#trim").camera;
let key = null, analysed = null, chosen = null, changed = false;
// By trial, the events as the rig gave them and as they are being edited, until they are saved or dropped.
const drafts = new Map();
const MARKS = "▼△◆○■□✚✕", mark = (kind) => MARKS[analysed.kinds.indexOf(kind) % MARKS.length], words = (kind) => kind.replaceAll("_", " ");
const isIn = (events) => (event) => events.some(({ side, kind, time_s }) => side === event.side && kind === event.kind && Math.abs(time_s - event.time_s) < 6e-4);

// Before a change that may put another person, or other events, in place of these.
export function mayDropEvents() {
  if (drafts.has(key) && !confirm("The events have changes that are not saved. Drop those changes?")) return false;
  if (drafts.delete(key) && analysed) showEvents(key, true);
  return true;
}

function noteChange() {
  changed = true;
  drafts.set(key, { before: analysed.saved, events: analysed.events });
}

// New results keep what was being edited: the events that it took out stay out, and its own stay in.
function withDraft(events) {
  const draft = drafts.get(key);
  if (!draft) return events;
  const removed = draft.before.filter((event) => !isIn(draft.events)(event));
  const kept = events.filter((event) => !isIn(removed)(event));
  return [...kept, ...draft.events.filter((event) => !isIn(draft.before)(event) && !isIn(kept)(event))];
}

// Called only when the results change.
export async function showEvents(trial, processed) {
  const same = key === trial;
  key = trial;
  card.inert = true;
  card.hidden ||= !same;
  if (!processed) return;
  const answer = await get("events", { key }).catch((error) => say($("#trial-head .refusal"), error.message));
  if (key !== trial) return;
  [analysed, changed, card.inert, card.hidden] = [answer, false, false, !answer];
  if (!analysed) return;
  say($(".refusal", card), "");
  say($("#events-title"), `${analysed.title} events`);
  form.side.replaceChildren(...analysed.sides.map((side) => make("option", {}, side)));
  form.kind.replaceChildren(...analysed.kinds.map((kind) => make("option", { value: kind }, words(kind))));
  form.side.parentElement.hidden = $("#sides-key").hidden = analysed.sides.length < 2;
  say($("#kinds-key"), analysed.kinds.map((kind) => `${mark(kind)} ${words(kind)}`).join(", "));
  [analysed.saved, analysed.events] = [structuredClone(analysed.events), withDraft(analysed.events)];
  if (drafts.has(key)) noteChange();
  choose(analysed.events.find(({ time_s }) => same && time_s === chosen?.time_s) ?? analysed.events[0]);
}

function choose(event) {
  chosen = event;
  form.hidden = !event;
  if (event) [form.side.value, form.kind.value, form.time_s.value] = [event.side, event.kind, event.time_s];
  draw();
}

function draw() {
  const times_s = analysed.events.map(({ time_s }) => time_s), from_s = Math.max(Math.min(...times_s, 1e9), 0) - MARGIN_S;
  const px = (time_s) => `${(time_s - from_s) * PX_PER_S}px`;
  const placed = (element, style) => (Object.assign(element.style, style), element);
  for (const side of ["left", "right", "both"]) {
    $(`.lane.${side}`, card).hidden = !analysed.sides.includes(side);
    const strides = (changed ? [] : analysed.spans).filter((stride) => stride.side === side).map(({ start_s, end_s, left_out }) =>
      placed(make("span", { className: left_out ? "stride left-out" : "stride" }), { left: px(start_s), width: `${(end_s - start_s) * PX_PER_S}px` }));
    const marks = analysed.events.filter((event) => event.side === side).map((event) => placed(make("button", {
      type: "button", className: event.source, ariaPressed: String(event === chosen), ariaLabel: `${side === "both" ? "" : `${side} `}${words(event.kind)} at ${event.time_s.toFixed(2)} s`,
      onclick: () => (choose(event), $("[aria-pressed=true]", card).focus()),
    }, mark(event.kind), make("small", {}, event.time_s.toFixed(2))), { left: px(event.time_s) }));
    placed($(`.lane.${side}`, card), { width: px(Math.max(...times_s, 0) + MARGIN_S) }).replaceChildren(...strides, ...marks);
  }
  $("#left-out").replaceChildren(...(changed ? [] : analysed.spans).filter(({ left_out }) => left_out).map(({ name, start_s, left_out }) =>
    make("li", {}, `The ${name} from ${start_s.toFixed(2)} s is left out. ${left_out}`)));
  $("#save-events").disabled = !changed;
  $("#detect-events").hidden = !analysed.corrected && !changed;
  showPicture();
}

export function showPicture() {
  const image = $("img", card);
  image.hidden = card.hidden || !chosen || !camera.value;
  if (!image.hidden) showStill(image, { key, camera: camera.value, time_s: chosen.time_s });
}

function edit(changes) {
  noteChange();
  Object.assign(chosen, changes, { source: "edited" });
  draw();
}

function nudge(frames) {
  form.time_s.value = Math.max(chosen.time_s + frames * analysed.step_s, 0).toFixed(3);
  edit({ time_s: form.time_s.valueAsNumber });
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = () => form.checkValidity() && edit({ side: form.side.value, kind: form.kind.value, time_s: form.time_s.valueAsNumber });
$("#earlier").onclick = () => nudge(-1);
$("#later").onclick = () => nudge(1);
$("#remove-event").onclick = () => {
  const [removed] = analysed.events.splice(analysed.events.indexOf(chosen), 1);
  noteChange();
  choose(analysed.events.find(({ time_s }) => time_s >= removed.time_s) ?? analysed.events.at(-1));
};
$("#add-event").onclick = () => {
  const { kinds, sides } = analysed, { side = sides[0], kind, time_s = 0 } = chosen ?? {};
  analysed.events.push({ side, kind: kinds[(kinds.indexOf(kind) + 1) % kinds.length], time_s: Number((time_s + 0.2).toFixed(3)), source: "edited" });
  noteChange();
  choose(analysed.events.at(-1));
};
async function save(events) {
  const trial = key;
  if (await send({ type: "events", trial, events }, card)) drafts.delete(trial);
}

$("#save-events").onclick = () => save(analysed.events);
$("#detect-events").onclick = async () => {
  if (!confirm("Drop the corrections, and go back to the detected events?")) return;
  await save(null);
  if (!analysed.corrected) showEvents(key, true);
};
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
