// Appends a message. The draft outlasts a failure and a reload.

import { el, form, select } from "../dom.js";
import { Notice } from "../notice.js";
import { oneAtATime } from "../timing.js";

const ROLES = [["user"], ["assistant"], ["system"], ["json", "as JSON"]];

export function composer(inspection, appended) {
  const [draft, notice] = [`transom.draft.${inspection.id}`, new Notice()];
  const role = select(ROLES, { "aria-label": "Role" });
  const attributes = { rows: 1, required: true, placeholder: "Append a message", "data-key": "a" };
  const text = el(
    "textarea",
    { ...attributes, "aria-label": "New message" },
    sessionStorage.getItem(draft),
  );
  text.addEventListener("input", () => sessionStorage.setItem(draft, text.value));

  async function append() {
    const content = text.value;
    const body = role.value === "json" ? content : JSON.stringify({ role: role.value, content });
    if (!(await notice.attempt(() => inspection.writer.write("POST", "/messages", body)))) return;
    if (text.value === content) {
      text.value = "";
      sessionStorage.removeItem(draft);
    }
    await appended();
  }

  return form(
    "form.composer",
    oneAtATime(append),
    notice.node,
    role,
    text,
    el("button", {}, "Append"),
  );
}
