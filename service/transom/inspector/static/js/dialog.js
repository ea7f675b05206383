import { button, el, form } from "./dom.js";
import { isRepeat, oneAtATime } from "./timing.js";

/** A modal dialog, which leaves the page when it closes. */
export function openDialog(title, ...content) {
  const dialog = el("dialog", { "aria-label": title }, el("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("click", ignoreRepeat, { capture: true });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A dialog with a form. `work` runs when `submit` is pressed, and must close the dialog. */
export function confirm(title, body, submit, work) {
  const buttons = el(
    "div.buttons",
    {},
    submit,
    button("Cancel", () => dialog.close()),
  );
  const dialog = openDialog(title, form("form.stack", oneAtATime(work), body, buttons));
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** A double click must not answer the question that its first half raised. */
function ignoreRepeat(click) {
  if (!isRepeat(click) || !click.target.closest("button")) return;
  click.preventDefault();
  click.stopPropagation();
}
