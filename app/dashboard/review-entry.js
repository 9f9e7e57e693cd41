// One item on the page, and bringing the server into line with the label that it was given here.

import * as server from "./review-server.js";
import { spelled } from "./review-server.js";

// Labels are spelled as text here. `given` is what the page shows, and `stored` what the server has.
export class Entry {
  given = null;
  isUncertain = false; // a reply was lost, so `stored` may be wrong
  isErased = false;
  lingers = false; // a label that it had before stays partly learned

  constructor(item) {
    this.item = item;
    this.stored = this.original;
  }

  static restored(saved) {
    return Object.assign(new Entry(saved.item), saved);
  }

  static keyOf(item) {
    return item.id == null ? `revision ${item.revision}` : `id ${item.id}`;
  }

  get key() {
    return Entry.keyOf(this.item);
  }

  get isExample() {
    return "label" in this.item;
  }

  get original() {
    return this.isExample ? spelled(this.item.label) : null;
  }

  // The name of the list that has it.
  get place() {
    return this.given != null ? "given" : this.isExample ? "doubted" : "waiting";
  }

  // Show what the server has.
  revert() {
    this.given = this.stored === this.original ? null : this.stored;
  }

  // `valueOf` gives a class as the API writes it.
  async store(valueOf) {
    const wanted = this.given ?? this.original;
    if (wanted === this.stored && !this.isUncertain) return;
    try {
      if (wanted == null) await this.#takeBack();
      else if (this.item.id == null) await this.#replace(valueOf(wanted));
      else await this.#label(valueOf(wanted));
    } catch (error) {
      this.isUncertain ||= !(error.status < 500);
      throw error;
    }
    this.stored = wanted;
    this.isUncertain = false;
  }

  async #label(label) {
    const amend = this.stored != null || this.isUncertain;
    const reply = await server.feedback({ id: this.item.id, label, amend });
    if (reply.status === "duplicate" && !amend) throw Object.assign(new Error(), { code: "label_conflict", status: 409 });
    this.lingers ||= this.stored != null && reply.status === "learned" && reply.rebuild == null;
  }

  async #takeBack() {
    const { method } = await server.takeBack(this.item.id);
    this.lingers ||= method == null;
  }

  // An example without an id cannot be amended, so a copy with one takes its place.
  async #replace(label) {
    const { text, features, weight, revision } = this.item;
    const id = `relabelled-${revision}`;
    await server.feedback({ id, text, features, label, weight: weight === 1 ? undefined : weight, amend: true });
    const { rebuild } = await server.erase(this.item);
    this.lingers ||= rebuild.method === "in_place";
    this.item = { ...this.item, id };
  }
}
