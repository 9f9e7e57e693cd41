// The buttons that give a label, and the box that finds one among many classes.

import { $, count, element, percent, theirs } from "./dom.js";
import { spelled } from "./review-server.js";

const MOST_BUTTONS = 9;
const MOST_MATCHES = 8;

let classes = [];
let choose = () => {};
let matches = [];
let active = 0;

// What Enter stands for: an example keeps its label, and a prediction gets the model's answer.
export function usualLabel(entry) {
  return entry.given != null ? null : (entry.original ?? spelled(entry.item.prediction));
}

// A few classes keep their keys from item to item. Of many, the likeliest come first.
export function labelsOnKeys(entry, all) {
  if (all.length <= MOST_BUTTONS) return all;
  const { best_classes: best, prediction } = entry.item;
  const offered = [...best.map(({ label }) => spelled(label)), spelled(prediction), entry.original, entry.given];
  return [...new Set(offered)].filter((name) => all.includes(name));
}

export function showChoices(entry, all, onChoice) {
  classes = all;
  choose = onChoice;
  const chances = new Map(entry.item.best_classes.map(({ label, probability }) => [spelled(label), probability]));
  if (entry.isExample) chances.set(entry.original, entry.item.label_probability);
  $("choices").replaceChildren(...labelsOnKeys(entry, all).map((name, index) => button(entry, name, index, chances.get(name))));
  $("finder").hidden = all.length <= MOST_BUTTONS;
  $("find").placeholder = `Find another of the ${count(all.length)} classes`;
  $("find").value = "";
  showMatches();
}

function button(entry, name, index, chance) {
  const isCurrent = name === (entry.given ?? entry.original);
  const node = element(
    "button",
    // The second click of a double click would label the next item.
    { className: "choice", ariaKeyShortcuts: `${index + 1}`, onclick: (event) => event.detail <= 1 && choose(name) },
    element("kbd", { ariaHidden: "true" }, `${index + 1}`),
    theirs(name),
    isCurrent ? element("span", { className: "tag" }, entry.given == null ? "its label" : "your label") : "",
    name === usualLabel(entry) ? element("kbd", { ariaHidden: "true" }, "Enter") : "",
    element("span", { className: "chance" }, chance == null ? "" : percent(chance)),
  );
  node.style.setProperty("--share", `${100 * (chance ?? 0)}%`);
  return node;
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

// Those with every typed word: the very name first, then those that start so, then the shortest.
function matching(typed) {
  const words = folded(typed).split(" ");
  const rank = ([name, own]) => (name === typed ? 0 : own.startsWith(words.join(" ")) ? 1 : 2);
  return classes
    .map((name) => [name, folded(name)])
    .filter(([, own]) => words.every((word) => own.includes(word)))
    .sort((a, b) => rank(a) - rank(b) || a[1].length - b[1].length)
    .map(([name]) => name);
}

function showMatches() {
  const typed = $("find").value.trim();
  const all = typed ? matching(typed) : [];
  matches = all.slice(0, MOST_MATCHES);
  const option = (name, index) => element("li", { role: "option", id: `match-${index}`, onclick: () => choose(name) }, theirs(name));
  const rest = all.length - matches.length;
  const note = !all.length ? "No class has these words." : rest && `${count(rest)} more. Keep typing.`;
  $("matches").replaceChildren(...matches.map(option), note ? element("li", { className: "quiet", role: "none" }, note) : "");
  $("matches").hidden = !typed;
  $("find").ariaExpanded = Boolean(typed);
  activate(0);
  if (typed) $("matches").scrollIntoView({ block: "nearest" });
}

function activate(index) {
  active = (index + matches.length) % matches.length;
  matches.forEach((_, at) => ($(`match-${at}`).ariaSelected = at === active));
  $("find").setAttribute("aria-activedescendant", matches.length ? `match-${active}` : "");
}

$("find").oninput = showMatches;
$("find").onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "ArrowDown") activate(active + 1);
  else if (event.key === "ArrowUp") activate(active - 1);
  else if (event.key === "Enter" && matches.length) choose(matches[active]);
  else if (event.key === "Escape") {
    $("find").value = "";
    showMatches();
    $("item").focus();
  } else return;
  event.preventDefault();
};
