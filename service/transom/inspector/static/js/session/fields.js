// The fields in which a message is edited, as its texts or as JSON. What is not typed over is
// given back as it was.

import { el, field, fill } from "../dom.js";
import { Json, compact, indented, isJson } from "../json.js";
import { readMessage, textsOf } from "../message/parts.js";

export class Fields {
  node = el("div.stack");
  inJson;
  /** The message that the fields were filled from, and the strings in it that they show. */
  #message;
  #sources;
  #areas;

  /** Takes a `state`, or just a message's text as `from`. */
  constructor({ from, inJson = false, values = [] }) {
    if (!this.show(from, inJson)) this.show(from, true);
    values.forEach((value, place) => (this.#areas[place].value = value));
  }

  get state() {
    const values = this.#areas.map((area) => area.value);
    return { from: this.#message.text, inJson: this.inJson, values };
  }

  /** The message as it now stands. In JSON, that may not be valid. */
  get text() {
    const { from, inJson, values } = this.state;
    if (inJson) {
      const [typed] = values;
      return typed === indented(from) ? from : isJson(typed) ? compact(typed) : typed;
    }
    const texts = this.#sources.map((source, n) => [source, retyped(source.value, values[n])]);
    const changed = texts.filter(([source, text]) => text !== source.value);
    return this.#message.replacing(changed.map(([source, text]) => [source, JSON.stringify(text)]));
  }

  set readOnly(value) {
    for (const area of this.#areas) area.readOnly = value;
  }

  /** Says whether it could: not every message has plain text. */
  show(text, inJson) {
    const message = new Json(text);
    const sources = textsOf(readMessage(message).parts);
    if (!inJson && !sources.length) return false;
    const areas = inJson
      ? [el("textarea.code", { rows: 12, spellcheck: "false" }, indented(text))]
      : sources.map((source) => el("textarea", { rows: 5 }, source.value));
    const label = (place) => (inJson ? "JSON" : areas.length > 1 ? `Text ${place + 1}` : "Text");
    [this.#message, this.#sources, this.#areas, this.inJson] = [message, sources, areas, inJson];
    fill(
      this.node,
      areas.map((area, place) => field(label(place), area)),
    );
    areas[0].focus();
    return true;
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
