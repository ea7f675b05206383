// What can be done to a stored message.

import { copy } from "../clipboard.js";
import { confirm, openDialog } from "../dialog.js";
import { button, el, field } from "../dom.js";
import { indented } from "../json.js";
import { content } from "../message/content.js";
import { Notice, showBanner, toast } from "../notice.js";
import { sessionLink } from "../route.js";
import { isRepeat, oneAtATime } from "../timing.js";
import { Editor, editLeftOpen } from "./editor.js";
import { lossesOfRemoval } from "./losses.js";
import { Question } from "./question.js";
import { isConflict } from "./writer.js";

export class Actions {
  #editors = new Map();
  /** The messages that this page has saved, until their rows catch up. */
  #saved = new Map();

  constructor(inspection, { refresh, asOf }) {
    Object.assign(this, { inspection, writer: inspection.writer, refresh, asOf });
    inspection.on("loaded", () => this.#saved.clear());
    inspection.addEventListener("loaded", () => this.#resumeEdit(), { once: true });
  }

  buttons = (item) => {
    const action = (label, key, run) =>
      button(label, (click) => isRepeat(click) || run(item), {
        "data-key": key,
        "aria-keyshortcuts": key,
      });
    return [
      action("Window as of here", "t", this.asOf),
      !this.inspection.access.read_only && [
        action(item.record.pinned ? "Unpin" : "Pin", "p", this.#pin),
        action("Edit", "e", this.#edit),
        action("Remove", "x", this.#remove),
        action("Fork", "f", this.#fork),
      ],
      action("JSON", "v", this.#view),
    ];
  };

  #pin = async ({ id, record }) => {
    const body = JSON.stringify({ pinned: !record.pinned });
    const patch = () => this.writer.write("PATCH", `/messages/${id}`, body);
    // A row has no place for a notice, so a failure goes to the banner.
    if (await new Notice().attempt(patch)) await this.refresh();
  };

  #edit = (item) => {
    const { id } = item;
    const finished = (saved) => {
      this.#editors.delete(id);
      if (!saved) return;
      this.#saved.set(id, saved);
      toast("Saved the message.");
      this.refresh();
    };
    if (!this.#editors.has(id))
      this.#editors.set(id, new Editor(this.inspection, this.#saved.get(id) ?? item, finished));
    this.#editors.get(id).open();
  };

  #resumeEdit() {
    const id = editLeftOpen(this.inspection);
    if (id && !this.inspection.access.read_only) this.#edit({ id });
  }

  #remove = (item) => {
    const { inspection, writer } = this;
    // The page may catch up while the dialog is open, but the preview in it does not.
    const { etag } = inspection;
    const [notice, question] = [new Notice(writer.subject), new Question()];
    const remove = async (query = "") => {
      try {
        await writer.write("DELETE", `/messages/${item.id}${query}`, undefined, etag);
      } catch (problem) {
        if (isConflict(problem)) dialog.close();
        throw problem;
      }
      dialog.close();
      if (inspection.until === item.id) inspection.until = undefined;
      toast("Removed the message.");
      this.refresh();
    };
    const check = async () => {
      const losses = await lossesOfRemoval(inspection.path, item);
      if (losses.length === 0) return remove();
      const agree = oneAtATime((query) => notice.attempt(() => remove(query)));
      question.ask({ losses, label: "Remove anyway", agree });
      if (!dialog.open)
        showBanner(writer.subject, {
          detail: `${losses[0].text} Remove the message again to decide.`,
        });
    };
    const body = [
      el("div.quoted", {}, content((this.#saved.get(item.id) ?? item).parts)),
      el("p.hint", {}, "This cannot be undone."),
      notice.node,
      question.node,
    ];
    const submit = el("button.danger", { autofocus: true }, "Remove");
    const dialog = confirm("Remove this message?", body, submit, () => notice.attempt(check));
  };

  #fork = ({ id: until }) => {
    const notice = new Notice();
    const name = el("input", { placeholder: "made up if left blank", maxlength: 255 });
    let attempt;
    const fork = async () => {
      attempt = this.writer.attempt(
        JSON.stringify({ until, id: name.value || undefined }),
        attempt,
      );
      const { json } = await this.writer.send("POST", "/fork", attempt).catch((problem) => {
        if (isConflict(problem)) attempt = undefined;
        throw problem;
      });
      if (dialog.open) location.hash = sessionLink(json.value.id);
      else toast(`Made the fork “${json.value.id}”.`);
    };
    const about = el(
      "p.hint",
      {},
      "It gets this session’s settings, and its messages through this one.",
    );
    const fields = [field("New session’s id", name), about, notice.node];
    const dialog = confirm("Fork from here", fields, el("button.primary", {}, "Fork"), () =>
      notice.attempt(fork),
    );
  };

  #view = ({ id, json }) => {
    const text = indented(json.text);
    const link = new URL(sessionLink(this.inspection.id, { at: id }), location.href).href;
    const buttons = [
      button("Copy", () => copy(text, "the record"), { autofocus: true }),
      button("Copy link", () => copy(link, "a link to the message")),
      button("Close", () => dialog.close()),
    ];
    const dialog = openDialog(
      "The stored record",
      el("pre", { tabindex: 0 }, text),
      el("div.buttons", {}, buttons),
    );
  };
}
