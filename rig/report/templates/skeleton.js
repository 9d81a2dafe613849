// The skeleton, on a plain canvas: it needs no WebGL, and a frame costs well under a millisecond.
const COLOURS = { l: "#1f6fb5", r: "#c8551b", middle: "#2b3a42" };

// An array that `packed` in figure.py wrote: 16-bit steps, the lowest of which is a gap.
function unpack({ base64, step }) {
  const bytes = atob(base64);
  return Float32Array.from({ length: bytes.length / 2 }, (_, i) => {
    const count = (bytes.charCodeAt(2 * i + 1) << 24 >> 16) | bytes.charCodeAt(2 * i);
    return count === -32768 ? NaN : count * step;
  });
}

// Returns a function that draws one sample, of a new scene if it is given one. A scene is z up, with the
// person near its origin.
function skeletonView(canvas, scene, among) {
  const pen = canvas.getContext("2d");
  const forces = scene?.forces && unpack(scene.forces);
  let xyz, turn, tilt, shown = 0;

  function draw(sample, next = scene) {
    if (!xyz) [turn, tilt] = next.flat ? [0, 0] : [next.turn, 0.3];
    if (!xyz || next !== scene) xyz = unpack(next.xyz);
    [shown, scene] = [sample, next];
    const wide = among?.checked, width = canvas.clientWidth, height = canvas.clientHeight;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineCap = "round";
    const reach = wide ? scene.rig_reach : scene.body_reach;
    const zoom = 0.47 * Math.min(width / reach, height / Math.max(scene.body_reach, 0.7 * reach));
    const place = ([x, y, z]) => [
      width / 2 + zoom * (x * Math.cos(turn) - y * Math.sin(turn)),
      height / 2 - zoom * (z * Math.cos(tilt) + (x * Math.sin(turn) + y * Math.cos(turn)) * Math.sin(tilt)),
    ];
    const line = (from, to, colour, thickness) => {
      if (Number.isNaN(from[0] + to[0])) return;
      Object.assign(pen, { strokeStyle: colour, lineWidth: thickness });
      pen.beginPath();
      pen.moveTo(...place(from));
      pen.lineTo(...place(to));
      pen.stroke();
    };
    for (let i = -4; scene.floor !== null && i <= 4; i++) {
      const edge = 0.7 * reach, at = (edge * i) / 4;
      line([at, -edge, scene.floor], [at, edge, scene.floor], "#d5dde1", 1);
      line([-edge, at, scene.floor], [edge, at, scene.floor], "#d5dde1", 1);
    }
    for (const { name, apex, corners } of wide ? scene.cameras : []) {
      corners.forEach((corner, i) => {
        line(apex, corner, "#7d8d95", 1);
        line(corner, corners[(i + 1) % 4], "#7d8d95", 1);
      });
      Object.assign(pen, { fillStyle: "#5b6b73", font: "11px system-ui", textAlign: "center" });
      const [x, y] = place(apex);
      pen.fillText(name, Math.min(Math.max(x, 20), width - 20), y - 12);
    }
    for (const corners of scene.plates ?? []) corners.forEach((corner, i) => line(corner, corners[(i + 1) % 4], "#7d8d95", 1.5));
    const first = Math.floor(sample / scene.stride) * scene.sides.length;
    const joint = (j) => xyz.subarray(3 * (first + j), 3 * (first + j) + 3);
    for (const [a, b] of scene.bones) {
      line(joint(a), joint(b), COLOURS[scene.sides[a] === scene.sides[b] ? scene.sides[a] : "middle"], wide ? 2 : 3);
    }
    scene.sides.forEach((side, j) => line(joint(j), joint(j).map((v) => v + 1e-4 * reach), COLOURS[side], wide ? 4 : 6));
    // Each frame has six numbers a plate: the centre of pressure, and the tip of its force.
    const size = forces ? (forces.length * 3 * scene.sides.length) / xyz.length : 0;
    for (let at = (first / scene.sides.length) * size, stop = at + size; at < stop; at += 6) {
      line(forces.subarray(at, at + 3), forces.subarray(at + 3, at + 6), "#1d7a54", 2.5);
    }
  }

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (!event.buttons || scene.flat) return;
    turn += event.movementX / 100;
    tilt = Math.max(-1.5, Math.min(1.5, tilt + event.movementY / 100));
    draw(shown);
  };
  among?.addEventListener?.("change", () => draw(shown));
  return draw;
}
