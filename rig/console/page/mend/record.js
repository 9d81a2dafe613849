// What is on the trial's record: its mends, how far the results have followed, and both along the time line.
import { fill, make, named, say } from "../dom.js";
import { find, shape } from "./elements.js";
import { expectUnderPointer } from "./pictures.js";

const UNUSED = {
  used: "",
  outside_span: "outside what is measured",
  other_person: "not on this person",
  no_camera: "its camera is not in use",
  no_joint: "this skeleton lacks its joint",
};

/**
 * @param {MendTrial} trial
 * @param {(mend: ListedMend) => void} show
 * @param {(ids: string[]) => void} undo
 */
export function showRecord(trial, show, undo) {
  const { row, mends } = trial;
  say(find("#title", HTMLElement), `Mend keypoints · ${named(row.labels) || row.folder}`);
  say(find("#status", HTMLElement), statusOf(trial));
  Object.assign(find("#report", HTMLElement), { href: row.report ?? "", hidden: !row.report });
  const notes = [...(row.status === "failed" ? row.faults : []), ...(trial.ahead ? [] : trial.notes)];
  fill(find("#notes", HTMLElement), notes, (/** @type {string} */ text) => make("li", {}, text));
  fill(find("#mends", HTMLElement), [...mends].reverse(), (/** @type {ListedMend} */ mend) =>
    make(
      "li",
      {},
      mend.place
        ? linkTo(mend, show)
        : make("span", { className: "soft" }, `${mend.words}: not used, ${UNUSED[mend.outcome]}`),
      make(
        "button",
        { type: "button", ariaLabel: `Undo ${mend.words}`, onclick: () => undo([mend.id]) },
        "Undo",
      ),
    ),
  );
  for (const id of ["#undo", "#undo-all"]) find(id, HTMLButtonElement).disabled = !mends.length;
}

/** @type {(mend: ListedMend, show: (mend: ListedMend) => void) => HTMLElement} */
function linkTo(mend, show) {
  const button = make("button", { type: "button", onclick: () => show(mend) }, mend.words);
  expectUnderPointer(button, () => mend.place?.instant);
  return button;
}

/** @param {MendTrial} trial */
function statusOf({ row, ahead }) {
  const preview = ahead ? "Saved. The curves are a preview; the" : "The";
  if (row.status === "processing") return `${preview} results are being brought up to date.`;
  if (row.status === "processed") return "The results are up to date.";
  return `${preview} results are out of date: process the trial again.`;
}

/**
 * The doubtful spans go above, and the mended ones below.
 * @type {(trial: MendTrial, span: Span | null) => void}
 */
export function showMarks({ instants, doubts, mends }, span) {
  /** @type {(spans: {first: number, last: number}[], top: number, height: number) => string} */
  const bars = (spans, top, height) =>
    spans.map(({ first, last }) => `M${first},${top} H${last} v${height} H${first} z`).join("");
  const marks = find("#marks", SVGSVGElement);
  const mended = mends.flatMap(({ place }) => place ?? []);
  marks.setAttribute("viewBox", `0 0 ${Math.max(instants - 1, 1)} 18`);
  marks.replaceChildren(
    shape("path", { class: "in-span", d: bars(span ? [{ first: span[0], last: span[1] }] : [], 0, 18) }),
    shape("path", { class: "doubted", d: bars(doubts, 2, 5) }),
    shape("path", { class: "mended", d: bars(mended, 11, 5) }),
  );
}
