// Polling for what is shown. A change of the view cancels the poll, so a late reply lands nowhere.

import { addressOf, view } from "./address.js";
import { get, key } from "./api.js";
import { showCharts } from "./charts.js";
import { showClasses } from "./classes.js";
import { expectAnswer, showAnswered, showTrouble, stopExpecting } from "./connection.js";
import { showDetails } from "./details.js";
import { $, update } from "./dom.js";
import { offerFeatures } from "./features.js";
import { showList } from "./list.js";
import { pastsOf } from "./past.js";
import { currentPage, offerSearch, restartSearch } from "./search.js";
import { offerTrial } from "./trial.js";

const POLL_MILLISECONDS = 1000;
// Then a poll is sent anew, as its connection may be dead though the server is back.
const PATIENCE_MILLISECONDS = 10_000;

const OF_THE_WHOLE_SERVER = ["unauthorized", "forbidden", "store_unavailable", "overloaded"];

let running = new AbortController();
let nextPoll;

function showScreen(id) {
  const wasHidden = $(id).hidden;
  for (const screen of ["key-form", "empty", "board"]) $(screen).hidden = screen !== id;
  $("forget-key").hidden = !key.get();
  if (id === "key-form" && wasHidden) $("key").focus();
}

function showFirstSteps() {
  const server = new URL(".", location).href;
  const header = key.get() ? ' -H "Authorization: Bearer $DRIFTLINE_API_KEY"' : "";
  $("first-key").hidden = !header;
  update(
    $("first-steps"),
    `curl -X PUT ${server}models/spam${header} --json '{"classes": ["ham", "spam"], "positive_class": "spam"}'\n` +
      `curl ${server}feedback${header} --json '{"model": "spam", "text": "Cheap watches", "label": "spam"}'`,
  );
  document.title = "Driftline";
  showScreen("empty");
}

// In the order of the names, and without the models that are gone.
async function statsOf(names, signal) {
  if (!names.length) return [];
  const { models } = await get(["stats"], { names: names.join(",") }, signal);
  return names.flatMap((name) => models.filter((stats) => stats.model === name));
}

// The chosen model, or as `refusal` the reason why this one alone cannot be shown.
async function fetchModel({ chosen, overlaid }, signal) {
  try {
    const [spec, stats, others] = await Promise.all([
      get(["models", chosen], {}, signal),
      get(["stats", chosen], {}, signal),
      statsOf(overlaid, signal),
    ]);
    return { spec, stats, pasts: await pastsOf([stats, ...others], signal) };
  } catch (error) {
    if (error.code === "unknown_model") return { refusal: `There is no model named “${chosen}”.` };
    if (!error.code || OF_THE_WHOLE_SERVER.includes(error.code)) throw error;
    return { refusal: error.message };
  }
}

function showModel({ spec, stats, pasts, refusal }) {
  update($("no-model"), refusal ?? "");
  $("no-model").hidden = !refusal;
  $("model").hidden = !spec;
  $("model").inert = false;
  document.title = spec ? `${spec.name} · Driftline` : "Driftline";
  if (!spec) return;
  showDetails(spec, stats, pasts[0].events);
  showClasses(spec, stats.window);
  showCharts(pasts);
  offerTrial({ spec, stats, events: pasts[0].events }, poll);
  offerFeatures(spec, stats);
}

async function refresh(signal) {
  const page = currentPage();
  if (!view().chosen && page?.names.length) history.replaceState(null, "", addressOf(page.names[0]));
  const [listed, model] = await Promise.all([
    statsOf(page?.names ?? [], signal),
    // With nothing else to ask for, the server must still be seen to answer.
    view().chosen ? fetchModel(view(), signal) : get(["models"], { limit: 1 }, signal).then(() => ({})),
  ]);
  signal.throwIfAborted();
  if (page?.hasNoModels && !model.spec) return showFirstSteps();
  if (page || model.spec) showScreen("board");
  if (page) showList(listed);
  showModel(model);
}

async function poll() {
  running.abort();
  clearTimeout(nextPoll);
  if (document.hidden) return stopExpecting();
  const { signal } = (running = new AbortController());
  expectAnswer();
  try {
    await refresh(AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MILLISECONDS)]));
    showAnswered();
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "unauthorized" || (error.code === "forbidden" && key.get())) {
      showScreen("key-form");
      // The server logs each refusal, so none is sought while a key is awaited.
      return showTrouble(key.get() ? error.message : "");
    }
    showTrouble(error.message);
  }
  nextPoll = setTimeout(poll, POLL_MILLISECONDS);
}

$("key-form").onsubmit = (event) => {
  event.preventDefault();
  key.set($("key").value.trim());
  $("key").value = "";
  restartSearch();
  poll();
};
$("forget-key").onclick = () => {
  key.forget();
  location.reload();
};
onhashchange = () => {
  $("model").inert = view().chosen !== $("name").textContent; // until the chosen one has come
  poll();
};
document.onvisibilitychange = poll;
offerSearch(poll);
poll();
