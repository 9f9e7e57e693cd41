// The two charts and their zoom. The first past is the chosen model's, and the others are overlaid.

import { setOverlaid } from "./address.js";
import { AXES } from "./axes.js";
import { Chart, colour } from "./chart.js";
import { $, count, element, percent, update } from "./dom.js";

const upToAll = (_, least) => [Math.min(Math.floor(10 * (least ?? 0)) / 10, 0.9), 1];
const fromZero = (_, least, most) => [0, 1.05 * most || 1];
const accuracy = new Chart($("accuracy"), { title: "Recent accuracy", height: 270, format: percent, range: upToAll, onSelect: zoomTo });
const size = new Chart($("size"), { title: "Weights", height: 160, format: count, range: fromZero, onSelect: zoomTo });

let pasts = [];
let zoom = null; // the span that is shown, unless it is the whole

const axis = () => AXES[$("along").value];

function whole() {
  const places = pasts.flatMap(({ points }) => points.map(axis().of));
  const [first, last] = [Math.min(...places), Math.max(...places)];
  return [first, Math.max(last, first + 1)];
}

function zoomTo(span) {
  zoom = null;
  if (span) {
    const [first, last] = whole();
    const width = Math.max(span[1] - span[0], axis().leastSpan);
    const start = Math.min(Math.max((span[0] + span[1] - width) / 2, first), last - width);
    if (width < last - first) zoom = [start, start + width];
  }
  draw();
}

// Moves each end of what is shown, by a share of its width.
function move(startBy, endBy) {
  const [start, end] = zoom ?? whole();
  zoomTo([start + startBy * (end - start), end + endBy * (end - start)]);
}

function draw() {
  const [own] = pasts;
  const isEmpty = pasts.every(({ points }) => !points.length);
  $("no-labels").hidden = own.points.length > 0;
  $("charts").hidden = $("zoom").hidden = isEmpty;
  if (isEmpty) return;

  const lines = (figure) =>
    pasts.map(({ name, points }, index) => ({ label: name, stroke: colour(`line-${index % 5}`), points, figure }));
  const baseline = (label, field, dash, border) => {
    const figure = (point) => point.baselines[field];
    return { label, dash, border, stroke: colour("quiet"), points: own.points, figure };
  };
  const baselines = [
    baseline("always the commonest class", "majority", [8, 4], "dashed"),
    baseline("always the previous label", "last_label", [2, 3], "dotted"),
  ];
  const scene = { axis: axis(), span: zoom ?? whole(), past: own };
  accuracy.show([...lines((point) => point.accuracy), ...baselines], scene);
  size.show(lines((point) => point.nonzero_weights), scene);
  for (const id of ["earlier", "later", "zoom-out", "zoom-all"]) $(id).disabled = !zoom;
}

export function showCharts(current) {
  if (current[0].incarnation !== pasts[0]?.incarnation) zoom = null;
  pasts = current;
  // An overlaid model may be on another page of the list, so it can be taken off here too.
  const chips = pasts.slice(1).map(({ name }) => {
    return element("button", { className: "chip", ariaLabel: `Take off ${name}`, onclick: () => setOverlaid(name, false) }, `${name} ×`);
  });
  update($("overlaid"), ...chips);
  draw();
}

$("along").onchange = $("zoom-all").onclick = () => zoomTo(null);
$("zoom-in").onclick = () => (zoom ? move(0.25, -0.25) : move(0.5, 0)); // first to the latest half
$("zoom-out").onclick = () => move(-0.5, 0.5);
$("earlier").onclick = () => move(-0.5, -0.5);
$("later").onclick = () => move(0.5, 0.5);
