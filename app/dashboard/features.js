// The strongest features for a class, and against it.

import { get } from "./api.js";
import { $, bars, count, refill, theirs, update } from "./dom.js";
import { suggestCategories } from "./form.js";
import { featureName, INTERCEPT, isFragment } from "./words.js";

const FETCHED = 1000;
const SHOWN = 10;
// Ranking passes over all the weights, so a large model is asked less often.
const WEIGHTS_PER_MILLISECOND_OF_REST = 10;

let model; // its spec and its stats
let choices; // tells this model and its classes from any other
let asked = {};

export function offerFeatures(spec, stats) {
  model = { spec, stats };
  const classes = spec.classes.map(String);
  const current = JSON.stringify([stats.incarnation, classes]);
  if (current !== choices) {
    choices = current;
    $("class").replaceChildren(...classes.map((name) => new Option(name, name)));
    $("class").value = String(spec.positive_class ?? classes[0]);
    $("class-choice").hidden = classes.length === 2;
    return startOver();
  }
  const isResting = Date.now() - asked.time < stats.nonzero_weights / WEIGHTS_PER_MILLISECOND_OF_REST;
  if (!asked.isUnderWay && !isResting && stats.revision !== asked.revision) load();
}

function startOver() {
  const [chosen, classes] = [$("class").value, model.spec.classes.map(String)];
  const other = classes.length === 2 ? classes.find((name) => name !== chosen) : null;
  update($("for").caption, "For ", theirs(chosen));
  update($("against").caption, other == null ? "Against " : "For ", theirs(other ?? chosen));
  for (const table of [$("for"), $("against")]) refill(table, [], "Loading…");
  load();
}

async function load() {
  const own = (asked = { revision: model.stats.revision, isUnderWay: true });
  try {
    const { weights } = await get(["models", model.spec.name, "weights"], { limit: FETCHED, class: $("class").value });
    if (own === asked) show(weights);
    Object.assign(own, { isUnderWay: false, time: Date.now() });
  } catch {
    if (own === asked) asked = {}; // the next poll tells what is wrong, or else tries again
  }
}

function show(weights) {
  // A word has many fragments, which would crowd out all that can be read.
  const features = weights.filter(({ feature }) => feature !== INTERCEPT && !isFragment(feature));
  $("no-fragments").hidden = !weights.some(({ feature }) => isFragment(feature));
  const none = weights.length < FETCHED ? "None." : `None among the ${count(FETCHED)} largest.`;
  for (const [table, sign] of [[$("for"), 1], [$("against"), -1]]) {
    const strongest = features.filter(({ weight }) => sign * weight > 0).slice(0, SHOWN);
    const amounts = strongest.map(({ feature, weight }) => [feature, weight]);
    refill(table, bars(amounts, Math.abs(features[0]?.weight), featureName), none);
  }
  suggestCategories(features.map(({ feature }) => feature));
}

$("class").onchange = startOver;
