// A trial and a visit's step, as every list shows them.
import { $, clock, fill, make, named, say } from "./dom.js";
import { address } from "./server.js";

const STATUS = {
  recording: ["Recording", "bad"], saving: ["Saving…"], processing: ["Processing…"], saved: ["Not processed"],
  outdated: ["Process again", "warn"], person: ["Choose the person", "warn"], failed: ["Not measured", "bad"], empty: ["Nothing recorded", "bad"],
};
const STEPS = {
  todo: ["○", ""], busy: ["…", "Under way"], done: ["✓", "Done"], unchecked: ["?", "Not checked"],
  question: ["!", "Look at it"], again: ["↻", "Record again"],
};

export const trialLink = (key) => address("#trial", { key });
export const visitLink = (subject, date) => address("#visit", { subject, date });

// Under a heading that names the subject, a row doesn't repeat it.
export function trialRow({ key, folder, labels, started, seconds, span_s, void: isVoid, status, faults, report, warning, outcome }, headed = false) {
  const [words, tone = "soft"] = STATUS[status] ?? [];
  const trimmed = span_s.some((s) => s !== null) && `measured from ${span_s[0] ?? 0} s to ${span_s[1] === null ? "the end" : `${span_s[1]} s`}`;
  const facts = [started.slice(11, 16), seconds !== null && (seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds)), trimmed];
  return make("li", { className: isVoid ? "void" : "" },
    make("a", { className: "open", href: trialLink(key) },
      make("b", {}, named(headed ? { ...labels, subject: "" } : labels) || folder),
      make("span", { className: "soft" }, [isVoid && "Void", ...facts].filter(Boolean).join(" · "))),
    report ? make("a", { className: "button", href: report, target: "_blank" }, "Report") : make("span", { className: `status ${tone}` }, words),
    ...faults.map((fault) => make("p", { className: "bad" }, fault)),
    outcome && make("p", { className: "soft" }, outcome),
    warning && make("p", { className: "warn" }, warning));
}

// A step's row is made once and then only reworded, since processing may end while it has the focus or a finger on it.
// With `choose`, each step is a button.
export function showSteps(list, steps, choose) {
  fill(list, steps.map(({ labels }) => labels), (labels) => make("li", {}, make(choose ? "button" : "div", {},
    make("span", { className: "mark", ariaHidden: "true" }), make("b", {}, named(labels)),
    make("span", { className: "status" }), make("span", { className: "why" }))));
  steps.forEach(({ labels, state, why, trial }, number) => {
    const row = list.children[number], [mark, words] = STEPS[state];
    row.className = state;
    say($(".mark", row), mark);
    say($(".status", row), words);
    say($(".why", row), why);
    if (choose) row.firstChild.onclick = () => (state === "question" ? (location.hash = trialLink(trial)) : choose(labels));
  });
}
