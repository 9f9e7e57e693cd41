// Trying an instance, and seeing the answer and its reasons.

import { post } from "./api.js";
import { $, bar, bars, element, fill, percent, quiet, theirs, update } from "./dom.js";
import { offerForm, typedInstance } from "./form.js";
import { offerLabels, showLabels } from "./labels.js";
import { featureName } from "./words.js";

const BEST_CLASSES = 5;
const REMAINDER = "everything else, together";
const MARKS = { flagged: "Flagged", unsure: "Unsure", review: "For review" };

let model; // its spec, its stats and its events
let latest = 0; // counts the clearings, so that an answer to an earlier instance or model is dropped

export function offerTrial(current, onLabel) {
  if (current.stats.incarnation !== model?.stats.incarnation) clear();
  model = current;
  offerForm(model.spec.name, model.stats);
  offerLabels(model, onLabel);
}

function clear() {
  latest += 1;
  $("verdict").replaceChildren();
  $("answer").hidden = $("reasons").hidden = true;
  showLabels(null);
}

async function predict() {
  clear();
  const own = latest;
  try {
    const instance = typedInstance();
    const answer = await post("predict", { model: model.spec.name, ...instance, remember: false, explain: true });
    if (own === latest) show(instance, answer);
  } catch (error) {
    if (own === latest) update($("verdict"), element("span", { className: "failed" }, error.message));
  }
}

function show(instance, answer) {
  const { spec, stats } = model;
  const chances = new Map(Object.entries(answer.probabilities));
  const chanceOf = (label) => chances.get(String(label));
  const ranked = spec.classes.filter((label) => chanceOf(label) != null).sort((a, b) => chanceOf(b) - chanceOf(a));
  const marks = Object.keys(MARKS).filter((mark) => answer[mark]);
  $("verdict").replaceChildren(
    "The answer is ",
    element("strong", {}, theirs(answer.prediction)),
    ".",
    ...marks.map((mark) => element("span", { className: "tag shift" }, MARKS[mark])),
  );
  fill($("chances"), ranked.slice(0, BEST_CLASSES).map((label) => bar(chanceOf(label), theirs(label), percent(chanceOf(label)))));
  update($("thresholds"), ...thresholdsOf(spec, stats.decisions ?? {}));

  const { features, remainder } = answer.explanation;
  const terms = features.map(({ feature, contribution }) => [feature, contribution]);
  if (Math.abs(remainder) > 1e-9) terms.push([REMAINDER, remainder]);
  $("reasons").caption.replaceChildren("Reasons. Those above 0 speak for ", theirs(spec.positive_class ?? answer.prediction), ".");
  const show = (name) => (name === REMAINDER ? quiet(name) : featureName(name));
  fill($("reasons"), bars(terms, undefined, show), "The model knows nothing about this input yet.");
  $("answer").hidden = $("reasons").hidden = false;
  showLabels({ instance, ranked });
}

// A threshold can be so near 0 or 1 that one decimal would hide it.
const finely = (share) => `${+(100 * share).toFixed(3)}%`;

function thresholdsOf(spec, { review_budget, probability_threshold, target_precision, confidence_threshold }) {
  const sentences = [];
  const positive = () => theirs(spec.positive_class);
  if (spec.probability_threshold != null) {
    sentences.push(positive(), ` is the answer from a probability of ${finely(spec.probability_threshold)}. `);
  }
  if (review_budget != null && probability_threshold != null) {
    sentences.push("The review budget flags ", positive(), ` from a probability of ${finely(probability_threshold)}. `);
  }
  if (confidence_threshold != null) sentences.push(`An answer below ${finely(confidence_threshold)} is unsure.`);
  else if (target_precision != null) sentences.push("No confidence reaches the target precision yet, so every answer is unsure.");
  return sentences;
}

$("trial").oninput = clear;
$("trial").onsubmit = (event) => {
  event.preventDefault();
  predict();
};
