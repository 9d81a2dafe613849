// One look for every plot, and the drawing of those that `figure` placed in the page.
const AXIS = { gridcolor: "#e9edef", zerolinecolor: "#aab4b9", automargin: true, title: { standoff: 6 } };
const TEMPLATE = {
  layout: {
    font: { family: "system-ui, sans-serif", size: 12, color: "#2b3a42" },
    colorway: ["#1f6fb5", "#c8551b", "#2e8b6a", "#8556a8", "#a8841a", "#2b3a42"],
    margin: { l: 44, r: 12, t: 28, b: 32 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    // A finger that crosses a plot means to scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : undefined,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
const PLOT_CONFIG = { displayModeBar: false, responsive: true, showTips: false };

async function unzipPlotly() {
  const zipped = atob(document.getElementById("plotly").textContent), bytes = new Uint8Array(zipped.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = zipped.charCodeAt(i);
  const script = document.createElement("script");
  script.textContent = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
  document.head.append(script);
}

const plotlyReady = unzipPlotly();
plotlyReady.then(() => {
  for (const element of document.querySelectorAll("[data-figure]")) {
    const { data, layout } = JSON.parse(element.dataset.figure);
    Plotly.newPlot(element, data, { template: TEMPLATE, ...layout }, PLOT_CONFIG);
  }
});

// Plotly hears of no resize when a page is printed. So each plot is drawn again at the size that the stylesheet
// gives it on paper, which keeps its letters readable, and then scales like a picture to the paper's exact width.
const printedPlots = () => [...document.querySelectorAll(".js-plotly-plot")].filter((plot) => !plot.closest(".screen-only"));
addEventListener("beforeprint", () => {
  for (const plot of printedPlots()) {
    const [width, height] = ["width", "height"].map((size) => parseFloat(getComputedStyle(plot).getPropertyValue(`--paper-${size}`)));
    Plotly.relayout(plot, { width, height, "font.size": 10 });
    for (const svg of plot.querySelectorAll(".main-svg")) svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  }
});
addEventListener("afterprint", () => {
  for (const plot of printedPlots()) {
    for (const svg of plot.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
    Plotly.relayout(plot, { width: null, height: null, autosize: true, "font.size": null });
  }
});
