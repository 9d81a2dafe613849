// The curves of angles and of signals. Only what fits the plot's width is drawn, so a long trial stays quick.
const BUCKETS = 500, MARGIN = { l: 40, r: 8, t: 4, b: 24 };

// Samples `from` to `to` as a line, a band and the share refused. A bucket keeps its highest and lowest.
function thinned({ degrees, sd }, times, from, to) {
  const size = Math.ceil((to - from) / BUCKETS), half = (times.at(-1) - times[0]) / times.length / 2;
  const line = { x: [], y: [] }, band = { x: [], y: [] }, refused = { x: [], y: [] };
  let run = [];
  const closeBand = () => {
    if (!run.length) return;
    const back = [...run].reverse();
    band.x.push(...run.map((p) => p.x), ...back.map((p) => p.x), null);
    band.y.push(...run.map((p) => p.high), ...back.map((p) => p.low), null);
    run = [];
  };
  for (let start = from; start < to; start += size) {
    const stop = Math.min(start + size, to);
    let least = -1, greatest = -1, gaps = 0;
    for (let i = start; i < stop; i++) {
      if (Number.isNaN(degrees[i])) { gaps++; continue; }
      if (least < 0 || degrees[i] < degrees[least]) least = i;
      if (greatest < 0 || degrees[i] > degrees[greatest]) greatest = i;
    }
    refused.x.push(times[start] - half, times[stop - 1] + half);
    refused.y.push(gaps / (stop - start), gaps / (stop - start));
    if (least < 0) {
      line.x.push(times[start]);
      line.y.push(null);
      closeBand();
      continue;
    }
    for (const i of new Set([Math.min(least, greatest), Math.max(least, greatest)])) {
      line.x.push(times[i]);
      line.y.push(degrees[i]);
    }
    const reach = (i) => 1.96 * (sd[i] || 0);
    run.push({ x: times[least], low: degrees[least] - reach(least), high: degrees[greatest] + reach(greatest) });
  }
  closeBand();
  return { line, band, refused };
}

// The stretches of a line that lie within `counted`, each cut where it crosses the lower or the upper limit.
function countedPart({ x, y }, counted) {
  const part = { x: [], y: [] };
  if (!counted) return part;
  const add = (time, degrees) => { part.x.push(time); part.y.push(degrees); };
  y.forEach((degrees, i) => {
    const before = y[i - 1] ?? null;
    if (before !== null && degrees !== null) {
      for (const limit of before < degrees ? counted : [...counted].reverse()) {
        if ((before - limit) * (degrees - limit) < 0) add(x[i - 1] + ((x[i] - x[i - 1]) * (limit - before)) / (degrees - before), limit);
      }
    }
    add(x[i], degrees !== null && counts(degrees, counted) ? degrees : null);
  });
  return part;
}

const counts = (degrees, counted) => Boolean(counted) && degrees >= counted[0] && degrees <= counted[1];

// The table's ends, as marks on the curve.
function endMarks({ ends, side }, times) {
  const symbol = ({ seen, end }) => (seen ? "circle" : end === "least" ? "triangle-down" : "triangle-up");
  return {
    name: "ends", mode: "markers", hoverinfo: "skip",
    x: ends.map(({ sample }) => times[sample]), y: ends.map(({ degrees }) => degrees),
    marker: {
      size: ends.map(({ seen }) => (seen ? 7 : 10)), symbol: ends.map(symbol), opacity: 1,
      color: ends.map(({ seen }) => (seen ? COLOURS[side] : "#fff")), line: { color: COLOURS[side], width: 1.5 },
    },
  };
}

