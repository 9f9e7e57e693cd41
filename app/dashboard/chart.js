// One chart of some lines, with the chosen model's warnings and events marked behind them.

import { count } from "./dom.js";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Null is a figure that was withheld, and undefined a place at which only another line has a point.
const latestOf = (values) => values.findLast((value) => value !== undefined);

const FONT = "12px system-ui, sans-serif";
const DASHES = { drift: [], shift: [2, 2] }; // of the events that have a colour of their own

const tickSpace = (plot, axis, least, most, width) => Math.max(64, width / 8);

// A point between two gaps would have no line to show it.
function lonePoints(plot, series) {
  const own = plot.data[series].flatMap((value, index) => (value === undefined ? [] : [{ value, index }]));
  const isLone = ({ value }, at) => value !== null && own[at - 1]?.value == null && own[at + 1]?.value == null;
  return own.filter(isLone).map(({ index }) => index);
}

export class Chart {
  #plot;
  #shape;
  #scene;

  // `onSelect` gets the span that the pointer was dragged over, or null for a double click.
  constructor(box, { title, height, format, range, onSelect }) {
    Object.assign(this, { box, title, height, format, range, onSelect });
    new ResizeObserver(() => box.clientWidth && this.#plot?.setSize({ width: box.clientWidth, height })).observe(box);
    box.ondblclick = () => onSelect(null);
  }

  // Each line has a label, a colour, its points and the figure to take from one.
  // The scene has the `axis`, the `span` of it that is shown, and the chosen model's `past`.
  show(lines, scene) {
    this.#scene = scene;
    const data = uPlot.join(lines.map((line) => this.#columns(line)));
    const shape = JSON.stringify([scene.axis.title, lines.map((line) => [line.label, line.stroke])]);
    if (shape === this.#shape) {
      this.#plot.setData(data);
    } else {
      this.#plot?.destroy();
      this.#plot = new uPlot(this.#options(lines), data, this.box);
      this.#shape = shape;
    }
    const latest = lines.map((line, index) => `${line.label} ${this.format(latestOf(data[index + 1]))}`);
    this.box.ariaLabel = `Now: ${latest.join(", ")}`;
  }

  // The points of one batch share their second, and the last of them stands for all.
  #columns({ points, figure }) {
    const figures = new Map(points.map((point) => [this.#scene.axis.of(point), figure(point) ?? null]));
    const places = [...figures.keys()].sort((a, b) => a - b);
    return [places, places.map((place) => figures.get(place))];
  }

  #options(lines) {
    const { axis } = this.#scene;
    const rule = { stroke: colour("rule"), width: 1 };
    const style = { stroke: colour("quiet"), grid: rule, ticks: rule, font: FONT, labelFont: FONT, labelSize: 20 };
    const tick = (value) => {
      if (this.format !== count) return `${+(100 * value).toFixed(1)}%`;
      return Number.isInteger(value) ? value.toLocaleString("en", value < 1e4 ? {} : { notation: "compact", maximumFractionDigits: 2 }) : "";
    };
    // Away from the pointer, the legend shows each line's latest value.
    const value = (plot, own, series, index) => this.format(index == null ? latestOf(plot.data[series]) : own);
    const place = (_, own) => (own == null ? "now" : axis.legend(own, this.#scene.past.points));
    const isMove = (type) => type === "mousemove" || type === "mouseleave";
    return {
      width: this.box.clientWidth,
      height: this.height,
      padding: [10, 28, 0, 0],
      cursor: {
        y: false,
        drag: { x: true, setScale: false, dist: 5 },
        sync: { key: "charts", filters: { pub: isMove } },
        bind: { dblclick: () => null },
      },
      legend: { markers: { dash: (_, series) => lines[series - 1]?.border ?? "solid" } },
      scales: { x: { time: Boolean(axis.isTime), range: () => this.#scene.span }, y: { range: this.range } },
      axes: [
        { ...style, label: axis.title, size: 16 + 15 * axis.lines, space: tickSpace, lineGap: 1.25, values: (_, ticks) => axis.ticks(ticks, this.#scene.past.points) },
        { ...style, label: this.title, size: 54, values: (_, ticks) => ticks.map(tick) },
      ],
      series: [
        { label: "As of", value: place },
        ...lines.map(({ label, stroke, dash }) => {
          const points = { show: false, filter: lonePoints, size: dash ? 4 : 7, fill: stroke };
          return { label, stroke, dash, width: dash ? 1 : 2, value, points };
        }),
      ],
      hooks: { drawAxes: [(plot) => this.#mark(plot)], setSelect: [(plot) => this.#select(plot)] },
    };
  }

  #select(plot) {
    const { left, width } = plot.select;
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width > 0) this.onSelect([left, left + width].map((pixel) => plot.posToVal(pixel, "x")));
  }

  #mark(plot) {
    const { ctx, bbox } = plot;
    const { axis, past } = this.#scene;
    const x = (item) => plot.valToPos(axis.of(item), "x", true);
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left - 1, bbox.top, bbox.width + 2, bbox.height);
    ctx.clip();
    ctx.fillStyle = colour("warning");
    past.points.forEach((point, index) => {
      if (index && point.drift_state === "warning") {
        const left = x(past.points[index - 1]);
        ctx.fillRect(left, bbox.top, x(point) - left, bbox.height);
      }
    });
    ctx.lineWidth = 1.5 * devicePixelRatio;
    for (const event of past.events) {
      ctx.strokeStyle = colour(event.kind in DASHES ? event.kind : "ink");
      ctx.setLineDash(DASHES[event.kind] ?? [6, 4]);
      ctx.beginPath();
      ctx.moveTo(x(event), bbox.top);
      ctx.lineTo(x(event), bbox.top + bbox.height);
      ctx.stroke();
    }
    ctx.restore();
  }
}
