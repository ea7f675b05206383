// Joins two edits of one JSON value. What only one side changed keeps that side's version, and
// where both changed the same thing, mine wins.

import { diff, wordsOf } from "./diff.js";
import { compact } from "./json.js";

/** Takes three `Json`s and gives text. Undefined stands for a value that is absent. */
export function merged(base, mine, theirs) {
  if (same(base, mine)) return theirs?.text;
  const sides = [base, mine, theirs];
  if (same(base, theirs)) return mine?.text;
  if (sides.every((side) => side?.isArray)) return mergedArray(...sides);
  if (sides.every((side) => side?.isObject)) return mergedObject(...sides);
  if (sides.every((side) => side?.isString)) return mergedString(...sides);
  return mine?.text;
}

/** Two rewordings of one passage would mix into nonsense, so then all of my text wins. */
function mergedString(...sides) {
  const [words, ...edited] = sides.map((side) => wordsOf(side.value));
  const [mine, all] = edited.map((after) => [...splices(words, after)]);
  const own = new Set(mine.map((splice) => JSON.stringify(splice)));
  const theirs = all.filter((splice) => !own.has(JSON.stringify(splice)));
  const meet = (one, other) => one.start <= other.end && other.start <= one.end;
  if (mine.some((one) => theirs.some((other) => meet(one, other)))) return sides[1].text;
  for (const { start, end, text } of [...mine, ...theirs].sort((a, b) => b.start - a.start))
    words.splice(start, end - start, text);
  return JSON.stringify(words.join(""));
}

function* splices(before, after) {
  let start = 0;
  for (const { same, removed, added } of diff(before, after)) {
    const end = start + (same ?? removed).length;
    if (!same) yield { start, end, text: added.join("") };
    start = end;
  }
}

function mergedObject(...sides) {
  const [base, mine, theirs] = sides.map((side) => new Map(side.entries()));
  // If they dropped the field that I changed, it is another kind of object now: an image, say, in
  // place of a text. A mix of the two would be neither.
  const isLost = ([key, old]) => !theirs.has(key) && mine.has(key) && !same(old, mine.get(key));
  if ([...base].some(isLost)) return sides[1].text;
  const members = [...new Set([...theirs.keys(), ...mine.keys()])].flatMap((key) => {
    const text = merged(base.get(key), mine.get(key), theirs.get(key));
    return text ? [`${JSON.stringify(key)}:${text}`] : [];
  });
  return `{${members.join(",")}}`;
}

function mergedArray(...sides) {
  const [base, ...edited] = sides.map((side) => side.items());
  const [mine, theirs] = edited.map((items) => aligned(base, items));
  const texts = mine.flatMap(({ inserted, item }, place) => {
    const others = theirs[place].inserted;
    const own = inserted.filter((one) => !others.some((other) => same(one, other)));
    const added = [...others, ...own].map((one) => one.text);
    return [...added, merged(base[place], item, theirs[place].item)];
  });
  return `[${texts.filter(Boolean).join(",")}]`;
}

/** For each place in `base`, and for its end: the `item` now there, and those `inserted` before. */
function aligned(base, items) {
  const places = Array.from({ length: base.length + 1 }, () => ({ inserted: [] }));
  let [place, next] = [0, 0];
  for (const run of diff(base.map(spelling), items.map(spelling))) {
    const [old, fresh] = [(run.same ?? run.removed).length, (run.same ?? run.added).length];
    const taken = items.slice(next, next + fresh);
    if (old === fresh) taken.forEach((item, n) => (places[place + n].item = item));
    else places[place].inserted = taken;
    [place, next] = [place + old, next + fresh];
  }
  return places;
}

const spelling = (json) => json && compact(json.text);

const same = (one, other) => spelling(one) === spelling(other);
