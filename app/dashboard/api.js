// The server's routes, relative to this page.

const KEY = "driftline-key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

async function call(url, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  let response, reply;
  try {
    response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(30_000) });
    reply = await response.json();
  } catch {
    throw new Error("The server does not answer.");
  }
  if (!response.ok) throw Object.assign(new Error(reply.detail), { code: reply.code });
  return reply;
}

export function get(parts, query = {}) {
  return call(`${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`);
}

export const post = (route, body) => call(route, { method: "POST", body: JSON.stringify(body) });
