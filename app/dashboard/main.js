// What is shown, and polling for it. The address holds the chosen model and those overlaid on it.

import { get, key } from "./api.js";
import { showCharts } from "./charts.js";
import { showDetails } from "./details.js";
import { $ } from "./dom.js";
import { showFeatures } from "./features.js";
import { showList } from "./list.js";
import { Past } from "./past.js";
import { offerTrial } from "./trial.js";

const POLL_MILLISECONDS = 1500;

let pasts = new Map();
let wake = () => {};

function view() {
  const address = new URLSearchParams(location.hash.slice(1));
  return { chosen: address.get("model"), overlaid: address.getAll("with") };
}

function addressOf(chosen, overlaid = view().overlaid) {
  const others = overlaid.filter((name) => name !== chosen).map((name) => ["with", name]);
  return `#${new URLSearchParams([["model", chosen], ...others])}`;
}

function onOverlay(name, isWanted) {
  const { chosen, overlaid } = view();
  const others = overlaid.filter((other) => other !== name);
  location.hash = addressOf(chosen, isWanted ? [...others, name] : others);
}

function showScreen(id) {
  const wasHidden = $(id).hidden;
  for (const screen of ["key-form", "empty", "board"]) $(screen).hidden = screen !== id;
  $("forget-key").hidden = !key.get();
  if (id === "key-form" && wasHidden) $("key").focus();
}

// The list starts after a name, so this is one that comes just before the typed one.
function justBefore(typed) {
  const names = "+-.0123456789@ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
  const earlier = names[names.indexOf(typed.at(-1)) - 1];
  return typed.slice(0, -1) + (earlier ? `${earlier}zzzz` : "");
}

async function refresh() {
  const from = $("from").value.trim();
  const page = await get(["stats"], { after: justBefore(from) });
  if (!page.models.length && !from) return showScreen("empty");
  if (!view().chosen && page.models.length) history.replaceState(null, "", addressOf(page.models[0].model));
  showScreen("board");
  showList(page.models, { ...view(), addressOf, onOverlay });
  $("more").hidden = !page.next;
  $("none").hidden = page.models.length > 0;
  if (view().chosen) await showModel(view());
}

async function showModel({ chosen, overlaid }) {
  const names = [...new Set([chosen, ...overlaid])];
  pasts = new Map(names.map((name) => [name, pasts.get(name) ?? new Past(name)]));
  const unlessGone = (error) => (error.code === "unknown_model" ? null : Promise.reject(error));
  const [spec, stats, own, ...others] = await Promise.all([
    get(["models", chosen]),
    get(["stats", chosen]),
    ...[...pasts.values()].map((past, index) => past.update().catch(index ? unlessGone : null)),
  ]);
  $("model").hidden = false;
  document.title = `${chosen} · Driftline`;
  showDetails(spec, stats, own.events);
  showCharts([own.upTo(stats), ...others.filter(Boolean)]);
  offerTrial(spec, () => wake());
  await showFeatures(spec, stats);
}

function showTrouble(error) {
  const needsKey = error.code === "unauthorized" || (error.code === "forbidden" && key.get());
  if (needsKey) showScreen("key-form");
  if (error.code === "unknown_model") $("model").hidden = true;
  $("trouble").textContent = needsKey && !key.get() ? "" : error.message;
}

async function poll() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (!document.hidden) await refresh().then(() => $("trouble").replaceChildren(), showTrouble);
    // The server logs each refusal, so none is sought while a key is awaited.
    if ($("key-form").hidden) setTimeout(wake, POLL_MILLISECONDS);
    await woken;
  }
}

$("key-form").onsubmit = (event) => {
  event.preventDefault();
  key.set($("key").value.trim());
  $("key").value = "";
  wake();
};
$("forget-key").onclick = () => {
  key.forget();
  location.reload();
};
onhashchange = document.onvisibilitychange = $("from").oninput = $("class").onchange = () => wake();

const server = new URL(".", location).href;
$("first-steps").textContent =
  `curl -X PUT ${server}models/spam --json '{"classes": ["ham", "spam"], "positive_class": "spam"}'\n` +
  `curl ${server}feedback --json '{"model": "spam", "text": "Cheap watches", "label": "spam"}'`;
poll();
