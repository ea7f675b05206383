// Messages that match a search. Each opens its session at that place.

import { read } from "../api.js";
import { el, fill } from "../dom.js";
import { markWords } from "../marks.js";
import { readMessage } from "../message/parts.js";
import { sessionLink } from "../route.js";
import { viewIn } from "../session/settings.js";
import { fromNow } from "../words.js";
import { paged } from "./paged.js";
import { filtersOf } from "./sessions.js";

export function hits(query, signal) {
  const { q, session_id, owner } = query;
  if (!q) return el("p.hint", {}, "Type words to find in this session.");
  const [list, empty] = [el("ol.hits"), el("p.hint")];

  async function load(after) {
    const { json } = await read("v1/search", { q, session_id, owner, after, limit: 30 }, signal);
    list.append(
      ...json
        .get("data")
        .items()
        .map((record) => hit(record, query)),
    );
    const next = json.get("next")?.value;
    fill(empty, !list.children.length && `No ${next ? "recent " : ""}message has those words.`);
    return next;
  }

  const ignoresFilters = Object.keys(filtersOf(query)).some((name) => name !== "owner");
  const title = ignoresFilters ? "Messages, whatever their session’s metadata" : "Messages";
  return el("section", {}, el("h2", {}, title), list, empty, paged("More messages", load));
}

function hit(record, query) {
  const { id, session_id, snippet, created_at } = record.value;
  const { role } = readMessage(record.get("message"));
  const about = [
    el("strong", {}, session_id),
    el("span", {}, role),
    el("span", {}, fromNow(created_at)),
  ];
  const href = sessionLink(session_id, {
    at: id,
    q: query.q,
    ...(query.session_id && viewIn(query)),
  });
  const text = el("p", {}, snippet);
  markWords(text, query.q);
  return el("li", {}, el("a", { href }, el("div.about", {}, about), text));
}
