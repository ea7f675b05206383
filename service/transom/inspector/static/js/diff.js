// The difference between two lists of strings.

/** Past this many comparisons, all that lies between the common ends counts as one change. */
const MAX_PAIRS = 4_000_000;

/** Runs that cover both lists in order. Each is `{same}`, or else `{removed, added}`. */
export function diff(before, after) {
  const runs = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...matches(before, after), [before.length, after.length]]) {
    if (nextI > i || nextJ > j)
      runs.push({ removed: before.slice(i, nextI), added: after.slice(j, nextJ) });
    if (nextI === before.length) break;
    if (!runs.at(-1)?.same) runs.push({ same: [] });
    runs.at(-1).same.push(before[nextI]);
    [i, j] = [nextI + 1, nextJ + 1];
  }
  return runs;
}

/** The places, in each list, of the items that both have. */
function* matches(before, after) {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  for (; head < most && before[head] === after[head]; head++) yield [head, head];
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [a, b] = [before, after].map((list) => list.slice(head, list.length - tail));
  if (a.length * b.length <= MAX_PAIRS)
    for (const [i, j] of longestCommonSubsequence(a, b)) yield [head + i, head + j];
  for (; tail > 0; tail--) yield [before.length - tail, after.length - tail];
}

function* longestCommonSubsequence(a, b) {
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] =
        a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) yield [i++, j++];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
}

/** Each word has the space before it, so joining them gives the text back. */
export const wordsOf = (text) => text.match(/\s*\S+|\s+/g) ?? [];
