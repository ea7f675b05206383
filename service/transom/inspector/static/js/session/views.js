// The two lists of messages: the history with each one's fate, and the window as it is sent.

import { read } from "../api.js";
import { button, el } from "../dom.js";
import { superseding } from "../timing.js";
import { linesOf } from "./lines.js";
import { placeOf } from "./place.js";
import { lastSentSlice, sentSlice } from "./slice.js";
import { Timeline } from "./timeline.js";

export class Views {
  #nextJump = superseding();

  constructor(inspection, { notice, buttons, footer, inView }) {
    Object.assign(this, { inspection, notice, inView });
    this.history = new Timeline("History", "This session has no messages yet.", {
      notice,
      buttons,
      followsEnd: true,
      verdict: (item) => ({ ...inspection.fit?.verdict(item.record), footer: footer(item) }),
      goToEnd: (end) => this.goTo(end === "earlier" ? inspection.first : null, { focus: true }),
      scrolled: () => this.#report(),
    });
    this.sent = new Timeline("Window as sent", "Nothing would be sent.", {
      notice,
      buttons: ({ id }) =>
        id && button("Show in history", () => this.goTo(id, { focus: true }), { "data-key": "h" }),
      verdict: (item) => item.verdict,
      goToEnd: (end) => this.#showSent(end, { focus: true }),
    });
    this.tabs = new Map([
      [this.history, button("History", () => this.#select(this.history), { "data-key": "h" })],
      [this.sent, button("As sent", () => this.#select(this.sent), { "data-key": "w" })],
    ]);
    this.switcher = el("div.tabs", { role: "group", "aria-label": "View" }, [
      ...this.tabs.values(),
    ]);
    this.#select(this.history);
    inspection.lookingAt = () => this.#lookingAt();
    inspection.on("fitted", () => this.#draw());
    document.addEventListener("keydown", (event) => this.active.handleKey(event), {
      signal: inspection.visit,
    });
  }

  /** Shows a stored message, given its id or its index. Null is the newest. `words` are marked. */
  goTo = (ref, { focus = false, words } = {}) =>
    this.notice.attempt(async () => {
      const { inspection } = this;
      const id = typeof ref === "number" ? await this.#idAt(ref) : ref;
      const loaded = id
        ? inspection.slice.items.some((item) => item.id === id)
        : !inspection.slice.more.later;
      if (!loaded) await inspection.move(id);
      this.#select(this.history);
      this.history.show(inspection.slice);
      this.history.reveal(id, { focus });
      if (words) this.history.showWords(id, words);
      this.#report();
    });

  /** An index costs its distance from the end that it counts from. */
  async #idAt(index) {
    const { path, session } = this.inspection;
    const ref = index < session.message_count / 2 ? index : index - session.message_count;
    return (await read(`${path}/messages/${ref}`, {}, this.#nextJump())).json.value.id;
  }

  #select(timeline) {
    if (timeline === this.active) return;
    const hadFocus = this.active?.node.contains(document.activeElement);
    this.active = timeline;
    for (const [each, tab] of this.tabs) {
      each.node.inert = each !== timeline;
      tab.ariaPressed = each === timeline;
    }
    if (timeline === this.sent) this.#showSent("earlier", { focus: hadFocus });
    else if (hadFocus)
      timeline.node.querySelector('[tabindex="0"]')?.focus({ preventScroll: true });
  }

  async #draw() {
    this.history.show(this.inspection.slice);
    this.#report();
    if (this.active === this.sent) this.sent.show(await this.#sameLines());
  }

  get #lines() {
    const { fit } = this.inspection;
    return fit ? linesOf(fit.json) : [];
  }

  /** The new window's lines, around those that the reader has before them. */
  #sameLines() {
    const [lines, { held, items }] = [this.#lines, this.sent];
    const places = new Map(lines.map(({ key }, place) => [key, place]));
    const kept = held.find(({ key }) => places.has(key));
    const from = kept ? places.get(kept.key) - items.indexOf(kept) : 0;
    return sentSlice(lines, { from: Math.max(0, from), count: items.length });
  }

  async #showSent(end, { focus }) {
    this.sent.show(await (end === "later" ? lastSentSlice : sentSlice)(this.#lines));
    this.sent.reveal(undefined, { end, focus });
  }

  #lookingAt() {
    const ids = this.history.held.map(({ id }) => id).sort((a, b) => placeOf(a) - placeOf(b));
    if (ids.length && !this.history.isFollowing) return { from: ids[0], through: ids.at(-1) };
  }

  #report() {
    const ids = this.history.visible.map((row) => row.item.id);
    this.inView(ids[0], ids.at(-1), this.history.atEnd);
  }
}
