// Appends a message. The draft outlasts a failure and a reload, and so does its attempt to be sent.

import { el, form, select } from "../dom.js";
import { Draft } from "../drafts.js";
import { Notice } from "../notice.js";
import { oneAtATime } from "../timing.js";
import { isConflict } from "./writer.js";

const ROLES = [["user"], ["assistant"], ["system"], ["json", "as JSON"]];

export function composer(inspection, appended) {
  const { writer } = inspection;
  const [draft, notice] = [new Draft(inspection, "append"), new Notice()];
  const role = select(ROLES, { "aria-label": "Role", oninput: keep });
  const text = el("textarea", {
    rows: 1,
    required: true,
    placeholder: "Append a message",
    "aria-label": "New message",
    "data-key": "a",
    oninput: keep,
  });
  const kept = draft.read();
  let attempt = kept?.attempt;
  [role.value, text.value] = [kept?.role ?? "user", kept?.text ?? ""];

  /** Emptying the box ends the draft, so the same words typed again are a new message. */
  function keep() {
    if (!text.value) attempt = undefined;
    if (text.value) draft.keep({ role: role.value, text: text.value, attempt });
    else draft.drop();
  }

  async function append() {
    const typed = text.value;
    attempt = writer.attempt(bodyOf(inspection.session.format, role.value, typed), attempt);
    keep();
    try {
      await writer.send("POST", "/messages", attempt);
    } catch (problem) {
      if (isConflict(problem)) endAttempt("");
      throw problem;
    }
    endAttempt(typed);
    appended();
  }

  /** Takes the `stored` text out of the box. What was typed meanwhile stays. */
  function endAttempt(stored) {
    // The answer can come after the page was left, and by then a later visit may own the draft.
    const isOurs = draft.read()?.text === text.value;
    attempt = undefined;
    if (text.value.startsWith(stored)) text.value = text.value.slice(stored.length);
    if (isOurs) keep();
  }

  const submit = oneAtATime(() => notice.attempt(append));
  return form("form.composer", submit, notice.node, role, text, el("button", {}, "Append"));
}

function bodyOf(format, role, text) {
  if (role === "json") return text;
  if (format === "gemini")
    return JSON.stringify({ role: role === "assistant" ? "model" : role, parts: [{ text }] });
  return JSON.stringify({ role, content: format === "bedrock_converse" ? [{ text }] : text });
}
