// Asking the console about the trial that the page's address names.

export const key = new URLSearchParams(location.search).get("key") ?? "";

/**
 * @param {string} path
 * @param {Record<string, number>} query
 * @param {RequestInit} options
 */
async function ask(path, query = {}, options = {}) {
  const words = new URLSearchParams([["key", key], ...Object.entries(query).map(([n, v]) => [n, `${v}`])]);
  const reply = await fetch(`mend/${path}?${words}`, {
    signal: AbortSignal.timeout(120_000),
    ...options,
  }).catch(() =>
    Promise.reject(new Error("There was no answer. If rig has ended, start it and open its new address.")),
  );
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

/** @returns {Promise<MendTrial>} */
export const askTrial = async () => (await ask("trial")).json();

/** @type {(instant: number, joint: number) => Promise<MendInstant>} */
export const askInstant = async (instant, joint) => (await ask("instant", { instant, joint })).json();

/** @type {(first: number) => Promise<MendCurves>} */
export const askCurves = async (first) => (await ask("curves", { first })).json();

/** Has the console decode an instant's pictures before they are asked for. A failure shows when they are. */
export const expectInstant = (/** @type {number} */ instant) => ask("expect", { instant }).catch(() => {});

/** @type {(change: object) => Promise<MendTrial>} */
export const sendChange = async (change) =>
  (await ask("change", {}, { method: "POST", body: JSON.stringify(change) })).json();

/**
 * Null where that view has no picture then, or with `ifReady` where the console would first have to decode it.
 * @type {(view: number, instant: number, ifReady?: boolean) => Promise<ImageBitmap | null>}
 */
export async function askPicture(view, instant, ifReady = false) {
  const reply = await ask("picture", { view, instant, ...(ifReady && { if_ready: 1 }) });
  return reply.status === 204 ? null : createImageBitmap(await reply.blob());
}

/**
 * Gives a function that runs `work`, one run at a time. Calls that come meanwhile share one further run, so a key
 * that is held down builds no queue, and an older answer never follows a newer one.
 * @param {() => Promise<void>} work
 * @param {(error: unknown) => void} failed
 */
export function latestOnly(work, failed) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work().catch(failed);
    }
    running = false;
  };
}
