// A chart of the input and cached tokens that the provider reported for the newest replies.

import { el, fill } from "../dom.js";
import { Notice } from "../notice.js";
import { superseding } from "../timing.js";
import { counted, dollars, number } from "../words.js";
import { storedPage } from "./slice.js";

const MAX_REPLIES = 100;
const MAX_READ = 600;

export function usageChart(inspection, goTo) {
  const [node, notice, nextRead] = [el("section.usage"), new Notice(), superseding()];
  let known = { replies: [], isAll: true };

  async function update() {
    known = await newestReplies(inspection, known, AbortSignal.any([inspection.visit, nextRead()]));
    fill(node, known.replies.length > 0 && [chart(known, goTo), notice.node]);
  }

  inspection.on("loaded", () => {
    const isUsed = known.replies.length || inspection.slice.items.some(isReported);
    if (isUsed) notice.attempt(update);
  });
  return node;
}

const isReported = (item) => item.record.reported;

/**
 * Reads back from the end as far as a reply that is `known`, so an update is one small page. A reply
 * whose index has changed does not count, because one before it may have been removed.
 */
async function newestReplies({ path, session }, known, signal) {
  const newer = [];
  const newest = (replies, isAll) => ({
    replies: replies.slice(-MAX_REPLIES),
    isAll: isAll && replies.length <= MAX_REPLIES,
  });
  for (let count = 0, limit = known.replies.length ? 10 : 200, edge; ; limit = 200) {
    const { items, more } = await storedPage(path, "earlier", edge, { signal, limit });
    for (const [offset, { id, record }] of items.entries()) {
      if (!record.reported) continue;
      const index = session.message_count - 1 - count - offset;
      const place = known.replies.findIndex((reply) => reply.id === id && reply.index === index);
      if (place >= 0) return newest([...known.replies.slice(0, place + 1), ...newer], known.isAll);
      newer.unshift({ id, index, ...record.reported });
    }
    [count, edge] = [count + items.length, items.at(-1)];
    if (!more || count >= MAX_READ || newer.length >= MAX_REPLIES) return newest(newer, !more);
  }
}

function chart({ replies, isAll }, goTo) {
  const total = (name) => replies.reduce((sum, reply) => sum + reply[name], 0);
  const peak = Math.max(...replies.map((reply) => reply.input_tokens));
  const isPriced = replies.every((reply) => reply.cost_usd !== null);
  const extent = (isAll ? "" : "last ") + counted(replies.length, "reply", "replies");
  const key = (kind, label, name) => el(`li.${kind}`, {}, label, el("b", {}, number(total(name))));
  const label = `Input and cached tokens for each reply, up to ${number(peak)}`;
  return [
    el(
      "div.caption",
      {},
      el("h2", {}, "Usage"),
      el("span.hint", {}, extent, isPriced && ` · ${dollars(total("cost_usd"))}`),
    ),
    el(
      "div.chart",
      { role: "img", "aria-label": label, "data-peak": number(peak) },
      replies.map((reply) => bar(reply, peak, goTo)),
    ),
    el(
      "ul.legend",
      {},
      key("input", "Input ", "input_tokens"),
      key("cached", "Cached ", "cached_tokens"),
    ),
  ];
}

function bar({ id, input_tokens, cached_tokens }, peak, goTo) {
  const title = `${number(input_tokens)} in, ${number(cached_tokens)} cached`;
  const node = el("span", { title, onclick: () => goTo(id, { focus: true }) });
  node.style.setProperty("--input", `${(100 * input_tokens) / (peak || 1)}%`);
  node.style.setProperty("--cached", `${(100 * cached_tokens) / (peak || 1)}%`);
  return node;
}
