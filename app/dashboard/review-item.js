// The open item: why it is here, its instance, its classes, and what speaks for the model's answer.

import { $, element, theirs } from "./dom.js";
import { showChoices } from "./review-choices.js";
import { inPlainWords, instanceOf } from "./review-instance.js";
import { spelled } from "./review-server.js";

const REASONS = {
  flagged: ["Flagged", "Its score is among the highest of recent traffic."],
  unsure: ["Unsure", "The model's confidence is too low for the target precision."],
  sample: ["Spot check", "It was picked at random, which keeps the figures fair."],
  assumed: ["Assumed label", "Nobody sent this label: its prediction expired."],
  doubted: ["Doubted label", "The model gives this kept example another class."],
};
const MOST_TERMS = 4;
const INTERCEPT = "\\intercept"; // it is the same for every item

let shown;

export function tags({ item, isExample }) {
  const reasons = isExample ? [item.status === "assumed" ? "assumed" : "doubted"] : item.reasons;
  return reasons.map((reason) => {
    const [name, title] = REASONS[reason];
    return element("span", { className: `tag ${reason}`, title }, name);
  });
}

const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

// It is drawn anew only if it has changed, which spares a selection, a scroll and a half-typed class.
export function showItem(desk, onChoice) {
  const { open: entry, classes, spec } = desk;
  $("item").hidden = !entry;
  $("no-item").hidden = Boolean(entry) || desk.waitingCount > 0;
  $("no-item-why").textContent =
    spec.review_budget == null && spec.target_precision == null
      ? "This model marks no predictions for review. Give it a review_budget or a target_precision."
      : "New items appear here by themselves.";
  const state = JSON.stringify([desk.incarnation, entry?.key, entry?.given, entry?.item.best_classes, entry?.original, classes]);
  if (state === shown) return;
  shown = state;
  if (!entry) return;

  const { item, place } = entry;
  const favoured = spelled(spec.positive_class ?? item.prediction);
  const terms = item.explanation.features
    .filter(({ feature }) => feature !== INTERCEPT)
    .map(({ feature, contribution }) => [feature, contribution]);
  const id = item.id == null ? `Revision ${item.revision}` : theirs(item.id);
  $("item-about").replaceChildren(...tags(entry), element("span", { className: "quiet" }, id, ` · ${when(item.time)}`));
  $("instance").replaceChildren(...instanceOf(item, terms));
  $("instance").scrollTop = 0;
  $("question").replaceChildren(...question(entry));
  showChoices(entry, classes, onChoice);
  $("skip").hidden = place === "given";
  $("take-back").hidden = place !== "given";
  $("erase").hidden = place !== "doubted";
  $("caveat").textContent = desk.isFinal(entry)
    ? "This instance is not kept as it was sent, so its label is final: it cannot be changed or taken back here."
    : "";
  const largest = Math.max(...terms.map(([, amount]) => Math.abs(amount)));
  $("why").replaceChildren(side("For ", favoured, terms, largest), side("Against ", favoured, terms, -largest));
}

function question({ item, given, original }) {
  const strong = (name) => element("strong", {}, theirs(name));
  const answer = strong(spelled(item.prediction));
  if (given != null) return ["You labelled it ", strong(given), "."];
  if (original != null) return ["It is labelled ", strong(original), ", but the model says ", answer, "."];
  return ["The model answered ", answer, ". Which is right?"];
}

// The terms that have the sign of `full`, which is the amount of a full bar.
function side(heading, favoured, terms, full) {
  const lines = terms.filter(([, amount]) => amount / full > 0.005).slice(0, MOST_TERMS).map(([feature, amount]) => {
    const line = element("li", { className: full > 0 ? "for" : "against", title: amount.toPrecision(3) }, theirs(inPlainWords(feature)));
    line.style.setProperty("--share", `${(100 * amount) / full}%`);
    return line;
  });
  const title = element("div", { className: "quiet" }, heading, theirs(favoured));
  return element("div", { hidden: !lines.length }, title, element("ul", {}, ...lines));
}
