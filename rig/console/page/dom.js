// @ts-nocheck
// Everything that a user typed reaches the page as text, through these.
export const $ = (selector, within = document) => within.querySelector(selector);

// Writing the same text again would have a screen reader repeat it, and would drop a selection.
export function say(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

// Rebuilds a list only when what it shows has changed. The focus then goes back to the link with the same address,
// or to the control in the same place.
const shown = new WeakMap();
/** @type {(element: Element, items: any[], build?: (item: any, place: number) => any) => void} */
export function fill(element, items, build = () => []) {
  const key = JSON.stringify(items);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  const controls = () => [...element.querySelectorAll("a, button, input")];
  const focused = document.activeElement, place = controls().indexOf(focused);
  element.replaceChildren(...items.flatMap(build));
  if (place < 0) return;
  const same = focused.href ? controls().find(({ href }) => href === focused.href) : controls()[place];
  same?.focus({ preventScroll: true });
}

export function labelFields(form) {
  $(".labels", form).append($("#label-fields").content.cloneNode(true));
  return [...form.querySelectorAll(".labels [name]")];
}

// A label from a file or the terminal may be none of a list's choices, and must show all the same.
export function setField(field, text) {
  if (field.options && ![...field.options].some(({ value }) => value === text)) field.add(new Option(text));
  if (field.value.trim() !== text) field.value = text;
}

// The examiner and the comment of a form. Each follows the disk, and keeps what is being typed until the disk changes.
const TYPED = ["examiner", "comment"];
export function showTyped(form, now, before) {
  for (const name of TYPED) if (!before || now[name] !== before[name]) form[name].value = now[name] ?? "";
}
export const changedTyped = (form, known) =>
  Object.fromEntries(TYPED.filter((name) => form[name].value.trim() !== (known[name] ?? "")).map((name) => [name, form[name].value]));

export const named = (labels) => Object.values(labels).filter(Boolean).join(" · ");
export const day = (date) => (date ? new Date(`${date.slice(0, 10)}T12:00`).toLocaleDateString([], { dateStyle: "medium" }) : "No date");
export const moment = (time) => `${day(time)} ${time.slice(11, 16)}`.trim();
export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
export const clock = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
