// The strongest features for a class, and against it.

import { get } from "./api.js";
import { $, bars, element, fill, theirs } from "./dom.js";

const FETCHED = 1000;
const SHOWN = 10;
// Ranking passes over all the weights, so a large model is asked less often.
const WEIGHTS_PER_MILLISECOND_OF_REST = 10;

let shown = {};

export async function showFeatures(spec, stats) {
  const classes = spec.classes.map(String);
  const choices = JSON.stringify([spec.name, classes]);
  if (choices !== shown.choices) {
    $("class").replaceChildren(...classes.map((name) => element("option", { value: name }, name)));
    $("class").value = String(spec.positive_class ?? classes[0]);
    $("class-choice").hidden = classes.length === 2;
    shown = { choices };
  }
  const chosen = $("class").value;
  const isResting = Date.now() - shown.time < stats.nonzero_weights / WEIGHTS_PER_MILLISECOND_OF_REST;
  if (chosen === shown.chosen && (isResting || stats.revision === shown.revision)) return;

  const { weights } = await get(["models", spec.name, "weights"], { limit: FETCHED, class: chosen });
  shown = { choices, chosen, revision: stats.revision, time: Date.now() };
  const other = classes.length === 2 && classes.find((name) => name !== chosen);
  $("for").caption.replaceChildren("For ", theirs(chosen));
  $("against").caption.replaceChildren(other ? "For " : "Against ", theirs(other || chosen));
  for (const [table, sign] of [[$("for"), 1], [$("against"), -1]]) {
    const strongest = weights.filter(({ weight }) => sign * weight > 0).slice(0, SHOWN);
    const amounts = strongest.map(({ feature, weight }) => [feature, weight]);
    const none = weights.length < FETCHED ? "None." : `None among the ${FETCHED} largest.`;
    fill(table, bars(amounts, Math.abs(weights[0]?.weight)), none);
  }
}
