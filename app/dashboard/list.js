// The list of models. Its items are kept between updates, so the keyboard's focus is too.

import { addressOf, setOverlaid, view } from "./address.js";
import { $, count, counted, element, percent, quiet, update } from "./dom.js";
import { problemTitle } from "./words.js";

const items = new Map();

function newItem(name) {
  const box = element("input", { type: "checkbox", ariaLabel: `Overlay ${name}`, title: "Overlay its curves" });
  box.onchange = () => setOverlaid(name, box.checked);
  const figures = quiet();
  const problems = element("span", { className: "problems" });
  const link = element("a", {}, name, figures, problems);
  return { node: element("li", {}, box, link), box, link, figures, problems };
}

function summary({ labels, pending, window }) {
  const accuracy = window.accuracy != null && percent(window.accuracy);
  const parts = [accuracy, labels ? counted(labels, "label") : "No labels", pending && `${count(pending)} waiting`];
  return parts.filter(Boolean).join(" · ");
}

export function showList(models) {
  const { chosen, overlaid } = view();
  const names = models.map((stats) => stats.model);
  for (const [name, { node }] of items) {
    if (!names.includes(name)) {
      node.remove();
      items.delete(name);
    }
  }
  models.forEach((stats, index) => {
    const name = stats.model;
    if (!items.has(name)) items.set(name, newItem(name));
    const { node, box, link, figures, problems } = items.get(name);
    const there = $("models").children[index] ?? null;
    if (there !== node) $("models").insertBefore(node, there);
    box.disabled = name === chosen;
    box.checked = name === chosen || overlaid.includes(name);
    link.href = addressOf(name);
    link.ariaCurrent = name === chosen;
    update(figures, summary(stats));
    const titles = stats.problems.map(({ code }) => problemTitle(code));
    update(problems, [...titles, ...(stats.shifts?.length ? ["The traffic has shifted"] : [])].join(" · "));
  });
}

// From the search box, Enter chooses the first match and the down arrow moves to it.
$("search").onkeydown = (event) => {
  const first = $("models").ariaBusy !== "true" && $("models").querySelector("a");
  if (!first || event.isComposing) return;
  if (event.key === "Enter") first.click();
  if (event.key === "ArrowDown") {
    event.preventDefault();
    first.focus();
  }
};

$("models").onkeydown = (event) => {
  const item = event.target.closest("li");
  if (!item || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
  event.preventDefault();
  if (event.key === "ArrowDown") item.nextElementSibling?.querySelector("a").focus();
  else (item.previousElementSibling?.querySelector("a") ?? $("search")).focus();
};
