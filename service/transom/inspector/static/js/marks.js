// Marks the words of a search in text that is on the page.

import { el } from "./dom.js";

const WORD = String.raw`[\p{L}\p{N}]`;
const MAX_MARKS = 100;

/** Gives the marks. Parts of words are marked only if no whole word matches, as in Chinese. */
export function markWords(root, words) {
  const terms = fold(words).match(new RegExp(`${WORD}+`, "gu"));
  if (!terms) return [];
  const any = `(?:${terms.join("|")})`;
  const mark = (pattern) =>
    textsIn(root).flatMap((text) => markIn(text, new RegExp(pattern, "gu")));
  const whole = mark(`(?<!${WORD})${any}(?!${WORD})`);
  return whole.length ? whole : mark(any);
}

/** A search ignores case, accents and character width. */
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function textsIn(root) {
  const [walker, texts] = [document.createTreeWalker(root, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) texts.push(walker.currentNode);
  return texts.filter((text) => !text.parentNode.matches("button"));
}

function markIn(text, pattern) {
  const { folded, offsets } = withOffsets(text.data);
  const matches = [...folded.matchAll(pattern)].slice(0, MAX_MARKS);
  const marks = [];
  // The last goes first, so that splitting the text leaves the earlier offsets valid.
  for (const { index, 0: word } of matches.reverse()) {
    const range = new Range();
    range.setStart(text, offsets[index]);
    range.setEnd(text, offsets[index + word.length]);
    marks.unshift(el("mark"));
    range.surroundContents(marks[0]);
  }
  return marks;
}

/** Folding changes lengths. `offsets` says where each place in the folded text is in `text`. */
function withOffsets(text) {
  let folded = "";
  const offsets = [];
  for (const { index, 0: character } of text.matchAll(/./gsu)) {
    folded += fold(character);
    while (offsets.length < folded.length) offsets.push(index);
  }
  offsets.push(text.length);
  return { folded, offsets };
}
