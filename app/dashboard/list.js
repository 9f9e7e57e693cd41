// The list of models. Its items are kept between updates, so the keyboard's focus is too.

import { $, count, element, percent } from "./dom.js";

const items = new Map();

function newItem(name, onOverlay) {
  const box = element("input", { type: "checkbox", ariaLabel: `Overlay ${name}` });
  box.onchange = () => onOverlay(name, box.checked);
  const figures = element("span", { className: "quiet" });
  const problems = element("span", { className: "problems" });
  const link = element("a", {}, name, figures, problems);
  return { node: element("li", {}, box, link), box, link, figures, problems };
}

export function showList(models, { chosen, overlaid, addressOf, onOverlay }) {
  const names = models.map((stats) => stats.model);
  for (const [name, { node }] of items) {
    if (!names.includes(name)) {
      node.remove();
      items.delete(name);
    }
  }
  models.forEach((stats, index) => {
    const name = stats.model;
    if (!items.has(name)) {
      items.set(name, newItem(name, onOverlay));
      $("models").insertBefore(items.get(name).node, $("models").children[index] ?? null);
    }
    const { box, link, figures, problems } = items.get(name);
    box.disabled = name === chosen;
    box.checked = name === chosen || overlaid.includes(name);
    link.href = addressOf(name);
    const isNewlyChosen = name === chosen && link.ariaCurrent !== "true";
    link.ariaCurrent = name === chosen;
    figures.textContent = `${percent(stats.window.accuracy)} · ${count(stats.labels)} label${stats.labels === 1 ? "" : "s"}`;
    problems.textContent = stats.problems.map(({ code }) => code).join(", ");
    if (isNewlyChosen) link.scrollIntoView({ block: "nearest" });
  });
}
