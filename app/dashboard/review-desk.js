// The page's three lists and its open item, for one incarnation of the model.
// A label shows at once. It is stored in its turn, and leaves the page again if that fails.

import { Entry } from "./review-entry.js";
import * as server from "./review-server.js";
import { parse, spelled } from "./review-server.js";

const PLACES = ["waiting", "given", "doubted"];

const MOST_GIVEN = 200;
const GIVEN = `driftline-review ${server.model}`;

const NO_LONGER_WAITING = {
  label_conflict: "Somebody else has labelled it meanwhile, and their label stays.",
  unknown_id: "It no longer waits, so your label is not stored. It has expired or was erased.",
};

export class Desk {
  lists = { waiting: [], given: [], doubted: [] };
  open = null;
  latest = null; // the entry whose label was last given, taken back or erased
  spec = null;
  waitingCount = 0;
  hasMoreWaiting = false;
  search = { isRunning: false, examined: null, found: 0, next: null, trouble: "" };
  unsent = 0;

  #classes = new Map();
  #pages = 1;
  #order = "oldest";
  #turn = Promise.resolve();
  #changes = 0;

  constructor(incarnation, { onChange, onRefusal }) {
    Object.assign(this, { incarnation, onChange, onRefusal });
    const saved = parse(sessionStorage.getItem(GIVEN));
    if (saved?.incarnation === incarnation) this.lists.given = saved.entries.map(Entry.restored);
  }

  // Those that can be given, in the order of the spec.
  get classes() {
    const retired = new Set(this.spec.retired_classes.map(spelled));
    return [...this.#classes.keys()].filter((name) => !retired.has(name));
  }

  // Without a kept example, the server could neither amend its label nor take it back.
  isFinal(entry) {
    return !this.spec.max_examples || entry.item.flattened != null;
  }

  canChange(entry) {
    return entry != null && !(entry.given != null && this.isFinal(entry));
  }

  // Returns a test of whether what the server says from now on has every label given here.
  freshness() {
    const changes = this.#changes;
    return () => changes === this.#changes && !this.unsent;
  }

  // Returns whether the listing was taken.
  async refresh() {
    const isFresh = this.freshness();
    const spec = await server.spec();
    const pages = [await server.waiting(this.#order)];
    while (pages.length < this.#pages && pages.at(-1).next) pages.push(await server.waiting(this.#order, pages.at(-1).next));
    if (!isFresh() || pages.some((page) => page.incarnation !== this.incarnation)) return false;
    this.spec = spec;
    this.#classes = new Map(spec.classes.map((value) => [spelled(value), value]));
    this.waitingCount = pages.at(-1).waiting;
    this.hasMoreWaiting = pages.at(-1).next != null;
    this.#fill("waiting", pages.flatMap((page) => page.items));
    const waits = new Set(pages.flatMap((page) => page.items.map(Entry.keyOf)));
    this.lists.given = this.lists.given.filter((entry) => !waits.has(entry.key)); // taken back elsewhere
    if (!this.open || !this.lists[this.open.place].includes(this.open)) this.open = this.lists.waiting[0] ?? null;
    this.onChange();
    return true;
  }

  // These two take effect with the next `refresh`.
  orderBy(order) {
    this.#order = order;
    this.#pages = 1;
    this.#changes += 1;
    if (this.open?.place === "waiting") this.open = null;
  }

  wantMore() {
    this.#pages = Math.max(this.#pages, Math.ceil((this.lists.waiting.length + 1) / server.PAGE_ITEMS));
  }

  async searchExamples({ older = false } = {}) {
    const search = this.search;
    if (search.isRunning) return;
    Object.assign(search, { isRunning: true, trouble: "" });
    this.onChange();
    try {
      const reply = await server.disagreements(older ? search.next : null);
      if (reply.incarnation !== this.incarnation) return;
      const settled = new Set(this.lists.given.map((entry) => entry.key));
      const items = [...(older ? this.lists.doubted.map((entry) => entry.item) : []), ...reply.items];
      items.sort((a, b) => a.label_probability - b.label_probability);
      this.#fill("doubted", items.filter((item) => !settled.has(Entry.keyOf(item))));
      search.examined = reply.examined + (older ? search.examined : 0);
      search.found = reply.found + (older ? search.found : 0);
      search.next = reply.next;
    } catch (error) {
      search.trouble = error.message;
    } finally {
      search.isRunning = false;
      this.onChange();
    }
  }

  show(entry) {
    this.open = entry ?? this.open;
    this.onChange();
  }

  neighbour(step) {
    const list = this.lists[this.open?.place ?? "waiting"];
    return list[list.indexOf(this.open) + step];
  }

  // The first entry of the next list that has any.
  across(step) {
    const at = PLACES.indexOf(this.open?.place ?? "waiting");
    const further = step > 0 ? PLACES.slice(at + 1) : PLACES.slice(0, at).reverse();
    return further.map((place) => this.lists[place][0]).find(Boolean);
  }

  give(label) {
    const entry = this.open;
    if (!this.canChange(entry)) return;
    const resumed = this.lists[entry.isExample ? "doubted" : "waiting"][0];
    this.open = (entry.place === "given" ? resumed : this.#successor()) ?? null;
    this.#move(entry, () => (entry.given = label));
    this.#store(entry);
  }

  takeBack(entry) {
    if (entry?.given == null || !this.canChange(entry)) return;
    this.open = entry;
    this.#move(entry, () => (entry.given = null));
    this.#store(entry);
  }

  erase(entry) {
    this.#drop(entry);
    this.latest = Object.assign(entry, { isErased: true });
    this.#inTurn(async () => {
      try {
        await this.#checkIncarnation();
        await server.erase(entry.item);
      } catch (error) {
        this.#move(entry, () => (entry.isErased = false));
        this.latest = null;
        this.onRefusal(entry, `It may not be erased. ${error.message}`);
      }
    });
  }

  // The open entry stays even if the server no longer lists it, so that a key never meets another.
  // So does one whose reply was lost, which may have a label that nobody has seen.
  #fill(place, items) {
    const known = new Map(this.lists[place].map((entry) => [entry.key, entry]));
    const entries = items.map((item) => {
      const entry = known.get(Entry.keyOf(item));
      return entry ? Object.assign(entry, { item, stored: new Entry(item).stored }) : new Entry(item);
    });
    const staying = this.lists[place].filter((entry) => (entry === this.open || entry.isUncertain) && !entries.includes(entry));
    this.lists[place] = [...staying, ...entries];
  }

  #successor() {
    return this.neighbour(1) ?? this.lists[this.open.place].find((entry) => entry !== this.open);
  }

  #move(entry, change) {
    this.#remove(entry);
    change();
    this.lists[entry.place] = [entry, ...this.lists[entry.place].filter((other) => other.key !== entry.key)];
    this.lists.given.splice(MOST_GIVEN);
    if (entry.place === "waiting") this.waitingCount += 1;
    this.latest = entry;
  }

