// The run of messages that is loaded. It grows at the end being read, and sheds the other.

import { read } from "../api.js";
import { readMessage } from "../message/parts.js";
import { placeOf } from "./place.js";

const PAGE = 50;
const MAX_ITEMS = 300;

class Slice {
  items = [];
  more = { earlier: false, later: false };

  /** `fetchPage(direction, item, signal)` gives the items beyond `item`, nearest first. */
  constructor(fetchPage) {
    this.fetchPage = fetchPage;
  }

  /** Without `edge` or items, going earlier starts from the end, and going later from the start. */
  async extend(direction, { edge, signal, most = MAX_ITEMS } = {}) {
    edge ??= this.items.at(direction === "earlier" ? 0 : -1);
    const { items, more } = await this.fetchPage(direction, edge, signal);
    const earlier = direction === "earlier";
    const all = earlier ? [...items.reverse(), ...this.items] : [...this.items, ...items];
    this.items = earlier ? all.slice(0, most) : all.slice(-most);
    this.more[direction] = more;
    this.more[earlier ? "later" : "earlier"] ||= all.length > most;
    return this;
  }
}

/** The stored messages beyond `edge`, nearest first. `path` is a session's or a branch's. */
export async function storedPage(path, direction, edge, { signal, limit = PAGE }) {
  const order = direction === "earlier" ? "desc" : "asc";
  const { json } = await read(`${path}/messages`, { order, after: edge?.id, limit }, signal);
  return { items: json.get("data").items().map(storedItem), more: json.get("has_more").value };
}

const sliceOf = (path) =>
  new Slice((direction, edge, signal) => storedPage(path, direction, edge, { signal }));

/** The stored messages around a span of ids, whether or not they are still there, or the newest. */
export async function storedSlice(path, span, signal) {
  const slice = sliceOf(path);
  if (!span) return slice.extend("earlier", { signal });
  try {
    await slice.extend("earlier", { edge: { id: span.from }, signal });
  } catch (problem) {
    // The id may be from a session that had this name before.
    if (problem.code === "invalid_request") return slice.extend("earlier", { signal });
    throw problem;
  }
  // The span may be as long as a full slice, and none of it must be shed.
  do await slice.extend("later", { signal, most: Infinity });
  while (!reaches(slice, span.through ?? span.from) && slice.items.length < PAGE + MAX_ITEMS);
  return slice;
}

export const branchSlice = (path, signal) => sliceOf(path).extend("later", { signal });

const reaches = ({ items, more }, id) => !more.later || placeOf(items.at(-1).id) >= placeOf(id);

/** At least `count` of a window's `lines`, starting at the place `from`. */
export async function sentSlice(lines, { from = 0, count = 1 } = {}) {
  const slice = new Slice((direction, edge) => {
    const step = direction === "earlier" ? -1 : 1;
    const first = edge ? edge.place + step : from;
    const places = Array.from({ length: PAGE }, (_, n) => first + n * step);
    return {
      items: places.filter((place) => place in lines).map((place) => lines[place].read()),
      more: first + PAGE * step in lines,
    };
  });
  slice.more.earlier = from > 0;
  do await slice.extend("later");
  while (slice.more.later && slice.items.length < Math.min(count, MAX_ITEMS));
  return slice;
}

export const lastSentSlice = (lines) =>
  sentSlice(lines, { from: Math.max(0, lines.length - PAGE) });

export function storedItem(json) {
  const [record, message] = [json.value, json.get("message")];
  return { key: record.id, id: record.id, json, record, message, ...readMessage(message) };
}
