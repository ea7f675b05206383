// Edits one message, as its texts or as JSON. What is not typed over is written back as it was.

import { ifMissing, read } from "../api.js";
import { openDialog } from "../dialog.js";
import { button, el, field, fill, form } from "../dom.js";
import { Json, compact, indented, isJson } from "../json.js";
import { content } from "../message/content.js";
import { readMessage, textsOf } from "../message/parts.js";
import { Notice } from "../notice.js";
import { oneAtATime } from "../timing.js";
import { storedItem } from "./slice.js";

export class Editor {
  #fields = el("div.stack");
  #theirs = el("div.quoted");
  #notice = new Notice();
  #switch = button("", () => this.#switchMode(), { class: "link" });
  /** Gives the message as it now stands in the fields, as JSON text. */
  #current;
  #inJson;

  /** `finished(saved)` is not called if Escape leaves a change behind, so it can be taken up again. */
  constructor(inspection, item, finished) {
    Object.assign(this, { inspection, item, finished, etag: inspection.etag });
    const cancel = button("Cancel", () => this.#finish(false));
    const buttons = el("div.buttons", {}, el("button.primary", {}, "Save"), cancel, this.#switch);
    const save = oneAtATime(() => this.#save());
    this.form = form(
      "form.stack.editor",
      save,
      this.#fields,
      this.#notice.node,
      this.#theirs,
      buttons,
    );
    if (!this.#showTexts(item.message)) this.#showJson(item.message.text);
  }

  open() {
    this.dialog = openDialog(`Edit this ${this.item.role} message`, this.form);
    this.dialog.addEventListener(
      "cancel",
      () => this.#current() === this.item.message.text && this.finished(false),
    );
  }

  #showTexts(message) {
    const sources = textsOf(readMessage(message).parts);
    if (!sources.length) return false;
    const areas = sources.map((source) => el("textarea", { rows: 5 }, source.value));
    const label = (place) => (areas.length > 1 ? `Text ${place + 1}` : "Text");
    this.#setMode(
      false,
      areas.map((area, place) => field(label(place), area)),
    );
    this.#current = () => {
      const texts = sources.map((source, place) => [
        source,
        retyped(source.value, areas[place].value),
      ]);
      const changed = texts.filter(([source, text]) => text !== source.value);
      return message.replacing(changed.map(([source, text]) => [source, JSON.stringify(text)]));
    };
    return true;
  }

  #showJson(text) {
    const shown = indented(text);
    const area = el("textarea.code", { rows: 12, spellcheck: "false" }, shown);
    this.#setMode(true, field("JSON", area));
    this.#current = () =>
      area.value === shown ? text : isJson(area.value) ? compact(area.value) : area.value;
  }

  #setMode(inJson, fields) {
    this.#inJson = inJson;
    fill(this.#switch, inJson ? "Edit as text" : "Edit as JSON");
    fill(this.#fields, fields).querySelector("textarea").focus();
    this.#notice.clear();
  }

  #switchMode() {
    const text = this.#current();
    if (!this.#inJson) this.#showJson(text);
    else if (!isJson(text)) this.#notice.show("This is not valid JSON.");
    else if (!this.#showTexts(new Json(text))) this.#notice.show("This message has no plain text.");
  }

  async #save() {
    const [text, path] = [this.#current(), `/messages/${this.item.id}`];
    const put = () =>
      this.inspection.writer.write("PUT", path, text, this.etag).catch(async (problem) => {
        if (problem.code === "version_conflict") await this.#catchUp(path);
        throw problem;
      });
    if (text === this.item.message.text) this.#finish(false);
    else if (await this.#notice.attempt(put)) this.#finish(true);
  }

  /** Shows what saving again would replace, and only then takes the newer ETag. */
  async #catchUp(path) {
    const latest = await read(this.inspection.path + path).catch(ifMissing);
    if (!latest) return fill(this.#theirs, el("p", {}, "This message has been removed."));
    const { message, parts } = storedItem(latest.json);
    const changed = [
      el("p", {}, "Saving again replaces what this message now says:"),
      content(parts),
    ];
    const same = el("p", {}, "This message itself is unchanged.");
    fill(this.#theirs, message.text === this.item.message.text ? same : changed);
    this.etag = latest.etag;
  }

  #finish(saved) {
    this.dialog.close();
    this.finished(saved);
  }
}

/** A text area turns CR and CRLF into LF. The lines around the edit get their own endings back. */
function retyped(original, typed) {
  const [before, after] = [original.split(/(?<=\n|\r(?!\n))/), typed.split(/(?<=\n)/)];
  const same = (place) => before.at(place).replace(/\r\n?$/, "\n") === after.at(place);
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && same(head)) head++;
  while (head + tail < most && same(-1 - tail)) tail++;
  const middle = after.slice(head, after.length - tail).join("");
  const crlf = before[head]?.endsWith("\r\n");
  const edited = crlf ? middle.replaceAll("\n", "\r\n") : middle;
  return before.slice(0, head).join("") + edited + before.slice(before.length - tail).join("");
}
