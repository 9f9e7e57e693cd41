// The routes that the review page calls, all for the model in its address.

import { key } from "./api.js";

export const model = new URLSearchParams(location.search).get("model");

export const PAGE_ITEMS = 50;

const PATIENT_MILLISECONDS = 20_000;
const PULSE_MILLISECONDS = 3000;

// A number such as a card's, which JavaScript would round, stays as it was written.
function exact(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context ? JSON.rawJSON(context.source) : value;
}

export const parse = (text) => JSON.parse(text, exact);

// A class or another plain value, as text.
export const spelled = (value) => String(value?.rawJSON ?? value);

// An error has a `code` only if the server has answered.
async function call(method, url, body, milliseconds = PATIENT_MILLISECONDS) {
  const headers = { "Content-Type": "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  const signal = AbortSignal.timeout(milliseconds);
  let response, reply;
  try {
    response = await fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
    reply = parse(await response.text());
  } catch {
    throw new Error("The server does not answer.");
  }
  if (response.ok) return reply;
  const detail = reply?.detail ?? `The server answered with the status ${response.status}.`;
  throw Object.assign(new Error(detail), { code: reply?.code, status: response.status });
}

function own(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `models/${encodeURIComponent(model)}${route}?${new URLSearchParams(given)}`;
}

export const spec = () => call("GET", own(""));
export const pulse = () => call("GET", own("/review", { limit: 0 }), undefined, PULSE_MILLISECONDS);
export const waiting = (order, after) => call("GET", own("/review", { order, after, limit: PAGE_ITEMS }));
export const disagreements = (before) => call("GET", own("/disagreements", { before }));
export const feedback = (fields) => call("POST", "feedback", { model, ...fields });
export const takeBack = (id) => call("DELETE", own("/labels", { id }));

export function erase({ id, revision }) {
  return call("DELETE", own("/examples", id == null ? { from_revision: revision, to_revision: revision } : { id }));
}
