import { $, pause, say } from "./dom.js";
import { address } from "./server.js";

const FAULTS = { stalled: "Stalled", camera_lost: "Camera lost", daemon_lost: "Unreachable" };
export const faultOf = ({ state, fault }) => FAULTS[state] && (fault ?? FAULTS[state]);
const WAITING = { joining: "Starting…", ready: "Ready", ended: "Ended" };
const tiles = new Map();

export function showTiles(cameras, run) {
  $("#tiles").style.setProperty("--columns", Math.ceil(Math.sqrt(cameras.length)) || 1);
  // One that left before any trial may have given its place to another.
  for (const [name, tile] of tiles) tile.hidden = !cameras.some((camera) => camera.name === name);
  for (const camera of cameras) {
    const tile = tiles.get(camera.name) ?? addTile(camera), progress = run?.cameras?.[camera.name];
    const fault = faultOf(camera), flowing = camera.state === "streaming";
    tile.dataset.state = camera.state;
    tile.classList.toggle("dead", Boolean(fault));
    tile.classList.toggle("enough", Boolean(progress?.enough));
    say($(".fault", tile), fault ?? WAITING[camera.state] ?? "");
    say($(".rate", tile), `${flowing ? camera.rate_hz.toFixed(0) : "–"} fps`);
    $(".picture", tile).style.aspectRatio = Math.max(camera.size[0] / camera.size[1], 0.9);
    say($(".to-come", tile), camera.to_come_s ? `${camera.to_come_s.toFixed(0)} s to come` : "");
    say($(".lost", tile), `${camera.lost} lost`);
    $(".lost", tile).classList.toggle("bad", camera.lost > 0);
    say($(".skew", tile), `skew ${camera.skew_ms === null ? "–" : Math.abs(camera.skew_ms).toFixed(1)} ms`);
    say($(".covered", tile), !progress ? "" : progress.enough ? "✓ enough" : `${Math.round(100 * progress.coverage)}% covered`);
    drawProgress($("canvas", tile), camera.size, progress);
  }
}

function addTile({ name }) {
  const tile = $("#tile").content.firstElementChild.cloneNode(true);
  say($(".name", tile), name);
  $("#tiles").append(tile);
  tiles.set(name, tile);
  follow($("img", tile), name);
  return tile;
}

// The next picture is asked for only once this one is shown, so a slow link lowers the rate and nothing else.
async function follow(image, name) {
  for (;;) {
    const rest = pause(120);
    try {
      if (!document.hidden && !$("#rig").hidden) await inTurn(() => showPicture(image, name));
    } catch {
      await pause(1000); // The banner says so if the connection is lost.
    }
    await rest;
  }
}

// A browser opens six connections to one host. If the pictures took them all, Stop would wait behind them.
const lanes = [Promise.resolve(), Promise.resolve(), Promise.resolve()];
// Decoding them gets a quarter of the processor, which the cameras may need: a lane rests in proportion to its work.
const REST = Math.max((4 * lanes.length) / (navigator.hardwareConcurrency || 2) - 1, 0);
function inTurn(work) {
  const done = lanes.shift().then(work);
  lanes.push(done.then((decodingMs = 0) => pause(Math.min(REST * decodingMs, 500)), () => {}));
  return done;
}

async function showPicture(image, name) {
  const reply = await fetch(address("tile", { camera: name }), { signal: AbortSignal.timeout(15_000) });
  if (reply.status !== 200) return;
  const old = image.src;
  image.src = URL.createObjectURL(await reply.blob());
  const began = performance.now();
  await image.decode().finally(() => URL.revokeObjectURL(old));
  return performance.now() - began;
}

function drawProgress(canvas, [width, height], progress) {
  canvas.hidden = !progress;
  if (!progress) return;
  const scale = 640 / Math.max(width, height), pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [width * scale, height * scale];
  pen.fillStyle = "rgb(40 200 130 / 28%)";
  const [across, down] = [canvas.width / progress.cells[0].length, canvas.height / progress.cells.length];
  progress.cells.forEach((row, y) => row.forEach((visited, x) => {
    if (visited) pen.fillRect(x * across + 1, y * down + 1, across - 2, down - 2);
  }));
}
