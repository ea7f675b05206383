// Draws what changed from one version of a message to another, word by word.

import { diff, wordsOf } from "../diff.js";
import { el } from "../dom.js";
import { compact, indented } from "../json.js";
import { readMessage, textsOf } from "./parts.js";

/** How many unchanged words are shown on each side of a change. */
const CONTEXT = 12;

/** It compares the texts if nothing else differs, and otherwise the JSON. */
export function difference(...versions) {
  const [before, after] = versions.map(takenApart);
  if (before.rest !== after.rest)
    return el("div.difference.code", {}, marked(...versions.map(({ text }) => indented(text))));
  const texts = before.texts.map((text, place) => el("p", {}, marked(text, after.texts[place])));
  return el("div.difference", {}, texts);
}

function takenApart(message) {
  const sources = textsOf(readMessage(message).parts);
  const rest = compact(message.replacing(sources.map((source) => [source, '""'])));
  return { texts: sources.map((source) => source.value), rest };
}

function marked(before, after) {
  return diff(wordsOf(before), wordsOf(after)).map(({ same, removed, added }) =>
    same ? abridged(same) : [mark("del", removed), mark("ins", added)],
  );
}

function mark(tag, words) {
  const [, space, text] = words.join("").match(/^(\s*(?=\S)|)(.*)$/s);
  return text !== "" && [space, el(tag, {}, text)];
}

function abridged(words) {
  const shown =
    words.length > 3 * CONTEXT ? words.toSpliced(CONTEXT, words.length - 2 * CONTEXT, " …") : words;
  // An inline image is one very long word.
  return shown.map((word) => (word.length > 200 ? `${word.slice(0, 60)}…` : word)).join("");
}
