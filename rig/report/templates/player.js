// One slider for the curves, the skeleton and the video.
const trial = JSON.parse(document.getElementById("trial").textContent), times = trial.time_s;
const [slider, clock, play, video] = ["time", "clock", "play", "overlay"].map((id) => document.getElementById(id));
function sampleAt(seconds) {
  let [low, high] = [0, times.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (times[middle] <= seconds) low = middle;
    else high = middle;
  }
  return low;
}
const views = [
  skeletonView(document.getElementById("skeleton"), trial.scene, document.getElementById("among")),
  curvesView(trial, times, (seconds) => show(sampleAt(seconds))),
  tracesView(times, (seconds) => show(sampleAt(seconds))),
];
let playing = null;
// Each event belongs to the sample that is nearest to it.
const halfFrame = (times.at(-1) - times[0]) / times.length / 2, eventName = document.getElementById("event-name");
const events = trial.events.map(([seconds, side, name]) => ({ sample: sampleAt(seconds + halfFrame), side, name }));

function show(sample) {
  slider.value = sample;
  clock.value = `${times[sample].toFixed(2)} s`;
  if (eventName) eventName.value = events.filter((event) => event.sample === sample).map(({ name }) => name).join(", ");
  for (const view of views) view(sample);
  // A seek to a frame's exact start may land on the one before.
  const into = times[sample] - times[0];
  if (video && (!playing || Math.abs(video.currentTime - into) > 0.2)) video.currentTime = into + 0.002;
}

function pause() {
  cancelAnimationFrame(playing);
  playing = null;
  play.textContent = "Play";
  video?.pause();
}

play.onclick = () => {
  if (playing) {
    pause();
    return show(+slider.value);
  }
  const began = performance.now() / 1000 - (slider.value === slider.max ? times[0] : times[slider.value]);
  play.textContent = "Pause";
  video?.play().catch(() => {});
  (function advance() {
    playing = requestAnimationFrame(advance);
    show(sampleAt(performance.now() / 1000 - began));
    if (slider.value === slider.max) pause();
  })();
};
slider.max = times.length - 1;
slider.oninput = () => {
  pause();
  show(+slider.value);
};
function seek(sample) {
  pause();
  if (sample !== undefined) show(sample);
}

for (const link of document.querySelectorAll("[data-seek]")) link.onclick = () => seek(sampleAt(+link.dataset.seek + halfFrame));
if (eventName) {
  document.getElementById("last-event").onclick = () => seek(events.findLast(({ sample }) => sample < slider.value)?.sample);
  document.getElementById("next-event").onclick = () => seek(events.find(({ sample }) => sample > slider.value)?.sample);
  document.getElementById("events").innerHTML = ["left", "right", "both"].map((side) => {
    const ticks = events.filter((event) => event.side === side).map(({ sample }) => `M${sample / slider.max},0v1`);
    return `<path class="${side}" d="${ticks.join("")}"/>`;
  }).join("");
}
addEventListener("resize", () => show(+slider.value));
if (video) {
  const missing = () => ([video.hidden, document.getElementById("no-video").hidden] = [true, false]);
  video.onerror = missing;
  video.ondblclick = () => video.requestFullscreen();
  if (video.error) missing();
}
// The player stays off the paper, which has only its pose, beside the curves.
addEventListener("beforeprint", () => {
  const [skeleton, pose] = ["skeleton", "pose"].map((id) => document.getElementById(id));
  if (pose && skeleton.width) Object.assign(pose, { width: skeleton.width, height: skeleton.height }).getContext("2d").drawImage(skeleton, 0, 0);
});
show(trial.telling_sample);
