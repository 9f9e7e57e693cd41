// The review page: polling the server, and what each key and button does.

import { key } from "./api.js";
import { $, theirs } from "./dom.js";
import { labelsOnKeys, usualLabel } from "./review-choices.js";
import { Desk } from "./review-desk.js";
import { summary } from "./review-instance.js";
import { showItem } from "./review-item.js";
import { showLists } from "./review-lists.js";
import { model, pulse } from "./review-server.js";

// With the pulse's own time limit, a lost server shows within four seconds.
const PULSE_MILLISECONDS = 1000;
const LISTING_MILLISECONDS = 5000;
const FEW_LEFT = 10;

let desk = null;
let isLost = false;
let listedAt = -Infinity;
let isListing = false;
let listingTrouble = "";
let wake = () => {};

function showScreen(id) {
  const wasHidden = $(id).hidden;
  for (const screen of ["key-form", "missing", "desk"]) $(screen).hidden = screen !== id;
  $("forget-key").hidden = !key.get();
  if (wasHidden && id === "key-form") $("key").focus();
}

function draw() {
  if (!desk?.spec) return;
  showScreen("desk");
  showItem(desk, give);
  showLists(desk, open);
  $("answers").disabled = isLost;
  $("undo").disabled = isLost;
  for (const control of [...$("choices").children, $("find"), $("take-back")]) control.disabled = !desk.canChange(desk.open);
}

function showOutage(message) {
  isLost = Boolean(message);
  if ($("outage").textContent !== message) $("outage").textContent = message;
  draw();
}

function showRefusal(entry, message) {
  $("refusal-text").replaceChildren("“", theirs(summary(entry.item).slice(0, 60)), `”: ${message}`);
  $("refusal").hidden = false;
}

function showTrouble(error) {
  const needsKey = error.code === "unauthorized" || (error.code === "forbidden" && key.get());
  const isGone = error.code === "unknown_model" || error.code === "invalid_input";
  if (!needsKey && !isGone) return showOutage(`${error.message} No label can be given until that has passed.`);
  desk = null;
  $("confirm").close();
  $("missing-why").textContent = error.message;
  showScreen(needsKey ? "key-form" : "missing");
  showOutage(needsKey && key.get() ? error.message : "");
}

// Beside the pulse, which a slow listing must not hold up.
async function list() {
  const own = desk;
  if (isListing) return;
  isListing = true;
  try {
    if ((await own.refresh()) && own === desk) listedAt = performance.now();
    listingTrouble = "";
  } catch (error) {
    listingTrouble = error.status ? error.message : ""; // the pulse tells of a lost server
  } finally {
    isListing = false;
  }
}

function listSoon() {
  listedAt = -Infinity;
  wake();
}

async function beat() {
  const isFresh = desk?.freshness();
  const { incarnation, waiting } = await pulse();
  if (incarnation !== desk?.incarnation) {
    $("confirm").close();
    $("desk").hidden = true;
    desk = new Desk(incarnation, { onChange: draw, onRefusal: showRefusal });
    desk.orderBy($("order").value);
    desk.searchExamples();
    listedAt = -Infinity;
  } else if (isFresh()) desk.waitingCount = waiting;
  const left = desk.lists.waiting.length;
  const isOutOfStep = waiting < left || (left < FEW_LEFT && waiting > left);
  if (isOutOfStep || isLost || performance.now() - listedAt > LISTING_MILLISECONDS) list();
  showOutage(listingTrouble);
}

async function poll() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (!document.hidden) await beat().catch(showTrouble);
    // The server logs each refusal, so none is sought while a key is awaited.
    const timer = $("key-form").hidden && setTimeout(wake, PULSE_MILLISECONDS);
    await woken;
    clearTimeout(timer);
  }
}

// The open item takes the focus, so that Enter never repeats the button that was last clicked.
function focusItem() {
  $("item").focus({ preventScroll: true });
  if ($("item").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

function open(entry) {
  desk.show(entry);
  focusItem();
}

function give(label) {
  if (isLost || label == null) return;
  desk.give(label);
  focusItem();
}

function takeBack(entry) {
  if (isLost) return;
  desk.takeBack(entry);
  focusItem();
}

function showMore() {
  desk.wantMore();
  listSoon();
}

function move(step) {
  if (step > 0 && desk.open?.place === "waiting" && !desk.neighbour(FEW_LEFT) && desk.hasMoreWaiting) showMore();
  open(desk.neighbour(step));
}

function askToErase() {
  const [own, entry] = [desk, desk.open];
  if (isLost || entry?.place !== "doubted") return;
  $("confirm-what").replaceChildren(theirs(summary(entry.item)));
  $("confirm").returnValue = "";
  $("confirm").onclose = () => {
    if ($("confirm").returnValue) own.erase(entry);
    focusItem();
  };
  $("confirm").showModal();
}

const MOVES = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  j: () => move(1),
  k: () => move(-1),
  ArrowRight: () => open(desk.across(1)),
  ArrowLeft: () => open(desk.across(-1)),
};

const CHANGES = {
  Enter: () => desk.open && give(usualLabel(desk.open)),
  u: () => takeBack(desk.open?.place === "given" ? desk.open : desk.lists.given[0]),
  e: askToErase,
  "/": () => $("find").focus(),
};

function actionOf(event) {
  const name = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (name === "Enter" && event.target.closest("button, a")) return null;
  if (name in MOVES) return event.target === $("instance") && name.startsWith("Arrow") ? null : MOVES[name];
  // By its place too, since some keyboards have their digits above other signs.
  const digit = /^[1-9]$/.test(name) ? name : /^Digit([1-9])$/.exec(event.code)?.[1];
  const change = CHANGES[name] ?? (digit && desk.open && (() => give(labelsOnKeys(desk.open, desk.classes)[digit - 1])));
  return event.repeat ? null : change; // a key that is held would label items unseen
}

document.onkeydown = (event) => {
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog");
  const action = !isTaken && !$("desk").hidden && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
};

$("skip").onclick = () => move(1);
$("take-back").onclick = () => takeBack(desk.open);
$("undo").onclick = () => takeBack(desk.latest);
$("erase").onclick = askToErase;
$("more-waiting").onclick = showMore;
$("search-again").onclick = () => desk.searchExamples();
$("search-older").onclick = () => desk.searchExamples({ older: true });
$("dismiss").onclick = () => ($("refusal").hidden = true);
$("order").onchange = () => {
  desk.orderBy($("order").value);
  $("order").blur();
  listSoon();
};
$("key-form").onsubmit = (event) => {
  event.preventDefault();
  key.set($("key").value.trim());
  $("key").value = "";
  $("key-form").hidden = true;
  wake();
};
$("forget-key").onclick = () => {
  sessionStorage.clear(); // with the items that were labelled here
  location.reload();
};
document.onvisibilitychange = () => wake();
onbeforeunload = (event) => {
  if (desk?.unsent) event.preventDefault();
};

if (model) {
  document.title = `Review ${model} · Driftline`;
  $("reviewed").textContent = model;
  $("back").href = `.#${new URLSearchParams({ model })}`;
  poll();
} else showScreen("missing");
