// One message: who said it, what it says, what it costs and what became of it.

import { el, fill, redraw } from "../dom.js";
import { number } from "../words.js";
import { content } from "./content.js";

const LABELS = {
  pinned: ["◆ Pinned", "In every window."],
  kept: ["● Kept", "It fits within the limits."],
  opener: ["◈ Opener", "Kept as the opener of a turn that is in the window."],
  dropped: ["○ Dropped", "Still stored, but not in this window."],
  summarised: ["in the summary", "The window carries a summary that covers it."],
  recalled: ["but recalled", "The window quotes it among the recalled messages."],
  later: ["· Later", "Written after the moment that this window shows."],
  shortened: ["▲ Shortened", "Its middle is cut out in the window."],
  cleared: ["▲ Cleared", "The window has a placeholder for this result."],
  repaired: ["▲ Repaired", "Changed in the window, so that the provider accepts it."],
  moved: ["▲ Moved", "The window puts this result next to its call."],
  thinking_removed: ["▲ No thinking", "Its thinking is left out of the window."],
  part_left_out: ["▲ Part left out", "The output format or the model does not take all of it."],
  cache_marks: ["cache mark", "A mark for the provider’s prompt cache was added or removed."],
  instructions: ["■ Instructions", "System text that came with the request."],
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
  #footer = el("div.footer");
  #boundary = el("p.boundary");
  #actions = el("div.actions");

  constructor(item) {
    this.item = item;
    const role = el("div.role", {}, item.role);
    const body = el("div.body", {}, content(item.parts), this.#why, this.#footer);
    // The buttons hide when the row loses focus, so a dialog could not give it back to them.
    this.#actions.addEventListener("click", () => this.node.focus({ preventScroll: true }), true);
    const attributes = { tabindex: -1, "data-id": item.id, "data-role": item.role };
    const cells = [role, body, this.#fates, this.#tokens, this.#actions, this.#boundary];
    this.node = el("li.message", attributes, cells);
    // On a phone, a change of focus moves the rows. Before the click, that would make it miss.
    body.addEventListener("mousedown", (event) => buttonAt(event) && event.preventDefault());
    const focus = (click) => click.isTrusted && buttonAt(click)?.focus({ preventScroll: true });
    body.addEventListener("click", focus, true);
  }

  pair({ joined, names }) {
    this.node.classList.toggle("joined", joined);
    for (const label of this.node.querySelectorAll("[data-answers]")) {
      if (names.has(label.dataset.answers)) fill(label, names.get(label.dataset.answers));
    }
  }

  /** `why` explains the fates, and `boundary` says what ends with this message. */
  judge({ side = "", fates = [], notes = [], tokens, why, boundary, footer }, late) {
    const stored = this.item.record?.tokens;
    const shrank = tokens < stored && fates.some((fate) => SHRINKING.includes(fate));
    this.node.dataset.side = side;
    fill(
      this.#fates,
      fates.map((fate) => badge(fate, fate === "dropped" && why)),
    );
    fill(this.#boundary, boundary);
    redraw(this.#footer, footer);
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
    if (!this.#actions.children.length) fill(this.#actions, makeButtons?.(this.item));
  }
}

const buttonAt = (event) => event.target.closest("button");

export const meaningOf = (fate) => LABELS[fate]?.[1];

function count(tokens, stored = tokens) {
  if (tokens === undefined) return null;
  const title = tokens === stored ? "Tokens" : `Tokens in this window; ${number(stored)} as stored`;
  return el("span", { title }, number(tokens));
}

function badge(fate, why) {
  const [label = fate, title] = LABELS[fate] ?? [];
  return el("span.fate", { "data-fate": fate, title: why || title }, label);
}
