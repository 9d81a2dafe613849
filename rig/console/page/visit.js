// One subject's day, and its sheet.
import { $, changedTyped, day, fill, make, say, showTyped } from "./dom.js";
import { showSteps, trialRow } from "./rows.js";
import { get, send } from "./server.js";

const form = $("#sheet");
let visit = null, kept = null;

export const visitView = {
  open({ subject = "", date = "" }) {
    [visit, kept] = [{ subject, date }, null];
    showTyped(form, {});
    say($("#visit-title"), `${subject} · ${day(date)}`);
    $("#made-sheet").hidden = true;
    form.inert = true;
    for (const list of [$("#visit-steps"), $("#visit-trials"), form.previous]) fill(list, []);
  },
  ask: () => get("visit", visit),
  show({ steps, trials, earlier, typed }) {
    showTyped(form, typed, kept);
    kept = typed;
    form.inert = false;
    fill(form.previous, [...earlier, ""], (value) => make("option", { value }, value ? day(value) : "No earlier visit"));
    $("#visit-step-card").hidden = !steps.length;
    showSteps($("#visit-steps"), steps);
    fill($("#visit-trials"), trials, (trial) => trialRow(trial, true));
  },
};

form.onsubmit = async (event) => {
  event.preventDefault();
  $("#made-sheet").hidden = true;
  const made = await send({ type: "sheet", ...visit, previous: form.previous.value, typed: changedTyped(form, kept) }, form);
  if (!made) return;
  // A browser that takes this for a pop-up leaves the link.
  Object.assign($("#made-sheet"), { href: made.page, hidden: false });
  open(made.page, "_blank", "noopener");
};
