// Stepping through a trial with all its views beside the curves, and mending its keypoints.
import { make, pause, say } from "../dom.js";
import { find, secondsAt, spoken } from "./elements.js";
import { listenToKeys } from "./keys.js";
import { expectUnderPointer, Pictures } from "./pictures.js";
import { Plot } from "./plot.js";
import { showMarks, showRecord } from "./record.js";
import { askCurves, askInstant, askTrial, key, latestOnly, sendChange } from "./requests.js";
import { arrange, Tile } from "./tile.js";

const SIGNS = {
  gap: "has no place",
  stretch: "stretches its limb",
  jump: "jumps",
  misfit: "differs between the views",
};

/** Pictures are dimmed once their successors have been awaited for this many milliseconds. */
const DIM_AFTER_MS = 150;

const element = (/** @type {string} */ id) => find(`#${id}`, HTMLElement);
const [jointList, viewList, partList] = ["#joint", "#view", "#part"].map((id) => find(id, HTMLSelectElement));
const [cursor, everyView] = ["#cursor", "#every-view"].map((id) => find(id, HTMLInputElement));
const plots = [...document.querySelectorAll(".plot")].map(
  (each) => new Plot(each, (at) => choose({ instant: at })),
);

/** @type {MendTrial} */
let trial;
/** @type {Choice} */
const choice = { instant: 0, view: 0, joint: 0, span: null, zoomed: false, moved: null };
/** @type {Tile[]} */
let tiles = [];
/** @type {MendCurves | null} */
let curves = null;
/** @type {Pictures} */
let pictures;
/** The instant on the screen. A joint is only ever placed in a picture that is shown. */
let shown = -1;
/** @type {DoubtfulSpan | null} */
let doubt = null;
/** Changes are sent one after another. An answer to a poll that one of them overtook is passed over. */
let sending = Promise.resolve();
let changes = 0;

/** @param {unknown} error */
const refuse = (error) => say(element("refusal"), error instanceof Error ? error.message : String(error));

const showInstant = latestOnly(async () => {
  const { instant, joint } = choice;
  const asked = tiles;
  const dimming = setTimeout(() => element("views").classList.add("stale"), DIM_AFTER_MS);
  const [now, ...bitmaps] = await Promise.all([askInstant(instant, joint), ...pictures.at(instant)]);
  clearTimeout(dimming);
  element("views").classList.remove("stale");
  if (asked !== tiles) return;
  shown = instant;
  for (const [view, tile] of tiles.entries()) tile.take(now.views[view], bitmaps[view]);
  element("views").dataset.instant = String(instant);
  draw();
  if (choice.instant === instant) requestAnimationFrame(() => setTimeout(prefetch));
}, refuse);

function prefetch() {
  pictures.prefetch();
  const next = trial.doubts.find(({ first }) => first > choice.instant);
  if (next) pictures.prepareJump(next.first);
}

const showCurves = latestOnly(async () => {
  const { instants, page_instants, basis } = trial;
  const first = Math.max(
    0,
    Math.min(choice.instant - Math.floor(page_instants / 2), instants - page_instants),
  );
  const answer = await askCurves(first);
  if (basis === trial.basis) curves = answer;
  draw();
}, refuse);

function draw() {
  const { instant, span } = choice;
  const seconds = (/** @type {number} */ at) => secondsAt(trial, at).toFixed(trial.rate_hz > 100 ? 3 : 2);
  for (const tile of tiles) tile.draw(choice);
  for (const plot of plots) if (curves) plot.draw(trial, curves, choice);
  cursor.valueAsNumber = instant;
  cursor.ariaValueText = `${seconds(instant)} s`;
  jointList.selectedIndex = choice.joint;
  viewList.selectedIndex = choice.view;
  element("zoom").ariaPressed = String(choice.zoomed);
  say(element("time"), `${seconds(instant)} s`);
  const ends = [...new Set(span)].map(seconds).join(" to ");
  say(element("span"), span ? `Span ${ends} s` : "This frame only");
  // No joint may be dragged in pictures that are about to be replaced.
  element("views").ariaBusy = String(shown !== instant);
  say(element("hint"), hint());
  const here = doubt && doubt.first <= instant && instant <= doubt.last ? doubt : null;
  const count = `${trial.doubts.length || "No"} doubtful ${trial.doubts.length === 1 ? "span" : "spans"}`;
  say(element("doubt"), here ? `The ${spoken(trial.joints[here.joint])} ${SIGNS[here.sign]}` : count);
}

