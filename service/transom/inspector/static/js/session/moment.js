// Finds the moment at which the model was called, for any message.

import { storedPage } from "./slice.js";

/**
 * The id of the last message that the model was given at `item`, or undefined if it had none.
 *
 * A reply was made from what came before it, and may be several messages, as in Responses. The
 * results of parallel calls reach the model together.
 */
export async function momentOf({ path, visit }, item) {
  if (item.role === "assistant") {
    for await (const earlier of beyond(path, item, "earlier", visit))
      if (earlier.role !== "assistant" || earlier.record.reported) return earlier.id;
    return undefined;
  }
  let last = item;
  if (item.role === "tool") {
    for await (const later of beyond(path, item, "later", visit)) {
      if (later.role !== "tool") break;
      last = later;
    }
  }
  return last.id;
}

async function* beyond(path, edge, direction, signal) {
  for (let more = true; more;) {
    const page = await storedPage(path, direction, edge, { signal, limit: 10 });
    yield* page.items;
    [edge, more] = [page.items.at(-1), page.more];
  }
}