// Each end's level, and its words at the plot's edge: the left side's on the left, so that two sides never overlap.
function endLevels(series) {
  const ends = series.flatMap(({ ends, side }) => ends.map((end) => ({ ...end, side })));
  return {
    shapes: ends.map(({ degrees, side }) => ({
      type: "line", layer: "below", xref: "paper", x0: 0, x1: 1, y0: degrees, y1: degrees,
      line: { color: `${COLOURS[side]}66`, width: 1, dash: "dash" },
    })),
    annotations: ends.map(({ degrees, side, end, text }) => ({
      text, showarrow: false, xref: "paper", x: side === "r" ? 1 : 0, xanchor: side === "r" ? "right" : "left",
      y: degrees, yanchor: end === "least" ? "top" : "bottom", yshift: end === "least" ? -3 : 3, xshift: side === "r" ? -2 : 6,
      font: { size: 11, color: COLOURS[side] }, bgcolor: "#ffffffb3", borderpad: 0,
    })),
  };
}

// A moment or a power with its 95% interval, or else any signal to three figures.
function signalText(value, sd) {
  if (Number.isNaN(value)) return "–";
  return sd ? `${value.toFixed(2).replace("-0.00", "0.00")} ± ${(1.96 * sd).toFixed(2)}` : `${+value.toPrecision(3)}`;
}

// Returns a function that moves every plot's cursor and read-out to a sample.
function curvesView(trial, times, onPick) {
  const whole = [times[0], times.length > 1 ? times.at(-1) : times[0] + 1];
  let span = whole, shown = 0;
  const panels = [...document.querySelectorAll(".curve:not(.signal)")].map((element) => ({
    plot: element.querySelector(".plot"),
    cursor: element.querySelector(".cursor"),
    series: element.dataset.columns.split(" ").map((name) => {
      const { degrees, sd, usual_sd, reasons, ends, counted } = trial.columns[name], side = name.match(/_([lr])$/)?.[1] ?? "middle";
      const readout = element.querySelector(".now").appendChild(document.createElement("span"));
      readout.style.color = COLOURS[side];
      return { degrees: unpack(degrees), sd: unpack(sd), usualSd: usual_sd, reasons: atob(reasons), ends, counted, side, readout };
    }),
  }));

  document.querySelectorAll(".curve.signal").forEach((element, number) => panels.push({
    plot: element.querySelector(".plot"),
    cursor: element.querySelector(".cursor"),
    series: [],
    signals: trial.signals[number].map(({ label, side, values, sd }) => {
      const readout = element.querySelector(".now").appendChild(document.createElement("span"));
      readout.style.color = COLOURS[side];
      return { label, side, values: unpack(values), sd: sd ? unpack(sd) : [], readout };
    }),
  }));

  function plot({ plot, series, signals }) {
    const from = Math.max(times.findIndex((t) => t >= span[0]) - 1, 0);
    const to = Math.min(times.findLastIndex((t) => t <= span[1]) + 2, times.length);
    const area = { mode: "lines", line: { width: 0 }, fill: "toself", hoverinfo: "skip" };
    const layout = {
      template: TEMPLATE, margin: MARGIN, showlegend: false, hovermode: "x",
      xaxis: { range: [...span], ticksuffix: " s", automargin: false, zeroline: false },
    };
    const config = { ...PLOT_CONFIG, doubleClick: "autosize" };
    if (signals) {
      const traces = signals.flatMap(({ values, sd, side }) => {
        const { line, band } = thinned({ degrees: values, sd }, times, from, to), colour = COLOURS[side];
        return [{ ...area, ...band, fillcolor: colour + "2b" }, { ...line, mode: "lines", line: { color: colour, width: 1.6 }, hoverinfo: "none" }];
      });
      return Plotly.react(plot, traces, { ...layout, yaxis: { fixedrange: true, automargin: false, exponentformat: "SI" } }, config);
    }
    let low = Infinity, high = -Infinity;
    const traces = series.flatMap((one) => {
      const { line, band, refused } = thinned(one, times, from, to), colour = COLOURS[one.side];
      const margin = Math.min(1.96 * one.usualSd, 20);
      for (const y of line.y) if (y !== null) [low, high] = [Math.min(low, y - margin), Math.max(high, y + margin)];
      const mode = times.length > 1 ? "lines" : "markers";
      const sign = one.side === "r" ? -1 : 1, base = one.side === "middle" ? -1 : 0;
      const shade = {
        x: [refused.x[0], ...refused.x, refused.x.at(-1)],
        y: [base, ...refused.y.map((share) => base + share * (sign - base)), base],
      };
      return [
        { ...area, ...shade, yaxis: "y2", fillpattern: { shape: "/", fgcolor: colour + "66", bgcolor: colour + "0a", size: 7, solidity: 0.15 } },
        { ...area, ...band, fillcolor: colour + "2b" },
        { ...line, name: "all", mode, opacity: 0.55, line: { color: colour, width: 1.2, dash: "2px,2px" }, hoverinfo: "none" },
        { ...countedPart(line, one.counted), name: "counted", mode, line: { color: colour, width: 1.8 }, hoverinfo: "skip" },
        endMarks(one, times),
      ];
    });
    // At least 20° tall, so that a joint at rest looks at rest, and with room for the ends' words.
    const pad = Math.max(0.16 * (high - low), (20 - high + low) / 2);
    return Plotly.react(plot, traces, {
      ...layout, ...endLevels(series),
      yaxis: { range: low <= high ? [low - pad, high + pad] : [0, 20], ticksuffix: "°", fixedrange: true, automargin: false },
      yaxis2: { range: [-1, 1], overlaying: "y", visible: false, fixedrange: true },
    }, config);
  }

  function show(sample) {
    shown = sample;
    const along = (times[sample] - span[0]) / (span[1] - span[0]);
    for (const { cursor, series, signals = [] } of panels) {
      cursor.hidden = along < 0 || along > 1;
      cursor.style.left = `calc(${MARGIN.l}px + (100% - ${MARGIN.l + MARGIN.r}px) * ${along})`;
      for (const { label, values, sd, readout } of signals) readout.textContent = `${label} ${signalText(values[sample], sd[sample])}`.trim();
      for (const { degrees, sd, reasons, counted, side, readout } of series) {
        const reason = reasons.charCodeAt(sample);
        const spread = sd[sample] >= 0.05 ? ` ± ${(1.96 * sd[sample]).toFixed(1)}` : "";
        const value = reason ? trial.reasons[reason] : `${degrees[sample].toFixed(1).replace("-0.0", "0.0")}°${spread}`;
        const remark = reason || counts(degrees[sample], counted) ? "" : "\nnot counted";
        readout.textContent = { l: "L ", r: "R ", middle: "" }[side] + value + remark;
      }
    }
  }

  panels.forEach(async (panel) => {
    await plotlyReady;
    plot(panel);
    panel.plot.on("plotly_click", ({ points }) => onPick(points[0].x));
    panel.plot.on("plotly_relayout", (change) => {
      if (!("xaxis.range[0]" in change || "xaxis.autorange" in change)) return;
      span = "xaxis.range[0]" in change ? [change["xaxis.range[0]"], change["xaxis.range[1]"]] : whole;
      panels.forEach(plot);
      show(shown);
    });
  });
  return show;
}