  #remove(entry) {
    if (entry.place === "waiting") this.waitingCount = Math.max(this.waitingCount - 1, 0);
    this.lists[entry.place] = this.lists[entry.place].filter((other) => other !== entry);
  }

  #drop(entry) {
    if (this.open === entry) this.open = this.#successor() ?? null;
    if (this.latest === entry) this.latest = null;
    this.#remove(entry);
  }

  #store(entry) {
    this.#inTurn(async () => {
      const isFirst = entry.stored == null;
      try {
        await this.#checkIncarnation();
        await entry.store((name) => this.#classes.get(name) ?? name);
      } catch (error) {
        const cause = isFirst && !entry.isUncertain && NO_LONGER_WAITING[error.code];
        if (cause) this.#drop(entry);
        else this.#move(entry, () => entry.revert());
        this.latest = null;
        this.open ??= this.lists.waiting[0] ?? null;
        const outcome = entry.isUncertain ? "Your change may not be stored" : "Your change is not stored";
        this.onRefusal(entry, cause || `${outcome}. ${error.message}`);
      }
    });
  }

  // An id or a revision means another item in a model that was made anew.
  async #checkIncarnation() {
    if ((await server.pulse()).incarnation !== this.incarnation) throw new Error("The model was deleted and made anew.");
  }

  #inTurn(work) {
    this.unsent += 1;
    this.onChange();
    this.#turn = this.#turn.then(work).finally(() => {
      this.unsent -= 1;
      this.#changes += 1;
      this.#keepGiven();
      this.onChange();
    });
  }

  // So that a label can still be changed after the page is loaded again.
  #keepGiven() {
    if (this.unsent) return;
    try {
      sessionStorage.setItem(GIVEN, JSON.stringify({ incarnation: this.incarnation, entries: this.lists.given }));
    } catch {
      sessionStorage.removeItem(GIVEN); // they are too large for the browser
    }
  }
}
