// One trial: its labels, its span, whose it is, and whether it counts.
import { $, changedTyped, day, fill, labelFields, make, moment, say, setField, showTyped } from "./dom.js";
import { mayDropEvents, showEvents, showPicture } from "./events.js";
import { trialRow, visitLink } from "./rows.js";
import { address, get, send } from "./server.js";
import { showStill } from "./stills.js";

const FIELDS = { start_s: "start, s", end_s: "end, s", events: "event", side_confirmed: "side confirmed as" };
const head = $("#trial-head"), relabel = $("#relabel"), trim = $("#trim"), fields = labelFields(relabel);
const ends = [...trim.querySelectorAll(".pair > div")].map((end) => ({ image: $("img", end), slider: $("[type=range]", end), field: $("[name]", end) }));
let key = null, trial = null, length_s = null;

// What became of a change shows at the top.
async function amend(changes, card) {
  if (("person" in changes || "start_s" in changes) && !mayDropEvents()) return;
  if (await send({ type: "amend", trial: key, ...changes }, card)) scrollTo(0, 0);
}

export const trialView = {
  open(query) {
    [key, trial, length_s] = [query.key, null, null];
    // Until they hold this trial's values, the forms must not offer the last one's.
    $("#trial").classList.add("loading");
    fill($("#trial-row"), []);
    fill(trim.camera, []);
    showEvents(null, false);
    for (const { image } of ends) image.classList.add("missing");
  },
  ask: () => get("trial", { key }),
  refused: (why) => say($(".refusal", head), why),
  show(now) {
    const before = trial, live = ["recording", "saving"].includes(now.status);
    trial = now;
    if (!before) say($(".refusal", head), "");
    $("#trial").classList.remove("loading");
    fill($("#trial-row"), [now], (row) => [trialRow(row), make("li", { className: "soft" }, `${day(now.started)} · ${now.folder}`)]);
    say($("#void"), now.void ? "Count it again" : "Mark as void");
    say($("#process"), now.status === "saved" ? "Process" : "Process again");
    $("#process").disabled = $("#ask-who").disabled = live || ["processing", "empty"].includes(now.status);
    Object.assign($("#trial-visit"), { href: visitLink(now.labels.subject, now.started.slice(0, 10)), hidden: !now.labels.subject });
    Object.assign($("#mend"), { href: address("mend", { key }), hidden: !now.measured });
    // A field follows the disk, and keeps what is being typed in it until the disk changes.
    for (const field of fields) {
      const label = now.labels[field.name] ?? "";
      if (!before || label !== (before.labels[field.name] ?? "")) setField(field, label);
    }
    showTyped($("#remarks"), now.typed, before?.typed);
    trim.hidden = live || now.status === "empty";
    if (!trim.hidden && (!before || String([before.span_s, before.seconds]) !== String([now.span_s, now.seconds]) || ["recording", "saving"].includes(before.status))) showSpan();
    showPeople(now);
    showSide(now);
    if (now.status !== before?.status || now.results_stamp !== before?.results_stamp) showEvents(key, now.status === "processed");
    $("#changes").hidden = !now.history.length;
    fill($("#history"), [...now.history].reverse(), ({ at, field, before, after }) => make("li", {},
      make("span", { className: "soft" }, moment(at)),
      field === "void" ? (after ? "Marked as void" : "Counted again") : field === "mends" ? (after ? `Mended: ${after}` : `Undone: ${before}`) : `${FIELDS[field] ?? field}: ${before || "none"} → ${after || "none"}`));
  },
};

function showSide({ labels: { side }, other_side }) {
  const other = /^l/i.test(side) ? "right" : "left";
  $("#side").hidden = !other_side;
  say($("#other-side"), other_side ?? "");
  say($("#change-side"), `Change it to ${other}`);
  say($("#keep-side"), `Keep ${side}: it moves that little`);
  $("#change-side").onclick = (event) => event.detail > 1 || amend({ labels: { side: other } }, head);
  $("#keep-side").onclick = () => amend({ labels: { side_confirmed: side } }, head);
}

// The picture has a row for each person.
function showPeople({ people, person, who_is_who }) {
  $("#who").hidden = !people.length;
  fill($("#people"), people.map((description) => [key, description, person]), ([, description], row) => {
    const image = make("img", { alt: "", src: `${who_is_who}?${Date.now()}` });
    image.onload = () => (image.style.aspectRatio = (image.naturalWidth * people.length) / image.naturalHeight);
    image.style.objectPosition = `0 ${(100 * row) / Math.max(people.length - 1, 1)}%`;
    return make("button", { type: "button", onclick: () => amend({ person: row + 1 }, head) },
      make("span", {}, make("b", {}, `Person ${row + 1}${person === row + 1 ? " (chosen)" : ""}`), ` ${description}`), image);
  });
}

async function showSpan() {
  const asked = key;
  ends.forEach(({ field }, end) => (field.value = trial.span_s[end] ?? ""));
  const videos = await get("videos", { key }).catch(() => ({ cameras: [], seconds: null }));
  if (asked !== key) return;
  length_s = videos.seconds && Math.ceil(100 * videos.seconds) / 100;
  fill(trim.camera, videos.cameras, (name) => make("option", {}, name));
  trim.camera.hidden = videos.cameras.length < 2;
  ends.forEach(({ image, slider, field }, end) => {
    image.hidden = slider.hidden = !length_s;
    slider.max = length_s ?? 0;
    field.placeholder = end ? (length_s ?? "the end") : 0;
    showEnd(end);
  });
  showPicture();
}

function showEnd(end) {
  const { image, slider, field } = ends[end];
  slider.value = field.value || (end ? length_s : 0);
  if (length_s) showStill(image, { key, camera: trim.camera.value, time_s: slider.value });
}

ends.forEach(({ slider, field }, end) => {
  field.oninput = () => showEnd(end);
  slider.oninput = () => {
    field.value = slider.value;
    showEnd(end);
  };
});
trim.camera.onchange = () => ([0, 1].forEach(showEnd), showPicture());
trim.onsubmit = (event) => {
  event.preventDefault();
  const [start_s, end_s] = ends.map(({ field }) => (field.value === "" ? null : field.valueAsNumber));
  amend({ start_s: start_s || null, end_s: length_s && end_s >= length_s ? null : end_s }, trim);
};
$("#whole").onclick = () => amend({ start_s: null, end_s: null }, trim).then(showSpan);
relabel.onsubmit = (event) => {
  event.preventDefault();
  const changed = fields.filter(({ name, value }) => value.trim() !== (trial.labels[name] ?? ""));
  amend({ labels: Object.fromEntries(changed.map(({ name, value }) => [name, value])) }, relabel);
};
$("#remarks").onsubmit = (event) => {
  event.preventDefault();
  amend({ typed: changedTyped(event.target, trial.typed) }, event.target);
};
$("#void").onclick = (event) => event.detail > 1 || amend({ void: !trial.void }, head);
$("#process").onclick = () => send({ type: "process", trial: key }, head);
$("#ask-who").onclick = () => send({ type: "process", trial: key, ask_who: true }, head);
