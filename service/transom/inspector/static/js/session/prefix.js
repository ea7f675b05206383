// Where a window first differs from the one before it. A provider's prompt cache misses from there.

import { linesOf } from "./lines.js";

const CACHE_MARKS = ["cache_control", "cacheControl", "cachePoint"];

/**
 * Gives `{setting}` if the model or the tools differ. Otherwise `shared` is the number of lines
 * that both begin with, and `replaced` is the line that came next before, if there was one.
 */
export function firstDifference(previous, window) {
  const setting = ["model", "tools"].find(
    (name) => !same(previous.value[name], window.value[name]),
  );
  if (setting) return { setting };
  const [before, now] = [linesOf(previous), linesOf(window)];
  const messageOf = (line) => line?.read().message.value;
  const place = before.findIndex((line, place) => !same(messageOf(line), messageOf(now[place])));
  return place < 0 ? { shared: before.length } : { shared: place, replaced: before[place].read() };
}

const same = (one, other) => JSON.stringify(unmarked(one)) === JSON.stringify(unmarked(other));

/** Cache marks move on every turn, and the cache ignores them. A marked text is sent as a block. */
function unmarked(value) {
  if (Array.isArray(value)) {
    const items = value.map(unmarked).filter((item) => item !== undefined);
    const isText = items.length === 1 && items[0]?.type === "text";
    return isText && Object.keys(items[0]).length === 2 ? items[0].text : items;
  }
  if (value === null || typeof value !== "object") return value;
  const members = Object.entries(value)
    .filter(([name]) => !CACHE_MARKS.includes(name))
    .map(([name, member]) => [name, unmarked(member)])
    .filter(([, member]) => member !== undefined);
  return members.length ? Object.fromEntries(members) : undefined;
}
