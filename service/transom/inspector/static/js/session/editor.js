// Edits one message. A save compares it with the message that the edit began from, so other writes
// to the session do not hold it up, and another's edit of it is never replaced unseen.

import { Problem, read } from "../api.js";
import { openDialog } from "../dialog.js";
import { button, el, fill, form } from "../dom.js";
import { Draft } from "../drafts.js";
import { Json, isJson } from "../json.js";
import { merged } from "../merge.js";
import { difference } from "../message/difference.js";
import { Notice, showBanner } from "../notice.js";
import { oneAtATime } from "../timing.js";
import { Fields } from "./fields.js";
import { lossesOfEdit } from "./losses.js";
import { Question } from "./question.js";
import { storedItem } from "./slice.js";
import { isConflict } from "./writer.js";

/** How often a save starts over because another write came between its check and its own. */
const RETRIES = 3;
const NOT_JSON = "This is not valid JSON.";
const CHANGED = "Someone else changed this message.";

const leftOpen = (inspection) => new Draft(inspection, "editing");

/** The id of the message that was being edited when the session's page was last left. */
export function editLeftOpen(inspection) {
  const id = leftOpen(inspection).read();
  return new Draft(inspection, "edit", id).read() && id;
}

export class Editor {
  #question = new Question();
  #switch = button("", () => this.#switchMode(), { class: "link" });
  #draft;
  #fields;
  #notice;
  #dialog;
  #saving = false;
  /** The message's `role`, its text as the `base` of the edit, and the last save that was `sent`. */
  #edit;

  /** If the message has a draft, its `id` is enough. `finished` gets the new item, if one is saved. */
  constructor(inspection, { id, role, message }, finished) {
    Object.assign(this, { inspection, id, finished });
    this.#draft = new Draft(inspection, "edit", id);
    const draft = this.#draft.read();
    this.#edit = draft?.edit ?? { role, base: message.text };
    this.#fields = new Fields(draft?.fields ?? { from: message.text });
    this.#fields.node.addEventListener("input", () => this.#changed());
    this.#notice = new Notice(inspection.writer.subject);
    const cancel = button("Cancel", () => (this.#saving ? this.#dialog.close() : this.#finish()));
    this.form = form(
      "form.stack.editor",
      () => this.#submit(),
      this.#fields.node,
      this.#notice.node,
      this.#question.node,
      el("div.buttons", {}, el("button.primary", {}, "Save"), cancel, this.#switch),
    );
    this.#changed();
  }

  open() {
    const dialog = openDialog(`Edit this ${this.#edit.role} message`, this.form);
    dialog.addEventListener("close", () => dialog === this.#dialog && this.#closed());
    this.#dialog = dialog;
    leftOpen(this.inspection).keep(this.id);
  }

  /** Escape leaves a change behind, so that it can be taken up again. */
  #closed() {
    if (!this.inspection.visit.aborted) this.#forgetOpen();
    if (this.#isUntouched) this.#finish();
  }

  #forgetOpen() {
    const open = leftOpen(this.inspection);
    if (open.read() === this.id) open.drop();
  }

  get #isUntouched() {
    return this.#fields.text === this.#edit.base && !this.#edit.sent;
  }

  #changed() {
    fill(this.#switch, this.#fields.inJson ? "Edit as text" : "Edit as JSON");
    this.#question.clear();
    this.#keepDraft();
  }

  #keepDraft() {
    this.#draft.keep({ edit: this.#edit, fields: this.#fields.state });
  }

  #switchMode() {
    const { text, inJson } = this.#fields;
    if (!isJson(text)) return this.#notice.show(NOT_JSON);
    if (!this.#fields.show(text, !inJson))
      return this.#notice.show("This message has no plain text.");
    this.#notice.clear();
    this.#changed();
  }

  #submit = oneAtATime(async (consent) => {
    if (this.#isUntouched) return this.#finish();
    if (!isJson(this.#fields.text)) return this.#notice.show(NOT_JSON);
    this.#setSaving(true);
    if (!(await this.#notice.attempt(() => this.#save(consent)))) this.#question.clear();
    this.#setSaving(false);
  });

  #setSaving(saving) {
    this.#saving = this.#fields.readOnly = this.#switch.disabled = saving;
  }

  async #save(consent, retries = RETRIES) {
    const plan = await this.#plan();
    const { latest, etag, mine, text, isContested, losses } = plan;
    if (text === latest.message.text) return this.#finish(latest);
    if ((isContested || losses.length > 0) && consent?.terms !== termsOf(plan))
      return this.#ask(plan);
    this.#edit.sent = { mine, text };
    this.#keepDraft();
    try {
      const path = `/messages/${this.id}${consent?.query ?? ""}`;
      const { json } = await this.inspection.writer.write("PUT", path, text, etag);
      this.#finish(storedItem(json));
    } catch (problem) {
      if (!isConflict(problem) || retries === 0) throw problem;
      await this.#save(consent, retries - 1);
    }
  }

  /** What saving would do now. The message is read first, so `etag` is no newer than the rest. */
  async #plan() {
    const { path } = this.inspection;
    const { json, etag } = await read(`${path}/messages/${this.id}`).catch(explainRemoval);
    const [latest, mine, { sent }] = [storedItem(json), this.#fields.text, this.#edit];
    // A save whose answer was lost may have been stored, and is then not someone else's edit.
    const isOwn = latest.message.text === sent?.text;
    const base = new Json(isOwn ? sent.mine : this.#edit.base);
    const isContested = !isOwn && latest.message.text !== base.text;
    const text = merged(base, new Json(mine), latest.message);
    return {
      latest,
      etag,
      base,
      mine,
      text,
      isContested,
      losses: await lossesOfEdit(path, latest),
    };
  }

  #ask(plan) {
    const { latest, base, text, isContested, losses } = plan;
    const about = isContested && [
      el("p", {}, `${CHANGED} Their edit:`),
      difference(base, latest.message),
      el("p", {}, "What saving yours would change in their version:"),
      difference(latest.message, new Json(text)),
    ];
    const label = isContested ? "Save over their edit" : "Save anyway";
    const agree = (query) => this.#submit({ terms: termsOf(plan), query });
    this.#question.ask({ about, losses, label, agree });
    if (this.#dialog.open) return;
    const detail = `${isContested ? CHANGED : losses[0].text} Edit the message again to decide.`;
    showBanner(this.inspection.writer.subject, { detail });
  }

  #finish(saved) {
    const dialog = this.#dialog;
    this.#dialog = undefined;
    dialog?.close();
    this.#draft.drop();
    this.#forgetOpen();
    this.finished(saved);
  }
}

/** Consent holds only for what was shown when it was given. */
const termsOf = ({ latest, text, losses }) => JSON.stringify([latest.message.text, text, losses]);

function explainRemoval(problem) {
  if (problem.code !== "message_not_found") throw problem;
  throw new Problem({ detail: "This message has been removed, so the edit cannot be saved." });
}
