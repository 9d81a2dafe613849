// The keyboard. A key that a button has is in that button's `data-key`.

/** @type {Record<string, Pixel>} */
const NUDGES = { w: [0, -1], a: [-1, 0], s: [0, 1], d: [1, 0] };

/**
 * @typedef {object} Actions
 * @property {(instants: number) => void} step
 * @property {(joints: number) => void} stepJoint
 * @property {(view: number) => void} chooseView
 * @property {(dx: number, dy: number) => void} nudge
 * @property {(keep: boolean) => boolean} settle Ends a move, and says whether there was one.
 */

/** @param {Actions} actions */
export function listenToKeys({ step, stepJoint, chooseView, nudge, settle }) {
  addEventListener("keydown", (event) => {
    const undoing = (event.ctrlKey || event.metaKey) && event.key === "z";
    if (document.querySelector("dialog[open], .loading")) return;
    if (!undoing && (event.ctrlKey || event.metaKey || event.altKey)) return;
    const key = undoing ? "u" : event.key.toLowerCase();
    const far = event.shiftKey ? 10 : 1;
    const button = [...document.querySelectorAll("button")].find(({ dataset }) => dataset.key === key);
    if (key === "arrowleft" || key === "arrowright") step(key === "arrowleft" ? -far : far);
    else if (key === "home" || key === "end") step(key === "home" ? -Infinity : Infinity);
    else if (key === "j" || key === "k") stepJoint(key === "j" ? 1 : -1);
    else if (/^[1-9]$/.test(key)) chooseView(Number(key) - 1);
    else if (Object.hasOwn(NUDGES, key)) nudge(far * NUDGES[key][0], far * NUDGES[key][1]);
    // A key that is held down must not undo one mend after another.
    else if (button) event.repeat || button.click();
    else if (!((key === "enter" || key === "escape") && settle(key === "enter"))) return;
    event.preventDefault();
  });
}
