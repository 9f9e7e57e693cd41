// The three lists, and the line that says what was last done.

import { $, count, element, percent, theirs } from "./dom.js";
import { summary } from "./review-instance.js";
import { tags } from "./review-item.js";
import { spelled } from "./review-server.js";

const rows = new WeakMap(); // by entry. They last, so that a refresh takes neither focus nor a click.
let lastOpen;

export function showLists(desk, onOpen) {
  for (const [place, entries] of Object.entries(desk.lists)) {
    const wanted = entries.map((entry) => rowOf(entry, desk, onOpen));
    for (const row of [...$(place).children]) if (!wanted.includes(row)) row.remove();
    wanted.forEach((row, at) => $(place).children[at] === row || $(place).insertBefore(row, $(place).children[at]));
  }
  if (desk.open && desk.open !== lastOpen) reveal(rows.get(desk.open)?.row);
  lastOpen = desk.open;
  $("waiting-count").textContent = count(desk.waitingCount);
  $("more-waiting").hidden = !desk.hasMoreWaiting;
  $("given-count").textContent = desk.lists.given.length || "";
  $("no-given").hidden = desk.lists.given.length > 0;
  $("search-state").textContent = searchState(desk);
  $("search-again").disabled = $("search-older").disabled = desk.search.isRunning;
  $("search-older").hidden = desk.search.next == null;
  showLatest(desk);
}

function rowOf(entry, desk, onOpen) {
  if (!rows.has(entry)) rows.set(entry, { row: element("li", {}, element("button", { tabIndex: -1, onclick: () => onOpen(entry) })) });
  const own = rows.get(entry);
  const button = own.row.firstChild;
  const state = JSON.stringify([entry.given, entry.original, entry.item.prediction]);
  if (own.state !== state) {
    own.state = state;
    const line = element("span", { className: "summary", dir: "auto" }, summary(entry.item));
    const notes = notesOn(entry, desk.spec).map((words) => element("span", { className: "quiet" }, ...words));
    button.replaceChildren(line, ...notes);
  }
  button.ariaCurrent = entry === desk.open;
  return own.row;
}

// The lines under its summary. What is flagged shows the class that it was flagged for.
function notesOn(entry, spec) {
  const { item, given, original } = entry;
  const answer = spelled((item.reasons?.includes("flagged") ? spec.positive_class : null) ?? item.prediction);
  if (given != null) return [[theirs(given), ...(original != null && original !== given ? [", was ", theirs(original)] : [])]];
  if (original != null) return [["Label: ", theirs(original)], ["Model: ", theirs(answer)]];
  const chance = item.best_classes.find(({ label }) => spelled(label) === answer)?.probability;
  return [[...tags(entry), chance == null ? "" : `${percent(chance)} `, theirs(answer)]];
}

// Only its list scrolls, and not the page.
function reveal(row) {
  if (!row?.parentElement) return;
  const [own, list] = [row, row.parentElement].map((node) => node.getBoundingClientRect());
  row.parentElement.scrollTop += Math.min(own.top - list.top, 0) + Math.max(own.bottom - list.bottom, 0);
}

function searchState({ search, spec }) {
  if (search.isRunning) return "Looking through the kept examples…";
  if (search.trouble || search.examined == null) return search.trouble;
  if (!search.examined) return spec.max_examples ? "There are no kept examples yet." : "This model keeps no examples.";
  const among = search.examined === 1 ? "one example" : `${count(search.examined)} examples`;
  return `At the last look, it disagreed with ${search.found ? count(search.found) : "none"} of ${among}.`;
}

function showLatest(desk) {
  const { latest: entry, unsent } = desk;
  const words = !entry ? [] : unsent ? ["Saving…"] : outcome(entry);
  const fresh = element("span", {}, ...words);
  if (fresh.textContent !== $("done-text").textContent) $("done-text").replaceChildren(fresh);
  $("done").hidden = !entry;
  $("undo").hidden = entry?.given == null || !desk.canChange(entry);
}

function outcome({ item, given, original, lingers, isErased }) {
  const which = item.id == null ? `revision ${item.revision}` : theirs(item.id);
  const caveat = lingers ? " The earlier label stays partly learned, since not all examples are kept." : "";
  if (isErased) return ["Erased ", which, "."];
  if (given == null) return ["Took back your label of ", which, `.${caveat}`];
  return [given === original ? "Kept " : "Labelled ", which, " as ", element("strong", {}, theirs(given)), `.${caveat}`];
}
