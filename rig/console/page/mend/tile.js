// One camera's picture with its keypoints, which follows the person and lets a joint be dragged.
import { isKnown, shape } from "./elements.js";

/** How near a press must be to a joint to take hold of it, in screen pixels. */
const GRIP = 14;
/** A press that moves less than this only chooses the joint. */
const LEAST_DRAG = 3;
/** The share of the person's size that the tile shows when it is zoomed in on a joint. */
const ZOOMED = 0.3;

/**
 * @typedef {object} Handlers
 * @property {(joint: number | null) => void} choose
 * @property {(pixel: Pixel | null) => void} move
 * @property {() => void} drop
 * @property {(zoomed: boolean) => void} zoom
 */

export class Tile {
  element = Object.assign(document.createElement("figure"), { className: "view" });
  #canvas = document.createElement("canvas");
  #drawing = /** @type {SVGSVGElement} */ (shape("svg", { "aria-hidden": "true" }));
  #caption = document.createElement("figcaption");
  /** @type {ImageBitmap | null} */
  #picture = null;
  /** @type {ViewAtInstant | null} */
  #shown = null;
  /** The middle of what is shown, and the picture's pixels to one of the screen's. */
  #window = { x: 0, y: 0, scale: 1, fitted: "" };
  #held = false;
  /** What was last drawn. A step must not paint the old picture again while it waits for the new. */
  #drawn = "";