function hint() {
  const { span, instant, moved } = choice;
  if (moved) return "Let go, or press Enter, to save it there. Escape puts it back.";
  if (span && (instant < span[0] || span[1] < instant))
    return "This frame is outside the span. A drag mends this frame; the buttons act on the span.";
  return span && span[0] < span[1]
    ? "Drag the joint at both ends of the span, then wherever it strays from its place between them."
    : "Drag a joint to mend this frame. To mend a stretch of frames, first mark a span.";
}

/** @param {Partial<Choice>} chosen */
function choose(chosen) {
  const before = { ...choice };
  Object.assign(choice, chosen);
  choice.instant = Math.max(0, Math.min(choice.instant, trial.instants - 1));
  const elsewhere = choice.instant !== before.instant || choice.joint !== before.joint;
  if (elsewhere || choice.view !== before.view) choice.moved = null;
  if (elsewhere) showInstant();
  if (choice.span !== before.span) showMarks(trial, choice.span);
  const angle = trial.angle_of[choice.joint];
  if (choice.joint !== before.joint && angle && angle !== plots[0].angle.value) plots[1].angle.value = angle;
  if (curves && (choice.instant < curves.first || choice.instant >= curves.first + trial.page_instants))
    showCurves();
  draw();
}

/** @param {MendTrial} now */
function take(now) {
  const before = trial;
  const state = (/** @type {MendTrial} */ of) =>
    JSON.stringify([of.basis, of.mends, of.doubts, of.ahead, of.row.status]);
  trial = now;
  if (now.basis !== before?.basis) build();
  showRecord(now, showMend, undo);
  if (before && state(before) === state(now)) return;
  showMarks(now, choice.span);
  showInstant();
  showCurves();
}

/** For keypoints that the page has not shown before, as after a trim or the choice of another person. */
function build() {
  const options = (/** @type {string[]} */ names) => names.map((name) => make("option", {}, name));
  const titles = trial.angles.map(({ title }) => title);
  const first = [...new Set([...trial.focus.slice(0, 1), "Knee flexion", ...titles])].filter((title) =>
    titles.includes(title),
  );
  const joint = Math.max(trial.joints.indexOf("left_knee"), 0);
  Object.assign(choice, { instant: 0, view: 0, joint, span: null, moved: null });
  [curves, doubt, shown, pictures] = [null, null, -1, new Pictures(trial, refuse)];
  tiles = trial.views.map(
    (_, view) =>
      new Tile(trial, view, {
        choose: (joint) => choose({ view, joint: joint ?? choice.joint }),
        move: (moved) => choose({ moved }),
        drop: () => settle(true),
        zoom: (zoomed) => choose({ zoomed }),
      }),
  );
  element("views").replaceChildren(...tiles.map((tile) => tile.element));
  jointList.replaceChildren(...options(trial.joints.map(spoken)));
  viewList.replaceChildren(...options(trial.views.map(({ name }) => name)));
  for (const [place, plot] of plots.entries()) {
    plot.angle.replaceChildren(...options(titles));
    plot.angle.value = first[place] ?? first[0] ?? "";
    plot.angle.onchange = draw;
    plot.angle.closest(".plot")?.toggleAttribute("hidden", !titles.length);
  }
  cursor.max = String(trial.instants - 1);
  document.body.classList.remove("loading");
  arrange(element("views"));
}

/** @param {object} change */
function send(change) {
  changes += 1;
  sending = sending
    .then(() => sendChange(change))
    .then((now) => {
      say(element("refusal"), "");
      take(now);
    }, refuse)
    .finally(() => {
      changes += 1;
    });
}

/** @type {(type: string, more: object) => void} */
function mend(type, more) {
  const { instant, span, view, joint } = choice;
  const views = everyView.checked && type !== "place" ? [...trial.views.keys()] : [view];
  send({ type, basis: trial.basis, instant, span, views, joint, ...more });
}

