// Showing an instance, and the terms of its score in plain words.

import { element, theirs } from "./dom.js";
import { spelled } from "./review-server.js";

const WORD = /^word:(?:(.*):)?([^:]*)$/s;
const TIMESTAMP = /^\d{4}-\d\d-\d\d/;
const MOST_FIELDS = 300;
const MOST_MARKED_CHARACTERS = 20_000;
const MARKED_SHARE = 0.3; // of the largest term

const isPlain = (value) => value === null || typeof value !== "object" || JSON.isRawJSON?.(value);

// Pairs of a path and its value.
function fieldsOf(value, path = "") {
  if (isPlain(value)) return [[path, value === null ? "–" : spelled(value)]];
  if (path && Array.isArray(value) && value.every(isPlain)) return [[path, value.map(spelled).join(", ")]];
  return Object.entries(value).flatMap(([name, part]) => fieldsOf(part, path ? `${path}.${name}` : name));
}

// Pairs of a field's name, which is empty for a plain text, and its text. The shortest come first.
function textsOf({ text, flattened }) {
  let texts = typeof text === "string" ? [["", text]] : Object.entries(text ?? {});
  if (flattened) {
    const words = new Map();
    for (const [, field = "", word] of Object.keys(flattened).map((name) => WORD.exec(name)).filter(Boolean)) {
      if (!word.includes(" ")) words.set(field, `${words.get(field) ?? ""}${word} `);
    }
    texts = [...words];
  }
  return texts.filter(([, content]) => content?.trim()).sort((a, b) => a[1].length - b[1].length);
}

function featuresOf({ features, flattened }) {
  if (!flattened) return features == null ? [] : fieldsOf(features);
  return Object.entries(flattened)
    .filter(([name]) => !WORD.test(name))
    .map(([name, value]) => (value === 1 && /^([^=]*)=(.*)$/s.exec(name)?.slice(1)) || [name, spelled(value)]);
}

// One line that tells it from its neighbours.
export function summary(item) {
  const texts = textsOf(item).map(([, content]) => content.slice(0, 200));
  const telling = featuresOf(item).slice(0, 10).filter(([, value]) => !TIMESTAMP.test(value));
  const parts = texts.length ? texts : [item.id, ...telling.map((pair) => pair.join(" "))].filter(Boolean);
  return parts.join(" · ").slice(0, 200) || "(empty)";
}

// `terms` are pairs of a feature and how far it speaks for the class in question.
export function instanceOf(item, terms) {
  const least = MARKED_SHARE * Math.max(...terms.map(([, amount]) => Math.abs(amount)));
  const strong = terms.filter(([, amount]) => Math.abs(amount) > least);
  const sides = new Map(strong.map(([feature, amount]) => [feature, amount > 0 ? "for" : "against"]));
  const parts = textsOf(item).map(([field, content]) =>
    element(
      "div",
      {},
      field && element("div", { className: "quiet" }, theirs(field)),
      element("p", { className: "passage", dir: "auto" }, ...marked(content, field, sides)),
    ),
  );
  const features = featuresOf(item);
  const pair = ([name, value]) => {
    const className = sides.get(name) ?? sides.get(`${name}=${value}`) ?? sides.get(`${name}=${value.toLowerCase()}`);
    return element("div", className ? { className } : {}, element("dt", {}, theirs(name)), element("dd", {}, theirs(value)));
  };
  if (features.length) parts.push(element("dl", {}, ...features.slice(0, MOST_FIELDS).map(pair)));
  if (features.length > MOST_FIELDS) parts.push(element("p", { className: "quiet" }, `And ${features.length - MOST_FIELDS} more features.`));
  return parts.length ? parts : [element("p", { className: "quiet" }, "This instance is empty.")];
}

function marked(content, field, sides) {
  const prefix = field ? `word:${field}:` : "word:";
  const pieces = content.slice(0, MOST_MARKED_CHARACTERS).split(/([\p{L}\p{N}\p{M}]+)/u).map((piece) => {
    const className = sides.get(prefix + piece.toLowerCase());
    return className ? element("mark", { className }, piece) : piece;
  });
  return [...pieces, content.slice(MOST_MARKED_CHARACTERS)];
}

export function inPlainWords(feature) {
  const [, field, word] = WORD.exec(feature) ?? [];
  if (word != null) return `“${word.replaceAll("*", "…")}”${field ? ` in ${field}` : ""}`;
  return feature.replace(/^\\(sentinel:|codes:)?/, "").replace("=", " is ");
}