  /**
   * @param {MendTrial} trial
   * @param {number} view
   * @param {Handlers} handlers
   */
  constructor(trial, view, handlers) {
    this.trial = trial;
    this.view = view;
    this.element.append(this.#canvas, this.#drawing, this.#caption);
    this.#drawing.onpointerdown = (event) => event.button || this.#grip(event, handlers);
    this.#drawing.ondblclick = (event) => {
      if (this.#jointAt(this.#pixelOf(event)) !== null) return;
      handlers.move(this.#pixelOf(event));
      handlers.drop();
    };
    this.#drawing.onwheel = (event) => {
      event.preventDefault();
      if (event.deltaY) handlers.zoom(event.deltaY < 0);
    };
  }

  /**
   * @param {ViewAtInstant} shown
   * @param {ImageBitmap | null} picture
   */
  take(shown, picture) {
    if (picture !== this.#picture) this.#picture?.close();
    this.#shown = shown;
    this.#drawn = "";
    this.#picture = picture;
  }

  /**
   * Where a joint is, or else the best place to begin moving it from.
   * @param {number} joint
   * @returns {Pixel}
   */
  placeOf(joint) {
    const places = [this.#shown?.points[joint] ?? null, this.#shown?.measured ?? null];
    return places.find(isKnown) ?? [this.#window.x, this.#window.y];
  }

  /**
   * Keeps a joint where it was dropped, until the console's answer comes.
   * @type {(joint: number, pixel: Pixel) => void}
   */
  hold(joint, pixel) {
    if (this.#shown) this.#shown.points[joint] = pixel;
  }

  /** @param {Choice} choice */
  draw(choice) {
    const chosen = choice.view === this.view;
    const { clientWidth, clientHeight } = this.element;
    const drawn = String([
      chosen,
      chosen && choice.moved,
      choice.joint,
      choice.zoomed,
      clientWidth,
      clientHeight,
    ]);
    if (!this.#shown || drawn === this.#drawn) return;
    this.#drawn = drawn;
    const { name, filmed } = this.trial.views[this.view];
    const points = [...this.#shown.points];
    if (chosen && choice.moved) points[choice.joint] = choice.moved;
    const lacking = filmed && !this.#picture ? " · no picture" : "";
    this.#caption.textContent = `${this.view + 1} ${name} · frame ${this.#shown.frame}${lacking}`;
    this.element.classList.toggle("chosen", chosen);
    if (!this.#held) this.#follow(points, choice);
    const { x, y, scale } = this.#window;
    const [width, height] = [clientWidth * scale, clientHeight * scale];
    this.#drawing.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
    this.#paint(x - width / 2, y - height / 2);
    this.#drawing.replaceChildren(...this.#guides(this.#shown), ...this.#body(points, this.#shown, choice));
  }

  /**
   * The window stays where it is while what matters is inside it, so that steps show the movement.
   * @param {MaybePixel[]} points
   * @param {Choice} choice
   */
  #follow(points, { zoomed, joint }) {
    const { clientWidth: width, clientHeight: height } = this.element;
    const seen = points.filter(isKnown);
    if (seen.length < 2 && this.#window.fitted) return;
    const corners = seen.length < 2 ? [[0, 0], this.trial.views[this.view].size ?? [1920, 1080]] : seen;
    const [xs, ys] = [0, 1].map((axis) => corners.map((point) => point[axis]));
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const focus = zoomed ? [points[joint], this.#shown?.measured ?? null].find(isKnown) : undefined;
    const whole = 1.3 * Math.max((right - left) / width, (bottom - top) / height, 0.01);
    const scale = focus ? (ZOOMED * Math.hypot(right - left, bottom - top)) / Math.min(width, height) : whole;
    const now = this.#window;
    const reach = focus ? 0.35 : 0.48;
    const inside = (focus ? [focus] : corners).every(
      ([x, y]) =>
        Math.abs(x - now.x) < reach * width * now.scale && Math.abs(y - now.y) < reach * height * now.scale,
    );
    const fitted = `${width} ${height} ${focus ? joint : ""}`;
    if (inside && fitted === now.fitted && now.scale < 2 * scale) return;
    const [x, y] = focus ?? [(left + right) / 2, (top + bottom) / 2];
    this.#window = { x, y, scale: scale || 1, fitted };
  }

  /** @type {(left: number, top: number) => void} */
  #paint(left, top) {
    const { size, corner } = this.trial.views[this.view];
    this.#canvas.width = this.element.clientWidth * devicePixelRatio;
    this.#canvas.height = this.element.clientHeight * devicePixelRatio;
    const context = this.#canvas.getContext("2d");
    if (!context || !this.#picture) return;
    const [width, height] = size ?? [this.#picture.width, this.#picture.height];
    const zoom = devicePixelRatio / this.#window.scale;
    context.setTransform(zoom, 0, 0, zoom, -left * zoom, -top * zoom);
    // A keypoint at (0, 0) lies in the middle of the first pixel.
    context.drawImage(this.#picture, corner[0] - 0.5, corner[1] - 0.5, width, height);
  }

  /** @param {ViewAtInstant} shown */
  #guides({ lines, measured }) {
    const guides = lines.map(({ path }) => shape("polyline", { class: "epipolar", points: path.join(" ") }));
    if (!isKnown(measured)) return guides;
    const arm = 7 * this.#window.scale;
    const d = `M${measured} m${-arm},0 h${2 * arm} m${-arm},${-arm} v${2 * arm}`;
    return [...guides, shape("path", { class: "measured", d })];
  }

  /** @type {(points: MaybePixel[], shown: ViewAtInstant, choice: Choice) => SVGElement[]} */
  #body(points, { states }, choice) {
    const { segments, sides, joints } = this.trial;
    const radius = 3.5 * this.#window.scale;
    const bones = segments.flatMap(([a, b]) => {
      const side = sides[a] === sides[b] ? sides[a] : "middle";
      const drawn = isKnown(points[a]) && isKnown(points[b]);
      return drawn ? [shape("path", { class: `bone ${side}`, d: `M${points[a]} L${points[b]}` })] : [];
    });
    const marks = points.flatMap((point, joint) => {
      if (!isKnown(point)) return [];
      const [cx, cy] = point;
      const named = { class: `joint ${sides[joint]} ${states[joint]}`, "data-joint": joints[joint] };
      const square = { x: cx - radius, y: cy - radius, width: 2 * radius, height: 2 * radius };
      const byHand = ["placed", "key"].includes(states[joint]);
      const mark = byHand
        ? shape("rect", { ...named, ...square })
        : shape("circle", { ...named, cx, cy, r: radius });
      return joint === choice.joint
        ? [mark, shape("circle", { class: "halo", cx, cy, r: 3 * radius })]
        : [mark];
    });
    return [...bones, ...marks];
  }

  /** @type {(event: PointerEvent, handlers: Handlers) => void} */
  #grip(event, { choose, move, drop }) {
    const start = this.#pixelOf(event);
    const joint = this.#jointAt(start);
    // The picture must not slide away under the pointer.
    this.#held = joint !== null;
    choose(joint);
    if (joint === null) return;
    const [x, y] = this.placeOf(joint);
    const drawing = this.#drawing;
    let dragged = false;
    drawing.setPointerCapture(event.pointerId);
    drawing.onpointermove = (later) => {
      const [dx, dy] = this.#pixelOf(later).map((value, axis) => value - start[axis]);
      dragged ||= Math.hypot(dx, dy) > LEAST_DRAG * this.#window.scale;
      if (dragged) move([x + dx, y + dy]);
    };
    drawing.onpointerup = drawing.onpointercancel = ({ type }) => {
      drawing.onpointermove = drawing.onpointerup = drawing.onpointercancel = null;
      this.#held = false;
      if (type === "pointercancel") move(null);
      else if (dragged) drop();
    };
  }

  /**
   * Of two joints in one place, as a knee behind the other, the chosen one is taken.
   * @param {Pixel} pixel
   */
  #jointAt([x, y]) {
    const chosen = this.#drawing.querySelector(".halo")?.previousElementSibling?.getAttribute("data-joint");
    const apart = (this.#shown?.points ?? []).map((point, joint) => {
      const lead = this.trial.joints[joint] === chosen ? GRIP / 2 : 0;
      return isKnown(point) ? Math.hypot(point[0] - x, point[1] - y) / this.#window.scale - lead : Infinity;
    });
    return Math.min(...apart) < GRIP ? apart.indexOf(Math.min(...apart)) : null;
  }

  /** @type {(event: MouseEvent) => Pixel} */
  #pixelOf({ clientX, clientY }) {
    const box = this.#drawing.getBoundingClientRect();
    const { x, y, scale } = this.#window;
    return [x + (clientX - box.x - box.width / 2) * scale, y + (clientY - box.y - box.height / 2) * scale];
  }
}

/**
 * Gives the views the number of columns at which a standing person comes out largest.
 * @param {HTMLElement} grid
 */
export function arrange(grid) {
  const count = grid.children.length;
  const heights = Array.from({ length: count }, (_, less) =>
    Math.min(grid.clientHeight / Math.ceil(count / (less + 1)), (1.3 * grid.clientWidth) / (less + 1)),
  );
  grid.style.gridTemplateColumns = `repeat(${heights.indexOf(Math.max(...heights)) + 1}, minmax(0, 1fr))`;
}
