// One angle's curves round the cursor. A gap is a refused reading.
import { find, secondsAt, shape } from "./elements.js";
import { expectUnderPointer } from "./pictures.js";

/** Room for the axes' numbers, in screen pixels. */
const LEFT = 34;
const BELOW = 16;

export class Plot {
  #first = 0;
  #count = 1;
  #cursor = shape("path", { class: "now" });
  /** @type {unknown[]} What the curves were last drawn from. A step only moves the cursor. */
  #drawn = [];

  /**
   * @param {Element} element
   * @param {(instant: number) => void} goTo
   */
  constructor(element, goTo) {
    this.angle = find("select", HTMLSelectElement, element);
    this.reading = find("output", HTMLOutputElement, element);
    this.drawing = find("svg", SVGSVGElement, element);
    this.drawing.onclick = (event) => goTo(this.#instantAt(event));
    expectUnderPointer(this.drawing, (event) => this.#instantAt(event));
  }

  /** @param {MouseEvent} event */
  #instantAt({ clientX }) {
    const { x, width } = this.drawing.getBoundingClientRect();
    return this.#first + Math.round((Math.max(clientX - x - LEFT, 0) / (width - LEFT)) * (this.#count - 1));
  }

  /** @type {(trial: MendTrial, curves: MendCurves, choice: Choice) => void} */
  draw(trial, curves, { instant, span }) {
    const columns = trial.angles[this.angle.selectedIndex]?.columns ?? [];
    const { width, height } = this.drawing.getBoundingClientRect();
    const drawn = [curves, this.angle.selectedIndex, String(span), width, height];
    if (drawn.some((part, place) => part !== this.#drawn[place])) this.#drawCurves(trial, curves, span);
    this.#drawn = drawn;
    const x = LEFT + ((instant - this.#first) / (this.#count - 1)) * (width - LEFT);
    this.#cursor.setAttribute("d", `M${x},0 V${height - BELOW}`);
    this.reading.replaceChildren(
      ...columns.map(({ index, side }) => {
        const value = curves.degrees[index][instant - curves.first];
        const textContent = `${side} ${typeof value === "number" ? `${value.toFixed(1)}°` : "–"}`;
        return Object.assign(document.createElement("span"), { className: side, textContent });
      }),
    );
  }

  /** @type {(trial: MendTrial, curves: MendCurves, span: Span | null) => void} */
  #drawCurves(trial, { first, degrees }, span) {
    const columns = trial.angles[this.angle.selectedIndex]?.columns ?? [];
    const { width, height } = this.drawing.getBoundingClientRect();
    const values = columns.flatMap(({ index }) => degrees[index]).filter((value) => value !== null);
    const [low, high] = values.length ? [Math.min(...values) - 2, Math.max(...values) + 2] : [0, 10];
    this.#first = first;
    this.#count = Math.max(degrees[0]?.length ?? 0, 2);
    const x = (/** @type {number} */ at) => LEFT + ((at - first) / (this.#count - 1)) * (width - LEFT);
    const y = (/** @type {number} */ value) => 4 + ((high - value) / (high - low)) * (height - BELOW - 4);
    const parts = ticks(low, high).flatMap((value) => [
      shape("path", { class: "rule", d: `M${LEFT},${y(value)} H${width}` }),
      shape("text", { x: LEFT - 4, y: y(value) + 4, "text-anchor": "end" }, `${value}°`),
    ]);
    for (const time_s of ticks(secondsAt(trial, first), secondsAt(trial, first + 0.95 * this.#count))) {
      const at = x((time_s - trial.start_s) * trial.rate_hz);
      parts.push(shape("text", { x: at, y: height - 3, "text-anchor": "middle" }, `${time_s} s`));
    }
    if (span) {
      const [from, to] = [Math.max(x(span[0] - 0.5), LEFT), Math.max(x(span[1] + 0.5), LEFT)];
      parts.push(shape("rect", { class: "in-span", x: from, width: to - from, height: height - BELOW }));
    }
    for (const { index, side } of columns) {
      const steps = degrees[index].map((value, at, all) => {
        const place = value === null ? "" : `${x(first + at).toFixed(1)},${y(value).toFixed(1)}`;
        return place && (typeof all[at - 1] === "number" ? `L${place}` : `M${place} h0`);
      });
      parts.push(shape("path", { class: `curve ${side}`, d: steps.join("") }));
    }
    this.drawing.replaceChildren(...parts, this.#cursor);
  }
}

/**
 * At most five round numbers between two others.
 * @type {(low: number, high: number) => number[]}
 */
function ticks(low, high) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * ([1, 2, 5].find((factor) => (high - low) / (factor * unit) < 5) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, n) => +((first + n) * step).toFixed(3),
  );
}
