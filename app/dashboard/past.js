// Models' histories and events.

import { get } from "./api.js";

// The state was replaced, so the points before one of these say nothing about the model after it.
export const isReplacement = ({ kind }) => kind === "rollback" || kind === "import";

let known = new Map();

// Each is fetched whole whenever its model has changed, as the server thins, withdraws and rescores old points.
export async function pastsOf(models, signal) {
  const pasts = await Promise.all(models.map((stats, index) => pastOf(stats, signal).catch(index ? unlessGone : null)));
  const found = pasts.filter(Boolean);
  known = new Map(found.map((past) => [past.version, past]));
  return found.map((past) => {
    const stats = models.find(({ model }) => model === past.name);
    return { ...past, incarnation: stats.incarnation, points: upTo(stats, past) };
  });
}

const unlessGone = (error) => (error.code === "unknown_model" ? null : Promise.reject(error));

async function pastOf({ model, incarnation, revision }, signal) {
  const version = `${model} ${incarnation} ${revision}`;
  if (known.has(version)) return known.get(version);
  const [{ points }, { events }] = await Promise.all([
    get(["stats", model, "history"], {}, signal),
    get(["models", model, "events"], {}, signal),
  ]);
  const asOfStats = (items) =>
    items.filter((item) => item.revision <= revision).map((item) => ({ ...item, time: Date.parse(item.time) }));
  return { name: model, version, points: asOfStats(points), events: asOfStats(events) };
}

// The points, with a gap at each replacement, and last the model as it is now: a point comes only with every tenth label.
function upTo({ revision, window, nonzero_weights }, { points, events }) {
  if (!points.length) return [];
  const gaps = events.filter(isReplacement).map(({ revision, time }) => {
    return { revision: revision - 0.5, time: time - 500, accuracy: null, baselines: {}, nonzero_weights: null };
  });
  const last = points.at(-1);
  const time = Math.max(last.time, events.at(-1)?.time ?? 0);
  const isRecorded = last.revision === revision;
  // The stats judge the labels afresh, so they overrule a point of the same revision.
  const now = { ...(isRecorded && last), revision, time, nonzero_weights, accuracy: window.accuracy, baselines: window.baselines };
  now.isUndated = !isRecorded && events.at(-1)?.revision !== revision;
  const earlier = [...(isRecorded ? points.slice(0, -1) : points), ...gaps];
  return [...earlier.sort((a, b) => a.revision - b.revision), now];
}
