// Plain words for the codes and the names that the API uses.

import { element, quiet, theirs } from "./dom.js";

export const INTERCEPT = "\\intercept";

const LEARNERS = {
  auto: "the default learner",
  gd_lc: "GD-LC",
  trungrad: "truncated gradient",
  proj_l1: "L1 projection",
  squint: "Squint",
  boa_grid: "BOA on a grid",
  boa_plus: "BOA+",
};

const PROBLEMS = {
  one_class: "Labels of one class",
  sorted_labels: "Labels sorted by class",
  only_mistakes: "Only mistakes are labelled",
  only_unsure: "Only unsure answers are labelled",
  only_reviewed: "Only reviewed answers are labelled",
  only_one_answer: "Only one answer is labelled",
  late_labels: "Labels come too late",
  earlier_labels_unfair: "Earlier labels were no fair sample",
  no_better_than_baseline: "No better than guessing",
  no_recall: "A class is missed",
  evicting: "Predictions are removed early",
};

const SHIFTS = { unknown: "unknown features", classes: "the answers", scores: "the scores" };

const EVICTIONS = {
  max_pending: "too many were waiting",
  max_pending_bytes: "they took too much space",
  room: "the store was short of room",
};

const REBUILD_METHODS = {
  from_start: "Learned its kept examples anew",
  from_checkpoint: "Learned anew from a checkpoint",
  in_place: "Was mended in place",
  challenger: "Taught its challenger",
};

const REBUILD_REASONS = {
  relabel: "a changed label",
  erasure: "an erasure",
  merge: "a merge of classes",
  new_class: "a new class",
  sorted_labels: "labels sorted by class",
  challenger: "a new challenger",
  request: "a request",
};

// For a code of a later server.
const spaced = (code) => code.replaceAll("_", " ");

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const learnerName = (kind) => LEARNERS[kind] ?? kind.toUpperCase();

export const problemTitle = (code) => PROBLEMS[code] ?? capital(spaced(code));

export const shiftTitle = ({ kind, field }) => `A shift in ${field ? `“${field}”` : (SHIFTS[kind] ?? "the traffic")}`;

function rebuildSentence(detail) {
  const [method, reasons = ""] = detail.split(": ");
  const causes = reasons.split(", ").map((reason) => REBUILD_REASONS[reason] ?? spaced(reason));
  return `${REBUILD_METHODS[method] ?? spaced(method)}, after ${new Intl.ListFormat("en").format(causes)}.`;
}

const EVENTS = {
  drift: (detector) => `${detector === "auto" ? "The learner" : detector.toUpperCase()} noticed that the labels have changed.`,
  rollback: (checkpoint) => `Went back to the checkpoint “${checkpoint}”.`,
  promotion: (kind) => `The challenger, ${learnerName(kind)}, took over.`,
  copy: (source) => `Started as a copy of ${source}.`,
  import: (checksum) => `Took the state in a file with the checksum ${checksum}.`,
  rename: (names) => `Turned the class ${names}.`,
  rebuild: rebuildSentence,
  eviction: (cause) => `Predictions were removed before their labels came, as ${EVICTIONS[cause] ?? spaced(cause)}.`,
};

export const eventSentence = ({ kind, detail }) => EVENTS[kind]?.(detail) ?? detail;

export const isFragment = (name) => /^word:.*\*[^:]*$/s.test(name);

// A feature's name, as in `word:subject:cheap` or `country=fr`, for people to read.
export function featureName(name) {
  const phrase = (...parts) => element("span", {}, ...parts);
  const equals = () => element("span", { className: "equals" }, "=");
  let found;
  if (name === INTERCEPT) return quiet("the model’s leaning for any input");
  if ((found = name.match(/^word:(?:(.*):)?([^:]*)$/s))) {
    const [, field, word] = found;
    return phrase("“", theirs(word), "”", field == null ? "" : quiet(" in ", theirs(field)));
  }
  if ((found = name.match(/^\\sentinel:(.*)=([^=]*)$/s))) {
    const [, field, value] = found;
    return phrase(theirs(field), ...(value === "wild" ? [quiet(" is far out of range")] : [equals(), value]));
  }
  const unescaped = name.replace(/^\\/, "");
  if ((found = unescaped.match(/^([^=]+)=(.*)$/s))) {
    const [, field, category] = found;
    return phrase(theirs(field), ...(category === "null" ? [quiet(" is missing")] : [equals(), theirs(category)]));
  }
  return theirs(unescaped);
}
