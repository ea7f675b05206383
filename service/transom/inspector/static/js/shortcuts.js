// A control with `data-key` answers to that key, so a shortcut exists only where its button does.

import { openDialog } from "./dialog.js";
import { button, el } from "./dom.js";

const GUIDE = [
  ["j k", "Next and previous message; the arrows too"],
  ["Home End", "First and last message"],
  ["Enter", "Unfold or fold the message"],
  ["t", "The window as of this message"],
  ["p e x f", "Pin, edit, remove, fork"],
  ["v", "View the record as JSON"],
  ["h w", "The history, or the window as sent"],
  ["c", "Go to the cut"],
  ["b a /", "Budget, append, search"],
  ["r", "Refresh"],
  ["Esc", "Leave a field, so that these keys work again"],
  ["Ctrl+Enter", "Save or append"],
];

export function listenForShortcuts() {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.target.closest("dialog")) event.target.blur();
    if (!isShortcut(event)) return;
    const selector = `[data-key="${CSS.escape(event.key)}"]`;
    const control =
      event.target.closest(".message")?.querySelector(selector) ??
      document.querySelector(`${selector}:not(.message *)`);
    if (!control) return;
    event.preventDefault();
    if (!control.matches("button")) control.focus();
    else if (!event.repeat) control.click();
  });
}

export const isShortcut = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey) &&
  !event.target.closest("input, textarea, select, dialog");

export function showShortcuts() {
  const keys = (names) => names.split(" ").map((name) => el("kbd", {}, name));
  const rows = GUIDE.map(([names, does]) => [el("dt", {}, keys(names)), el("dd", {}, does)]);
  const close = el(
    "div.buttons",
    {},
    button("Close", () => dialog.close()),
  );
  const dialog = openDialog("Keyboard", el("dl.facts", {}, rows), close);
}
