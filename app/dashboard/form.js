// The try box's form, which has an input for each of the model's own text fields and features.

import { get } from "./api.js";
import { $, element, quiet, theirs, update } from "./dom.js";

const FEATURES_IN_VIEW = 12; // the others are folded away
const YOUNG = 100; // revisions
const REST_MILLISECONDS = 60_000;

let inputs = []; // each has a `name`, a `kind` and its `node`
let asked = {};
let layout; // tells the fields that are shown from any others
let strongest = []; // the names of features, from which categories are suggested

export function offerForm(name, { incarnation, revision }) {
  if (incarnation !== asked.incarnation) {
    [inputs, layout, strongest] = [[], null, []];
    for (const id of ["own-fields", "rare-fields"]) $(id).replaceChildren();
    $("features").value = "";
    $("more-features").open = false;
    $("predict").disabled = true;
  } else {
    // A form is left alone while it is typed in. A young model may still be learning its fields.
    const isResting = asked.revision >= YOUNG && Date.now() - asked.time < REST_MILLISECONDS;
    const isSettled = asked.revision && (isResting || isInUse());
    if (asked.isUnderWay || revision === asked.revision || isSettled) return;
  }
  load(name, (asked = { incarnation, revision, isUnderWay: true }));
}

const isInUse = () => $("trial").contains(document.activeElement) || inputs.some(({ node }) => node.value);

async function load(name, own) {
  try {
    const fields = await get(["models", name, "fields"]);
    if (own === asked) show(fields);
  } catch {
    own.revision = null; // the next poll tells what is wrong, or else tries again
  }
  Object.assign(own, { isUnderWay: false, time: Date.now() });
}

function show({ has_plain_text, text_fields, features }) {
  const names = has_plain_text || text_fields.length + features.length === 0 ? [null] : text_fields;
  const wanted = [...names.map((name) => ({ name, kind: "text" })), ...features];
  const described = wanted.map((field) => JSON.stringify(field)).sort().join();
  $("predict").disabled = false;
  if (layout === described) return;
  layout = described;

  const earlier = inputs;
  const same = ({ name, kind }) => earlier.find((input) => input.name === name && input.kind === kind);
  inputs = wanted.map((field) => same(field) ?? newInput(field));
  const labels = inputs.map(({ label }) => label);
  const inView = names.length + FEATURES_IN_VIEW;
  $("own-fields").replaceChildren(...labels.slice(0, inView));
  $("rare-fields").replaceChildren(...labels.slice(inView));
  suggestCategories(strongest);
}

let lists = 0;

function newInput({ name, kind }) {
  const nodes = {
    text: () => element("textarea", { rows: name === "subject" ? 1 : 3, dir: "auto" }),
    number: () => element("input", { type: "number", step: "any" }),
    boolean: () => element("select", {}, new Option(""), new Option("yes"), new Option("no")),
  };
  const node = nodes[kind]?.() ?? element("input", { autocomplete: "off" });
  const hint = kind === "categories" ? quiet(", with commas between") : "";
  const label = element("label", { className: kind }, name == null ? "Text" : theirs(name), hint, node);
  const list = kind === "category" && element("datalist", { id: `categories-${lists++}` });
  if (list) node.setAttribute("list", label.appendChild(list).id);
  return { name, kind, node, label, list };
}

export function suggestCategories(features) {
  strongest = features;
  for (const { name, list } of inputs.filter(({ list }) => list)) {
    const values = features.filter((own) => own.startsWith(`${name}=`)).map((own) => own.slice(name.length + 1));
    update(list, ...values.filter((value) => value !== "null").sort().map((value) => new Option("", value)));
  }
}

const VALUES = {
  number: Number,
  boolean: (typed) => typed === "yes",
  category: (typed) => typed,
  categories: (typed) => typed.split(",").map((part) => part.trim()).filter(Boolean),
};

function typedJson() {
  const finite = (name, value) => {
    if (value === Infinity || value === -Infinity) throw new RangeError(`The number of "${name}" is too large.`);
    return value;
  };
  try {
    const features = JSON.parse($("features").value.trim() || "{}", finite);
    if (features && typeof features === "object") return features;
  } catch (error) {
    if (error instanceof RangeError) throw error;
  }
  throw new Error('Write the other features as a JSON object, like {"amount": 12.5}.');
}

// What is left blank is not sent.
export function typedInstance() {
  const filled = inputs.map(({ name, kind, node }) => ({ name, kind, typed: node.value.trim() })).filter(({ typed }) => typed);
  const texts = filled.filter(({ kind }) => kind === "text").map(({ name, typed }) => [name, typed]);
  const own = filled.filter(({ kind }) => kind !== "text").map(({ name, kind, typed }) => [name, VALUES[kind](typed)]);
  const features = [...own, ...Object.entries(typedJson())];
  if (!texts.length && !features.length) throw new Error("Fill in a field first.");
  // In the order of their names, so that the same instance is known again.
  const object = (entries) => (entries.length ? Object.fromEntries(entries.sort(([a], [b]) => (a > b) - (a < b))) : null);
  return { text: texts[0]?.[0] === null ? texts[0][1] : object(texts), features: object(features) };
}

// Enter alone makes a new line in a text.
$("trial").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !$("predict").disabled) {
    event.preventDefault();
    $("trial").requestSubmit();
  }
};
