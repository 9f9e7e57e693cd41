// Trying an instance, seeing why, and labelling it.

import { post } from "./api.js";
import { $, bars, element, fill, percent, theirs } from "./dom.js";

const OUTCOMES = {
  not_learned: "The model is frozen, so it only scored ",
  held: "Held until its prediction expires, and then learned as ",
};

const MOST_BUTTONS = 20;
const LIKELIEST_BUTTONS = 5;

let spec;
let latest = 0; // counts the clearings, so that an answer to an earlier instance is dropped

export function offerTrial(current, onLabel) {
  if (current.name !== spec?.name) clear();
  spec = current;
  $("trial").oninput = clear;
  $("trial").onsubmit = (event) => {
    event.preventDefault();
    reporting(() => predict(onLabel));
  };
}

function clear() {
  latest += 1;
  $("verdict").replaceChildren();
  fill($("reasons"), []);
  $("labels").hidden = true;
}

async function reporting(work) {
  try {
    await work();
  } catch (error) {
    $("verdict").textContent = error.message;
  }
}

function typedFeatures() {
  const finite = (name, value) => {
    if (value === Infinity || value === -Infinity) throw new RangeError(`The number of "${name}" is too large.`);
    return value;
  };
  try {
    return JSON.parse($("features").value.trim() || "null", finite);
  } catch (error) {
    throw error instanceof RangeError ? error : new Error('The features are not JSON. Write them like {"amount": 12.5}.');
  }
}

async function predict(onLabel) {
  clear();
  const own = latest;
  const instance = { model: spec.name, text: $("text").value || null, features: typedFeatures() };
  const answer = await post("predict", { ...instance, remember: false, explain: true });
  if (own !== latest) return;

  const chance = percent(answer.probabilities[answer.prediction]);
  const prediction = element("strong", {}, theirs(answer.prediction));
  const favoured = theirs(spec.positive_class ?? answer.prediction);
  const threshold = spec.probability_threshold;
  const ending = threshold == null ? "." : `, which needs ${percent(threshold)} to be the answer.`;
  $("verdict").replaceChildren(prediction, `, at ${chance}. Terms above 0 speak for `, favoured, ending);
  const { features, remainder } = answer.explanation;
  const terms = features.map(({ feature, contribution }) => [feature, contribution]);
  fill($("reasons"), bars(Math.abs(remainder) > 1e-9 ? [...terms, ["all others", remainder]] : terms));

  // One id for all the buttons, so that a double click teaches once.
  const id = `dashboard-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
  const teach = async (label) => {
    const { status } = await post("feedback", { ...instance, id, label });
    const outcome = OUTCOMES[status] ?? "Learned as ";
    clear();
    $("verdict").replaceChildren(outcome, theirs(label), ".");
    $("text").focus();
    onLabel();
  };
  const choices = labelChoices(answer.probabilities, (label) => reporting(() => teach(label)));
  $("labels").replaceChildren("Teach it the right label:", ...choices);
  $("labels").hidden = false;
}

// Of many classes, only the likeliest get a button, and a list has them all.
function labelChoices(probabilities, choose) {
  const { classes } = spec;
  const button = (label) => element("button", { onclick: () => choose(label) }, theirs(label));
  if (classes.length <= MOST_BUTTONS) return classes.map(button);
  const ranked = [...classes].sort((a, b) => (probabilities[b] ?? 0) - (probabilities[a] ?? 0));
  const list = element("select", { ariaLabel: "Another label" }, ...classes.map((label) => new Option(label)));
  const confirm = element("button", { onclick: () => choose(classes[list.selectedIndex]) }, "Teach");
  return [...ranked.slice(0, LIKELIEST_BUTTONS).map(button), list, confirm];
}
