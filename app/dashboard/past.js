// A model's history and events, fetched from where the last call ended.

import { get } from "./api.js";

// Now and then all is fetched again: the server thins old points, and a model can be made anew.
const CALLS_FROM_ONE_START = 30;

export class Past {
  points = [];
  events = [];
  #cursors = { points: 0, events: 0 };
  #calls = 0;

  constructor(name) {
    this.name = name;
  }

  async update() {
    if (this.#calls++ % CALLS_FROM_ONE_START === 0) this.#cursors = { points: 0, events: 0 };
    await Promise.all([
      this.#extend("points", ["stats", this.name, "history"]),
      this.#extend("events", ["models", this.name, "events"]),
    ]);
    return this;
  }

  // With the model as it is now: a point comes only with every tenth label, and none with a rollback.
  upTo({ revision, window, nonzero_weights }) {
    const last = this.points.at(-1);
    if (!last || last.revision > revision) return this;
    const baselines = window.accuracy == null ? { majority: null, last_label: null } : last.baselines;
    const now = { revision, nonzero_weights, accuracy: window.accuracy, baselines };
    // The stats judge the labels afresh, so they overrule a point of the same revision.
    if (last.revision < revision) return { ...this, points: [...this.points, now] };
    return { ...this, points: [...this.points.slice(0, -1), { ...last, ...now }] };
  }

  async #extend(kind, route) {
    const after = this.#cursors[kind];
    const page = await get(route, { after });
    this[kind] = after ? [...this[kind], ...page[kind]] : page[kind];
    this.#cursors[kind] = page.cursor < after ? 0 : page.cursor;
  }
}
