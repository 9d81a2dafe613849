// Waiting that can be cut short.

/**
 * Resolves after a time, or as soon as `target` has a "change" event.
 * @param {number} ms
 * @param {EventTarget} [target]
 * @returns {Promise<void>}
 */
export function pause(ms, target) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      target?.removeEventListener("change", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    target?.addEventListener("change", wake);
  });
}
