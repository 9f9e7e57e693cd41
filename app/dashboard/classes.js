// Each class's figures, and which classes are taken for which.

import { $, bar, count, element, percent, refill, row, theirs, update } from "./dom.js";

const CLASSES_SHOWN = 100;
const PAIRS_SHOWN = 50;
const MOST_FOR_A_MATRIX = 10;

export function showClasses(spec, window) {
  const names = spec.classes.map(String);
  const byName = new Map(Object.entries(window.classes));
  // The spec and the stats are read apart, so for a moment they may differ in their classes.
  const classes = names.every((name) => byName.has(name)) ? new Map(names.map((name) => [name, byName.get(name)])) : byName;
  showFigures([...classes]);
  showPairs(classes, window);
  showMatrix(classes, window);
}

const abridged = (rows, all) => (all > rows.length ? [...rows, row(`and ${count(all - rows.length)} more`)] : rows);

function showFigures(classes) {
  if (classes.length > CLASSES_SHOWN) classes.sort(([, a], [, b]) => b.labels - a.labels);
  const rows = classes
    .slice(0, CLASSES_SHOWN)
    .map(([name, own]) => row(theirs(name), count(own.labels), percent(own.precision), percent(own.recall), percent(own.f1)));
  refill($("classes"), abridged(rows, classes.length));
}

function showPairs(classes, { confusion, size }) {
  const pairs = Object.entries(confusion)
    .flatMap(([label, answers]) => Object.entries(answers).map(([answer, times]) => ({ label, answer, times })))
    .filter(({ label, answer, times }) => times && label !== answer)
    .sort((a, b) => b.times - a.times);
  const rows = pairs.slice(0, PAIRS_SHOWN).map(({ label, answer, times }) => {
    const own = classes.get(label); // it has no recall if the labels are no fair sample
    const share = own?.recall == null ? null : times / own.labels;
    const node = bar(times / pairs[0].times, theirs(label), theirs(answer), count(times), percent(share));
    node.classList.add("against");
    return node;
  });
  refill($("pairs"), abridged(rows, pairs.length), size ? "No recent mistakes." : "No label is scored yet.");
  $("pairs").tHead.hidden = !rows.length;
}

function showMatrix(classes, { confusion, size }) {
  $("matrix").hidden = !size || classes.size > MOST_FOR_A_MATRIX;
  if ($("matrix").hidden) return;
  const names = [...classes.keys()];
  const heading = (name, scope) => element("th", { scope, title: name }, theirs(name));
  const cell = (label, answer) => {
    const times = confusion[label][answer];
    const title = `${label}, answered as ${answer}: ${count(times)}`;
    const node = element("td", { title, className: label === answer ? "right" : "wrong" }, count(times));
    // By the root, so that a few mistakes can still be seen.
    node.style.setProperty("--share", `${Math.round(100 * Math.sqrt(times / (classes.get(label).labels || 1)))}%`);
    return node;
  };
  const table = $("matrix").firstElementChild;
  table.classList.toggle("crowded", names.length > 4);
  update(table.tHead, element("tr", {}, element("td", {}), ...names.map((name) => heading(name, "col"))));
  refill(table, names.map((label) => element("tr", {}, heading(label, "row"), ...names.map((answer) => cell(label, answer)))));
}
