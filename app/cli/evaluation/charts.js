// Draws the report's charts with uPlot, from the data that `charts.py` puts in each element.

const HEIGHT = 300;
const COLOURS = 8;
const DASHES = { solid: [], dashed: [7, 3], dotted: [2, 3] };
const STYLES = Object.keys(DASHES);

// uPlot calls the result at each drawing, so the colour follows the light or dark theme.
const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const count = (value) => Math.round(value).toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const wholeTick = (value) => (Number.isInteger(value) ? count(value) : "");
const percentTick = (share) => `${+(100 * share).toFixed(2)}%`;

function axis(format, options) {
  const rule = { stroke: colour("rule"), width: 1 };
  const values = (_, ticks) => ticks.map(format);
  return { stroke: colour("faint"), grid: rule, ticks: rule, values, ...options };
}

function curve({ name, rows, values, drifts }, index) {
  const style = STYLES[Math.floor(index / COLOURS) % STYLES.length];
  const stroke = colour(`line-${index % COLOURS}`);
  return { label: name, rows, values, drifts, style, stroke, width: 2 };
}

function baseline([label, value], index, rows) {
  const style = STYLES[1 + (index % 2)];
  const values = rows.map(() => value);
  return { label, rows, values, drifts: [], style, stroke: colour("faint"), width: 1 };
}

// A value between two gaps belongs to no stretch of line, so it is drawn as a small dot.
function isolatedPoints(plot, { rows, values }) {
  const isIsolated = (at) => values[at] != null && values[at - 1] == null && values[at + 1] == null;
  return rows.filter((_, at) => isIsolated(at)).map((row) => plot.data[0].indexOf(row));
}

function drawDrifts(plot, { rows, values, drifts, stroke }) {
  plot.ctx.save();
  plot.ctx.fillStyle = stroke();
  for (const row of drifts) {
    const value = values[rows.indexOf(row)];
    if (value == null) continue;
    const [x, y] = [plot.valToPos(row, "x", true), plot.valToPos(value, "y", true)];
    plot.ctx.beginPath();
    plot.ctx.arc(x, y, 4 * uPlot.pxRatio, 0, 2 * Math.PI);
    plot.ctx.fill();
  }
  plot.ctx.restore();
}

function draw(box) {
  const { title, series, baselines, asPercent } = JSON.parse(box.dataset.chart);
  const rows = [...new Set(series.flatMap((own) => own.rows))].sort((a, b) => a - b);
  const lines = [
    ...series.map(curve),
    ...Object.entries(baselines).map((entry, index) => baseline(entry, index, [0, ...rows])),
  ];
  // The legend shows the values under the pointer, or else the last ones.
  const legendValue = (format) => (plot, value, index, pointedAt) => {
    const shown = pointedAt == null ? plot.data[index].findLast((v) => v !== undefined) : value;
    return shown == null ? "-" : format(shown);
  };
  const range = asPercent
    ? (_, low, high) => [Math.max((low ?? 0) - 0.01, 0), Math.min((high ?? 1) + 0.01, 1)]
    : (_, low, high) => [0, 1.05 * high || 1];
  const options = {
    width: box.clientWidth,
    height: HEIGHT,
    cursor: { drag: { x: false }, y: false, focus: { prox: 8 } },
    legend: { markers: { dash: (_, index) => lines[index - 1].style } },
    scales: { x: { time: false, range: [0, rows.at(-1)] }, y: { range } },
    axes: [
      axis(wholeTick, { label: "rows", size: 32, space: 70 }),
      axis(asPercent ? percentTick : wholeTick, { size: 72 }),
    ],
    series: [
      { label: "rows", value: legendValue(count) },
      ...lines.map((line) => ({
        label: line.label,
        stroke: line.stroke,
        width: line.width,
        dash: DASHES[line.style].map((length) => length * uPlot.pxRatio),
        value: legendValue(asPercent ? percent : count),
        points: { show: true, size: 4, filter: (plot) => isolatedPoints(plot, line) },
      })),
    ],
    hooks: { drawSeries: [(plot, index) => drawDrifts(plot, lines[index - 1])] },
  };
  const plot = new uPlot(options, uPlot.join(lines.map((line) => [line.rows, line.values])), box);
  Object.assign(plot.ctx.canvas, { role: "img", ariaLabel: title });
  new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: HEIGHT })).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
}

document.querySelectorAll(".chart").forEach(draw);
