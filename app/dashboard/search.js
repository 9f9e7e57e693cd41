// Which models the list has: the search, the order and the page.

import { get } from "./api.js";
import { $, count, counted, timeOfDay, update } from "./dom.js";

const PAGE = 20;
// Names come in blocks of many pages, so that turning a page does not sort them again.
const BLOCK = 1000;
const TYPING_MILLISECONDS = 200;
// Names are read again after so many times as long as the reading took.
const REST = 20;

let offset = 0; // of the page that is wanted
let block = null; // the latest reply, with what it was asked for
let request = null; // the controller of the one that is under way
let failure = null;
let typing;
let onChange;

const query = () => ({
  contains: $("search").value.trim(),
  sort: $("sort").value.replace("-", ""),
  descending: $("sort").value.startsWith("-"),
  offset: offset - (offset % BLOCK),
  limit: BLOCK,
});

const isCurrent = () => block?.asked === JSON.stringify(query());

// A sort by a figure reads every model, and would move the rows from under the pointer. So it is not repeated unasked.
const isDue = () => !isCurrent() || ((query().sort === "name" || !block.total) && Date.now() >= block.restsUntil);

// The page as far as it is known. Names are fetched beside the polls, which a long sort must not hold up.
export function currentPage() {
  if (failure) {
    const error = failure;
    failure = null;
    throw error;
  }
  if (!request && !typing && isDue()) load();
  if (!isCurrent()) return null;
  const start = offset % BLOCK;
  return { names: block.names.slice(start, start + PAGE), hasNoModels: !block.total && !query().contains };
}

async function load() {
  request?.abort();
  const own = (request = new AbortController());
  const [asked, started, before] = [query(), Date.now(), isCurrent() && block];
  showPager();
  try {
    const timeout = asked.sort === "name" ? [AbortSignal.timeout(10_000)] : [];
    const { names, total } = await get(["names"], asked, AbortSignal.any([own.signal, ...timeout]));
    if (own.signal.aborted) return;
    const time = Date.now();
    block = { asked: JSON.stringify(asked), names, total, time, restsUntil: time + REST * (time - started) };
    if (offset >= total) offset = Math.max(Math.ceil(total / PAGE) - 1, 0) * PAGE;
    if (!before || String(before.names) !== String(names)) onChange();
  } catch (error) {
    if (own.signal.aborted) return;
    // Any other failure is left to the next poll, or this would ask again without a pause.
    failure = error;
    if (error.code === "unauthorized" || error.code === "forbidden") onChange();
  }
  request = null;
  showPager();
}

function showPager() {
  const { contains, sort } = query();
  const total = isCurrent() ? block.total : null;
  const span = `${count(offset + 1)}–${count(Math.min(offset + PAGE, total))} of ${count(total)}`;
  const waiting = sort === "name" ? "Searching…" : "Sorting…";
  const all = !total && contains ? "No name has that." : counted(total, "model");
  update($("found"), total == null ? waiting : total > PAGE ? span : all);
  $("models").ariaBusy = total == null;
  $("previous").hidden = $("next").hidden = (block?.total ?? 0) <= PAGE;
  $("previous").disabled = offset === 0;
  $("next").disabled = total == null || offset + PAGE >= total;
  $("sorted").hidden = sort === "name" || !total;
  if (total) update($("sorted-at"), `Sorted at ${timeOfDay(block.time)}.`);
}

function turnTo(wanted) {
  offset = wanted;
  typing = clearTimeout(typing);
  if (!isCurrent()) load();
  showPager();
  $("models").scrollTop = 0;
  onChange();
}

export function offerSearch(changed) {
  onChange = changed;
  $("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => turnTo(0), TYPING_MILLISECONDS);
    showPager();
  };
  $("sort").onchange = () => turnTo(0);
  $("previous").onclick = () => turnTo(offset - PAGE);
  $("next").onclick = () => turnTo(offset + PAGE);
  $("sort-again").onclick = () => {
    block = null;
    turnTo(0);
  };
}

// When another key is given, what the last one met with no longer counts.
export function restartSearch() {
  request?.abort();
  request = failure = null;
}
