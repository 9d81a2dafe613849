// Finding and making the page's elements, with their types.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page lacks ${selector}.`);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
export function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** @param {string} joint */
export const spoken = (joint) => joint.replaceAll("_", " ");

/**
 * @param {MaybePixel | null} pixel
 * @returns {pixel is Pixel}
 */
export const isKnown = (pixel) => pixel !== null && pixel[0] !== null;

/**
 * @param {MendTrial} trial
 * @param {number} instant
 */
export const secondsAt = (trial, instant) => trial.start_s + instant / trial.rate_hz;
