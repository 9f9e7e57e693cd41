// The chosen model's figures, classes and events.

import { $, count, element, fill, percent, row, theirs } from "./dom.js";

const EVENTS_SHOWN = 6;
const CLASSES_SHOWN = 100;

export function showDetails(spec, stats, events) {
  const parts = [spec.learner.kind, spec.drift?.kind, spec.frozen && "frozen"];
  $("name").textContent = spec.name;
  $("about").textContent = parts.filter(Boolean).join(" · ");
  showProblems(stats.problems);
  showFigures(stats);
  showContest(stats.contest);
  showClasses(stats.window.classes);

  const latest = events.slice(-EVENTS_SHOWN).reverse().map(({ kind, detail, revision, time }) => {
    const when = new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    return row(`${detail ? `${kind} (${detail})` : kind} at ${count(revision)}`, when);
  });
  fill($("events"), latest, "None yet.");
}

function showClasses(byName) {
  const classes = Object.entries(byName);
  const more = classes.length - CLASSES_SHOWN;
  if (more > 0) classes.sort(([, a], [, b]) => b.labels - a.labels);
  const rows = classes.slice(0, CLASSES_SHOWN).map(([name, own]) =>
    row(theirs(name), count(own.labels), percent(own.precision), percent(own.recall), percent(own.f1)),
  );
  fill($("classes"), more > 0 ? [...rows, row(`and ${count(more)} more`)] : rows);
}

function showProblems(problems) {
  const list = $("problems");
  const items = problems.map(({ code, message }) => element("li", {}, element("strong", {}, code), message));
  list.hidden = !items.length;
  // Left alone while it is the same, so that a message can be selected and copied.
  if (list.textContent !== items.map((item) => item.textContent).join("")) list.replaceChildren(...items);
}

function showFigures(stats) {
  const { drift } = stats;
  const figures = [
    [`Accuracy, last ${count(stats.window.size)}`, percent(stats.window.accuracy)],
    ["Accuracy, overall", percent(stats.accuracy)],
    [`Predictions scored (overall: ${percent(stats.coverage)})`, percent(stats.window.coverage)],
    ["Labels", count(stats.labels)],
    ["Awaiting a label", count(stats.pending)],
    ["Weights", count(stats.nonzero_weights)],
    drift.detector ? [`Drifts (now: ${drift.state})`, count(drift.count)] : ["Drifts (no detector)", "–"],
  ];
  if (stats.held) figures.push(["Labels held until expiry", count(stats.held)]);
  if (stats.assumed_labels || stats.problems.some(({ code }) => code === "only_mistakes")) {
    figures.push(["Reported mistakes", percent(stats.reported_mistakes_per_prediction)]);
  }
  $("figures").replaceChildren(
    ...figures.map(([term, value]) =>
      element("div", { className: "card" }, element("dt", {}, term), element("dd", {}, value)),
    ),
  );
}

function showContest(contest) {
  $("contest").hidden = !contest;
  if (contest?.problems.length && contest.champion.window.accuracy == null) {
    const reasons = contest.problems.map(({ code }) => code).join(", ");
    $("contest").textContent =
      `These labels cannot compare the challenger (${contest.challenger.learner}) with this model: ${reasons}.`;
  } else if (contest) {
    const { challenger, champion } = contest;
    $("contest").textContent =
      `On the last ${count(challenger.window.size)} labels, the challenger (${challenger.learner}) ` +
      `has ${percent(challenger.window.accuracy)} and this model ${percent(champion.window.accuracy)}.`;
  }
}
