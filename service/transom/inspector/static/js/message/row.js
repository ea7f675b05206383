// One message: who said it, what it says, what it costs and what became of it.

import { el, fill } from "../dom.js";
import { number } from "../words.js";
import { content } from "./content.js";

const LABELS = {
  pinned: ["◆ Pinned", "In every window."],
  kept: ["● Kept", "It fits within the limits."],
  opener: ["◈ Opener", "Kept as the opener of a turn that is in the window."],
  dropped: ["○ Dropped", "Still stored, but not in this window."],
  summarised: ["in the summary", "The window carries a summary that covers it."],
  later: ["· Later", "Written after the moment that this window shows."],
  shortened: ["▲ Shortened", "Its middle is cut out in the window."],
  cleared: ["▲ Cleared", "The window has a placeholder for this result."],
  repaired: ["▲ Repaired", "Changed in the window, so that the provider accepts it."],
  moved: ["▲ Moved", "The window puts this result next to its call."],
  thinking_removed: ["▲ No thinking", "Its thinking is left out of the window."],
  part_left_out: ["▲ Part left out", "The output format or the model does not take all of it."],
  stand_in: ["▲ Stand-in", "Made up for a result or a turn that is missing."],
  summary: ["■ Summary", "Stands for messages that were dropped."],
  context: ["■ Context", "A context section of this session."],
  recall: ["■ Recalled", "Dropped messages that match the newest turn."],
  system: ["■ System", "This format takes system content in a field of its own."],
};
const SHRINKING = ["shortened", "cleared", "thinking_removed", "part_left_out"];

export class Row {
  #fates = el("div.fates");
  #tokens = el("div.tokens");
  #why = el("p.why");
  #actions = el("div.actions");

  constructor(item) {
    this.item = item;
    const role = el("div.role", {}, item.role);
    const body = el("div.body", {}, content(item.parts), this.#why);
    // The buttons hide when the row loses focus, so a dialog could not give it back to them.
    this.#actions.addEventListener("click", () => this.node.focus({ preventScroll: true }), true);
    const attributes = { tabindex: -1, "data-id": item.id, "data-role": item.role };
    this.node = el("li.message", attributes, role, body, this.#fates, this.#tokens, this.#actions);
  }

  pair({ joined, names }) {
    this.node.classList.toggle("joined", joined);
    for (const label of this.node.querySelectorAll("[data-answers]")) {
      if (names.has(label.dataset.answers)) fill(label, names.get(label.dataset.answers));
    }
  }

  /** `verdict` is from `Fit`. */
  judge({ side = "", fates = [], notes = [], tokens, cut = "" }, late) {
    const stored = this.item.record?.tokens;
    const shrank = tokens < stored && fates.some((fate) => SHRINKING.includes(fate));
    Object.assign(this.node.dataset, { side, cut });
    fill(this.#fates, fates.map(badge));
    fill(
      this.#tokens,
      shrank && el("s", { title: "Stored tokens" }, number(stored)),
      count(tokens ?? stored, stored),
    );
    fill(
      this.#why,
      [...notes, ...(late ? ["Stored later, and shown here beside its call."] : [])].join(" "),
    );
  }

  /** Buttons are made when they are first needed, as most rows never get any. */
  offer(makeButtons) {
    if (!this.#actions.children.length) fill(this.#actions, makeButtons(this.item));
  }
}

export const meaningOf = (fate) => LABELS[fate]?.[1];

function count(tokens, stored = tokens) {
  if (tokens === undefined) return null;
  const title = tokens === stored ? "Tokens" : `Tokens in this window; ${number(stored)} as stored`;
  return el("span", { title }, number(tokens));
}

function badge(fate) {
  const [label = fate, title] = LABELS[fate] ?? [];
  return el("span.fate", { "data-fate": fate, title }, label);
}
