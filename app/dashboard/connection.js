// Telling that the server is lost, or has left a poll unanswered for too long.

import { $, timeOfDay, update } from "./dom.js";

// With the second between two polls, a hanging server shows within four.
const OVERDUE_MILLISECONDS = 2500;

let alarm = null;
let answeredAt = null;

// The wait runs from the first poll that is unanswered, even if later ones replace it.
export function expectAnswer() {
  alarm ??= setTimeout(() => showTrouble("The server does not answer."), OVERDUE_MILLISECONDS);
}

export function stopExpecting() {
  clearTimeout(alarm);
  alarm = null;
}

export function showAnswered() {
  answeredAt = Date.now();
  showTrouble("");
}

export function showTrouble(message) {
  stopExpecting();
  const isStale = Boolean(message && answeredAt && !$("board").hidden);
  update($("trouble"), isStale ? `${message.replace(/\.?$/, ".")} What you see is from ${timeOfDay(answeredAt)}.` : message);
  $("board").classList.toggle("stale", isStale);
}
