// The whole history as runs of one fate, taken from the window without reading the history.

import { placeOf } from "./place.js";

/** `{kind, from, to, start, count}`: the places that a run spans, its first index and its length. */
export function runsOf({ fit, first, last, session }) {
  if (!first || !last) return [];
  const whole = { from: placeOf(first), to: placeOf(last) };
  if (!fit) return [{ kind: "dropped", ...whole, start: 0, count: session.message_count }];
  const { message_ids, dropped } = fit.window;
  const later = session.message_count - message_ids.length - dropped.messages;
  const runs = [...keptRuns(fit), ...droppedRuns(dropped)].sort((a, b) => a.from - b.from);
  runs.push({ kind: "later", from: fit.end + 1, to: whole.to, count: later });
  return numbered(runs.filter((run) => run.count > 0));
}

export function indexOf(id, runs) {
  const place = placeOf(id);
  const run = runs.findLast(({ from }) => from <= place);
  return run ? run.start + run.count * Math.min(1, (place - run.from) / width(run)) : 0;
}

const width = ({ from, to }) => to - from + 1;

function keptRuns(fit) {
  const runs = [];
  const messages = fit.window.message_ids.map((id) => [placeOf(id), id]).sort(([a], [b]) => a - b);
  for (const [place, id] of messages) {
    const [kind, run] = [fit.reason(id) === "kept" ? "kept" : "held", runs.at(-1)];
    if (run?.kind === kind && run.to === place - 1) [run.to, run.count] = [place, run.count + 1];
    else runs.push({ kind, from: place, to: place, count: 1 });
  }
  return runs;
}

/** The runs that the API has not counted share what is left of the total, by their widths. */
function droppedRuns({ messages: total, ranges }) {
  const runs = ranges.map(({ from, through, messages }) => ({
    kind: "dropped",
    from: placeOf(from),
    to: placeOf(through),
    count: messages,
  }));
  const uncounted = runs.filter((run) => run.count === null);
  const left = total - runs.reduce((sum, run) => sum + run.count, 0);
  const room = uncounted.reduce((sum, run) => sum + width(run), 0);
  for (const run of uncounted) run.count = Math.round((left * width(run)) / room);
  return runs;
}

function numbered(runs) {
  let start = 0;
  return runs.map((run) => ({ ...run, start: (start += run.count) - run.count }));
}
