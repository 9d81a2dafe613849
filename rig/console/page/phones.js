// The code that phones scan, and the frames that cameras have yet to send.
import { $, say } from "./dom.js";

/**
 * @param {{ address: string, code: string, joining: boolean, joined: number, wanted: number } | null} invitation
 */
export function showInvitation(invitation) {
  const card = $("#invitation");
  const due = Boolean(invitation?.joining);
  card.hidden = !invitation;
  // It opens and closes by itself only when the joining begins or ends.
  if (card.dataset.due !== String(due)) [card.open, card.dataset.due] = [due, String(due)];
  if (!invitation) return;
  const { address, code, joined, wanted } = invitation;
  say(
    $("summary", card),
    due ? `${joined} of ${wanted} phones joined` : "The code, for a phone whose page was closed",
  );
  say($("code", card), address);
  if ($("img", card).getAttribute("src") !== code) $("img", card).src = code;
}

/** @param {{ name: string, to_come_s: number }[]} cameras */
export function stillToCome(cameras) {
  const owed = cameras
    .filter(({ to_come_s }) => to_come_s)
    .map(({ name, to_come_s }) => `${to_come_s.toFixed(0)} s from ${name}`);
  return owed.length ? [`Still to come: ${owed.join(", ")}.`] : [];
}
