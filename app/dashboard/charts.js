// The two charts, by revision. The first past is the chosen model's, and the others are overlaid.

import { $, count, percent } from "./dom.js";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Null is a figure that was withheld, and undefined a revision at which only another line has a point.
const latestOf = (values) => values.findLast((value) => value !== undefined);

class Chart {
  #plot;
  #shape;
  #past;

  constructor(box, height, format, range) {
    Object.assign(this, { box, height, format, range });
    new ResizeObserver(() => this.#plot?.setSize({ width: box.clientWidth, height })).observe(box);
  }

  // Each line has a label, a colour, its points and the figure to take from one.
  show(lines, past) {
    this.#past = past;
    const data = uPlot.join(
      lines.map(({ points, figure }) => [points.map((point) => point.revision), points.map(figure)]),
    );
    const shape = JSON.stringify(lines.map((line) => [line.label, line.stroke]));
    if (shape === this.#shape) {
      this.#plot.setData(data);
    } else {
      this.#plot?.destroy();
      this.#plot = new uPlot(this.#options(lines), data, this.box);
      this.#shape = shape;
    }
    const latest = lines.map((line, index) => {
      return `${line.label} ${this.format(latestOf(data[index + 1]))}`;
    });
    this.box.ariaLabel = `Now: ${latest.join(", ")}`;
  }

  #options(lines) {
    const rule = { stroke: colour("rule"), width: 1 };
    const axis = (format, more) => {
      const values = (_, ticks) => ticks.map(format);
      return { stroke: colour("quiet"), grid: rule, ticks: rule, values, ...more };
    };
    // Away from the pointer, the legend shows each line's latest value.
    const shown = (format) => (plot, value, series, index) =>
      format(index == null ? latestOf(plot.data[series]) : value);
    const whole = (number) => (Number.isInteger(number) ? count(number) : "");
    const tick = this.format === count ? whole : (share) => `${+(100 * share).toFixed(1)}%`;
    return {
      width: this.box.clientWidth,
      height: this.height,
      cursor: { sync: { key: "revision" }, drag: { x: false }, y: false },
      legend: { markers: { dash: (_, series) => lines[series - 1]?.border ?? "solid" } },
      scales: { x: { time: false }, y: { range: this.range } },
      axes: [axis(whole, { size: 32, space: 70 }), axis(tick, { size: 66 })],
      series: [
        { label: "revision", value: shown(count) },
        ...lines.map(({ label, stroke, dash }) => {
          return { label, stroke, dash, width: dash ? 1 : 2, value: shown(this.format) };
        }),
      ],
      hooks: { drawAxes: [(plot) => this.#mark(plot)] },
    };
  }

  #mark(plot) {
    const { ctx, bbox } = plot;
    const x = (revision) => plot.valToPos(revision, "x", true);
    const { points, events } = this.#past;
    ctx.save();
    ctx.fillStyle = colour("warning");
    points.forEach((point, index) => {
      if (index && point.drift_state === "warning") {
        const left = x(points[index - 1].revision);
        ctx.fillRect(left, bbox.top, x(point.revision) - left, bbox.height);
      }
    });
    ctx.lineWidth = 1.5 * devicePixelRatio;
    for (const { revision, kind } of events) {
      const at = Math.min(x(revision), bbox.left + bbox.width);
      if (at < bbox.left) continue;
      ctx.strokeStyle = colour(kind === "drift" ? "drift" : "ink");
      ctx.setLineDash(kind === "drift" ? [] : [6, 4]);
      ctx.beginPath();
      ctx.moveTo(at, bbox.top);
      ctx.lineTo(at, bbox.top + bbox.height);
      ctx.stroke();
    }
    ctx.restore();
  }
}

const upToAll = (_, least) => [Math.min(Math.floor(10 * (least ?? 0)) / 10, 0.9), 1];
const fromZero = (_, least, most) => [0, 1.05 * most || 1];
const accuracy = new Chart($("accuracy"), 230, percent, upToAll);
const size = new Chart($("size"), 130, count, fromZero);

export function showCharts(pasts) {
  const [own] = pasts;
  const lines = (figure) =>
    pasts.map(({ name, points }, index) => {
      return { label: name, stroke: colour(`line-${index % 5}`), points, figure };
    });
  const baseline = (label, field, dash, border) => {
    const figure = (point) => point.baselines[field];
    return { label, dash, border, stroke: colour("quiet"), points: own.points, figure };
  };
  const baselines = [
    baseline("majority", "majority", [8, 4], "dashed"),
    baseline("last label", "last_label", [2, 3], "dotted"),
  ];
  $("no-labels").hidden = own.points.length > 0;
  accuracy.show([...lines((point) => point.accuracy), ...baselines], own);
  size.show(lines((point) => point.nonzero_weights), own);
}
