// What can be done to a stored message.

import { copy } from "../clipboard.js";
import { confirm, openDialog } from "../dialog.js";
import { button, el, field } from "../dom.js";
import { indented } from "../json.js";
import { content } from "../message/content.js";
import { Notice, toast } from "../notice.js";
import { sessionLink } from "../route.js";
import { oneAtATime } from "../timing.js";
import { Editor } from "./editor.js";

export class Actions {
  #editors = new Map();

  constructor(inspection, { notice, refresh, asOf }) {
    Object.assign(this, { inspection, notice, refresh, asOf });
  }

  buttons = (item) => {
    const action = (label, key, run) =>
      button(label, () => run(item), { "data-key": key, "aria-keyshortcuts": key });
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

  #pin = oneAtATime(async ({ id, record }) => {
    const body = JSON.stringify({ pinned: !record.pinned });
    const patch = () => this.inspection.writer.write("PATCH", `/messages/${id}`, body);
    if (await this.notice.attempt(patch)) await this.refresh();
  });

  #edit = (item) => {
    const finished = (saved) => {
      this.#editors.delete(item.id);
      if (saved) this.refresh();
    };
    if (!this.#editors.has(item.id))
      this.#editors.set(item.id, new Editor(this.inspection, item, finished));
    this.#editors.get(item.id).open();
  };

  #remove = ({ id, parts }) => {
    const { inspection } = this;
    const { etag } = inspection;
    const remove = async () => {
      // After a conflict the preview may be out of date, so the question is not left standing.
      dialog.close();
      if (
        !(await this.notice.attempt(() =>
          inspection.writer.write("DELETE", `/messages/${id}`, undefined, etag),
        ))
      )
        return;
      if (inspection.until === id) inspection.until = undefined;
      toast("Removed the message.");
      await this.refresh();
    };
    const preview = [
      el("div.quoted", {}, content(parts)),
      el("p.hint", {}, "This cannot be undone."),
    ];
    const dialog = confirm(
      "Remove this message?",
      preview,
      el("button.danger", { autofocus: true }, "Remove"),
      remove,
    );
  };

  #fork = ({ id: until }) => {
    const [notice, name] = [
      new Notice(),
      el("input", { placeholder: "made up if left blank", maxlength: 255 }),
    ];
    const fork = async () => {
      const body = JSON.stringify({ until, id: name.value || undefined });
      const { json } = await this.inspection.writer.write("POST", "/fork", body);
      dialog.close();
      location.hash = sessionLink(json.value.id);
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