/** @param {boolean} keep */
function settle(keep) {
  const pixel = choice.moved;
  if (!pixel) return false;
  if (keep) {
    mend("place", { pixel, instant: shown });
    tiles[choice.view].hold(choice.joint, pixel);
  }
  choose({ moved: null });
  return true;
}

/** @param {string[]} ids */
const undo = (ids) => send({ type: "undo", ids });

/** @param {ListedMend} listed */
function showMend({ place }) {
  if (!place) return;
  const { first, last, instant, view, joint } = place;
  choose({ instant, view, joint: joint ?? choice.joint, span: [first, last] });
}

/** @param {1 | -1} way */
function goToDoubt(way) {
  // Several joints may be in doubt from the same instant, and each gets its turn.
  const joint = doubt?.first === choice.instant ? doubt.joint : -way * Infinity;
  const beyond = trial.doubts.filter((each) => way * (each.first - choice.instant || each.joint - joint) > 0);
  const next = beyond.at(way > 0 ? 0 : -1);
  if (!next) return say(element("doubt"), `No ${way > 0 ? "later" : "earlier"} doubtful span`);
  doubt = next;
  choose({ instant: next.first, joint: next.joint, view: next.view, span: [next.first, next.last] });
}

const step = (/** @type {number} */ by) => choose({ instant: choice.instant + by });
/** @type {Record<string, () => void>} */
const BUTTONS = {
  earlier: () => step(-1),
  later: () => step(1),
  "previous-doubt": () => goToDoubt(-1),
  "next-doubt": () => goToDoubt(1),
  "span-start": () => choose({ span: [choice.instant, Math.max(choice.span?.[1] ?? 0, choice.instant)] }),
  "span-end": () =>
    choose({ span: [Math.min(choice.span?.[0] ?? Infinity, choice.instant), choice.instant] }),
  "go-span-start": () => choose({ instant: choice.span?.[0] ?? choice.instant }),
  "go-span-end": () => choose({ instant: choice.span?.[1] ?? choice.instant }),
  "no-span": () => choose({ span: null }),
  zoom: () => choose({ zoomed: !choice.zoomed }),
  "leave-joint": () => mend("leave_out", {}),
  "leave-view": () => mend("leave_out", { whole_view: true }),
  exchange: () => mend("exchange", { part: partList.value }),
  // The last mend may be one that is still on its way.
  undo: () => sending.then(() => undo(trial.mends.slice(-1).map(({ id }) => id))),
  "undo-all": () => confirm("Undo every mend of this trial?") && undo(trial.mends.map(({ id }) => id)),
  help: () => find("#keys", HTMLDialogElement).showModal(),
};
for (const [id, press] of Object.entries(BUTTONS)) element(id).onclick = press;
cursor.oninput = () => choose({ instant: cursor.valueAsNumber });
expectUnderPointer(cursor, ({ clientX }) => {
  // The marks above the slider span the way that the middle of its thumb can go.
  const { x, width } = find("#marks", SVGSVGElement).getBoundingClientRect();
  return Math.round(Math.max(0, Math.min((clientX - x) / width, 1)) * (trial.instants - 1));
});
jointList.onchange = () => choose({ joint: jointList.selectedIndex });
viewList.onchange = () => choose({ view: viewList.selectedIndex });
listenToKeys({
  step,
  settle,
  stepJoint: (by) => choose({ joint: (choice.joint + by + trial.joints.length) % trial.joints.length }),
  chooseView: (view) => view < tiles.length && choose({ view }),
  nudge(dx, dy) {
    const [x, y] = choice.moved ?? tiles[choice.view].placeOf(choice.joint);
    if (shown === choice.instant) choose({ moved: [x + dx, y + dy] });
  },
});
new ResizeObserver(() => {
  if (!tiles.length) return;
  arrange(element("views"));
  draw();
}).observe(element("views"));
find("#back", HTMLAnchorElement).hash = `trial?${new URLSearchParams({ key })}`;

for (let failed = false; ; await pause(1000)) {
  const before = changes;
  try {
    const now = await askTrial();
    if (failed) say(element("refusal"), "");
    if (changes === before) take(now);
    if (shown === choice.instant) prefetch();
    failed = false;
  } catch (error) {
    failed = true;
    say(element("status"), "");
    refuse(error);
  }
}
