// Asks, inside a form, before a write that costs more than it seems to. Only the question's own
// button agrees, so submitting the form twice cannot.

import { button, el, fill } from "../dom.js";

export class Question {
  node = el("div.question", { role: "alert", tabindex: -1 });

  /** `agree(query)` gets the query that the write's path needs. `losses` are from losses.js. */
  ask({ about, losses, label, agree }) {
    const keep = el("input", { type: "checkbox" });
    const choice = el("label", {}, keep, "Keep the summary, though it may be out of date");
    const lines = losses.map(({ text, isSummary }) => [el("p", {}, text), isSummary && choice]);
    const press = () => agree(keep.checked ? "?keep_summary=true" : "");
    fill(this.node, about, lines, button(label, press, { class: "danger" })).focus();
  }

  clear() {
    fill(this.node);
  }
}