// The same for an analysis's own plots against time, such as the height of a jump, which plots.js draws.
function tracesView(times, onPick) {
  const plots = [...document.querySelectorAll(".traces .plot")].filter((plot) => JSON.parse(plot.dataset.figure).layout.xaxis?.ticksuffix === " s");
  const cursors = plots.map((plot) => plot.parentNode.appendChild(Object.assign(document.createElement("div"), { className: "cursor", hidden: true })));
  let shown = 0;
  function show(sample) {
    shown = sample;
    plots.forEach((plot, number) => {
      const area = plot.querySelector(".nsewdrag")?.getBoundingClientRect(), cursor = cursors[number];
      if (!area) return;
      const [from, to] = plot.layout.xaxis.range, along = (times[sample] - from) / (to - from), box = plot.parentNode.getBoundingClientRect();
      cursor.hidden = along < 0 || along > 1;
      Object.assign(cursor.style, { left: `${area.left - box.left + along * area.width}px`, top: `${area.top - box.top}px`, height: `${area.height}px` });
    });
  }
  plots.forEach(async (plot) => {
    await plotlyReady;
    plot.on("plotly_click", ({ points }) => onPick(points[0].x));
    plot.on("plotly_afterplot", () => show(shown));
    show(shown);
  });
  return show;
}
