// The server's routes, relative to this script, so that they work under a proxy's prefix.

const ROOT = new URL("..", import.meta.url);
const KEY = "driftline-key";
const PATIENCE_MILLISECONDS = 30_000;

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.clear(), // with all that was kept under it
};

// An error has a `code` only if the server refused. A caller's own `signal` replaces the timeout.
async function call(route, { signal = AbortSignal.timeout(PATIENCE_MILLISECONDS), ...options }) {
  const headers = { "Content-Type": "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  let response, reply;
  try {
    response = await fetch(new URL(route, ROOT), { ...options, headers, signal });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    throw new Error("The server does not answer.");
  }
  if (response.ok) return reply;
  const message = reply?.detail ?? `The server answers with the status ${response.status}.`;
  throw Object.assign(new Error(message), { code: reply?.code });
}

const address = (parts, query) => `${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`;

export const get = (parts, query = {}, signal = undefined) => call(address(parts, query), { signal });

export const post = (route, body) => call(route, { method: "POST", body: JSON.stringify(body) });

export const remove = (parts, query = {}) => call(address(parts, query), { method: "DELETE" });
