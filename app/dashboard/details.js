// The chosen model's title, notices, figures and events.

import { $, count, counted, dateAndTime, element, percent, quiet, theirs, update } from "./dom.js";
import { capital, eventSentence, learnerName, problemTitle, shiftTitle } from "./words.js";

const EVENTS_KEPT = 200;

export function showDetails(spec, stats, events) {
  const parts = [
    capital(learnerName(spec.learner.kind)),
    spec.drift && `${spec.drift.kind.toUpperCase()} for drift`,
    `${count(spec.classes.length)} classes`,
    spec.frozen && "frozen, so it learns nothing",
  ];
  update($("name"), spec.name);
  update($("about"), parts.filter(Boolean).join(" · "));
  $("review").href = `review.html?${new URLSearchParams({ model: spec.name })}`;
  showNotices(stats);
  showFigures($("figures"), figuresOf(stats));
  showFigures($("decisions"), decisionsOf(stats.decisions ?? {}));
  showContest(stats.contest);
  showEvents(events);
}

function showNotices({ problems, shifts }) {
  const notice = (title, message) => element("li", {}, element("strong", {}, ...title), message);
  const shift = (own) => notice([theirs(shiftTitle(own)), own.since ? quiet(` since ${dateAndTime(own.since)}`) : ""], own.message);
  update($("problems"), ...problems.map(({ code, message }) => notice([problemTitle(code)], message)));
  update($("shifts"), ...(shifts ?? []).map(shift));
  for (const list of [$("problems"), $("shifts")]) list.hidden = !list.children.length;
}

// Each has a title, a value and a note.
function showFigures(list, figures) {
  const card = ([title, value, note]) =>
    element("div", { className: "card" }, element("dt", {}, title), element("dd", {}, value), element("dd", { className: "quiet" }, note || ""));
  update(list, ...figures.filter(Boolean).map(card));
  list.hidden = !list.children.length;
}

function figuresOf(stats) {
  const { drift, window, baselines } = stats;
  const isReporting = stats.assumed_labels || stats.problems.some(({ code }) => code === "only_mistakes");
  const states = { stable: "stable now", warning: "a warning now", drift: "drifting now" };
  const recent = window.size === 1 ? "one label" : `last ${count(window.size)} labels`;
  return [
    ["Recent accuracy", percent(window.accuracy), window.size ? recent : "no label is scored yet"],
    ["Overall accuracy", percent(stats.accuracy), baselines.majority != null && `baseline ${percent(baselines.majority)}`],
    ["Labels", count(stats.labels), stats.held > 0 && `${count(stats.held)} held until expiry`],
    ["Predictions", count(stats.predictions), `${count(stats.pending)} waiting`],
    stats.coverage != null && ["Share scored", percent(stats.coverage), window.coverage != null && `recently ${percent(window.coverage)}`],
    ["Weights", count(stats.nonzero_weights)],
    drift.detector && stats.labels > 0 && ["Drifts", count(drift.count), states[drift.state]],
    isReporting && ["Reported mistakes", percent(stats.reported_mistakes_per_prediction), "of all predictions"],
  ];
}

function decisionsOf(decisions) {
  const figure = (field, title, note) => decisions[field] != null && [title, percent(decisions[field]), note];
  return [
    figure("review_budget", "Review budget", "of the traffic"),
    figure("flagged_share", "Flagged", "of recent predictions"),
    figure("probability_threshold", "Flagged from", "this probability up"),
    figure("flagged_precision", "Precision", "of the flagged"),
    figure("target_precision", "Target precision", "of the sure answers"),
    figure("confidence_threshold", "Unsure below", "this confidence"),
    figure("sure_share", "Coverage", "the share of sure answers"),
    figure("sure_accuracy", "Accuracy", "at that coverage"),
  ];
}

function contestSentence({ challenger, champion, problems }) {
  const rival = `the challenger (${learnerName(challenger.learner)})`;
  if (!challenger.window.size) return `No label has come yet to compare ${rival} with this model.`;
  if (champion.window.accuracy == null) {
    return `These labels cannot compare ${rival} with this model. ${problems.map(({ code }) => `${problemTitle(code)}.`).join(" ")}`;
  }
  return (
    `On the last ${counted(challenger.window.size, "label")}, ${rival} has an accuracy of ` +
    `${percent(challenger.window.accuracy)}, and this model ${percent(champion.window.accuracy)}.`
  );
}

function showContest(contest) {
  $("contest").hidden = !contest;
  if (contest) update($("contest"), contestSentence(contest));
}

function showEvents(events) {
  const item = (event) =>
    element(
      "li",
      {},
      element("span", { className: `tag ${event.kind}` }, capital(event.kind)),
      theirs(eventSentence(event)),
      quiet(`${dateAndTime(event.time)} · revision ${count(event.revision)}`),
    );
  update($("events"), ...(events.length ? events.map(item).reverse() : [element("li", { className: "quiet" }, "None yet.")]));
  update($("event-count"), events.length >= EVENTS_KEPT ? `the latest ${EVENTS_KEPT}` : events.length ? count(events.length) : "");
}
