// The messages that a window recalled, each with a link to its source.

import { ifMissing, read, sessionPath } from "../api.js";
import { el, redraw } from "../dom.js";
import { paged } from "../list/paged.js";
import { textsOf } from "../message/parts.js";
import { sessionLink } from "../route.js";
import { counted } from "../words.js";
import { storedItem } from "./slice.js";

const AT_ONCE = 10;
const QUOTED = 200;

export function recalled(inspection, goTo) {
  const node = el("section");
  let shown;
  // A source in this session is reached without leaving the page, so that the trial stays.
  const visit = (click, { session_id, message_id }) => {
    if (session_id !== inspection.id || click.ctrlKey || click.metaKey) return;
    click.preventDefault();
    goTo(message_id, { focus: true });
  };
  inspection.on("fitted", () => {
    const sources = inspection.fit?.window.recalled;
    const ids = sources?.map((source) => source.message_id).join();
    if (ids !== shown) redraw(node, recalledList(sources, visit, node.firstChild?.open));
    shown = ids;
  });
  return node;
}

/** The sources are read only once the list is opened. */
export function recalledList(sources, visit, open = false) {
  if (!sources?.length) return null;
  const list = el("ol.entries");
  const load = async (start = 0) => {
    const some = sources.slice(start, start + AT_ONCE);
    list.append(...(await Promise.all(some.map((source) => entry(source, visit)))));
    return start + AT_ONCE < sources.length && start + AT_ONCE;
  };
  const title = el("summary", {}, counted(sources.length, "recalled message"));
  const node = el("details", { open }, title, list);
  node.addEventListener("toggle", () => node.append(paged("More", load)), { once: true });
  return node;
}

async function entry(source, visit) {
  const { session_id, message_id, excerpt } = source;
  const found = await read(`${sessionPath(session_id)}/messages/${message_id}`).catch(ifMissing);
  if (!found) return el("li.hint", {}, `A message that is no longer in ${session_id}.`);
  const { role, parts } = storedItem(found.json);
  const text = textsOf(parts).map(({ value }) => value.slice(0, QUOTED));
  const href = sessionLink(session_id, { at: message_id });
  const link = el("a", { href, onclick: (click) => visit?.(click, source) }, session_id);
  const about = el("span.hint", {}, role, excerpt && ", in part");
  return el("li", {}, el("div.caption", {}, link, about), el("p", {}, text.join(" ")));
}
