// The API key. It lasts as long as the tab, and travels only in the Authorization header.

import { openDialog } from "./dialog.js";
import { el, field, fill, form } from "./dom.js";
import { forgetDrafts } from "./drafts.js";
import { oneAtATime } from "./timing.js";

export const REFUSED = "That key was refused. It may have been revoked.";

const NAME = "transom.key";
let current = sessionStorage.getItem(NAME);
let asking;

export const currentKey = () => current;

export function useKey(key) {
  sessionStorage.setItem(NAME, key);
  current = key;
}

/** Only the next page gets the key. This never resolves, so nothing that waits for it is sent. */
export function restartWithKey(key) {
  sessionStorage.setItem(NAME, key);
  location.reload();
  return new Promise(() => {});
}

export function forgetKey() {
  sessionStorage.removeItem(NAME);
  forgetDrafts();
  location.reload();
}

/** Asks over the page until `admit(key)` gives no reason to refuse the key. */
export function askForKey({ refused, admit }) {
  return (asking ??= new Promise((resolve) => {
    const input = el("input", { type: "password", required: true, pattern: "\\s*[ -~]+\\s*" });
    const notice = el("p.notice", { role: "alert" }, refused && REFUSED);
    const dialog = openDialog("This server needs a key", keyForm(input, notice, submit));
    const insist = () => dialog.isConnected || askAgain(dialog);
    dialog.addEventListener("close", insist);

    async function submit() {
      fill(notice);
      const refusal = await admit(input.value.trim());
      if (refusal) {
        fill(notice, refusal);
        return input.select();
      }
      dialog.removeEventListener("close", insist);
      dialog.close();
      asking = undefined;
      resolve();
    }
  }));
}

function askAgain(dialog) {
  document.body.append(dialog);
  dialog.showModal();
}

function keyForm(input, notice, submit) {
  return form(
    "form.stack",
    oneAtATime(submit),
    notice,
    field("API key", input),
    el("p.hint", {}, el("code", {}, "transom keys create"), " makes one. Only this tab keeps it."),
    el("div.buttons", {}, el("button.primary", {}, "Continue")),
  );
}
