// The table of sessions.

import { ifMissing, read, sessionPath } from "../api.js";
import { copy, curl } from "../clipboard.js";
import { button, el, fill } from "../dom.js";
import { listLink, sessionLink } from "../route.js";
import { fromNow, moment, number } from "../words.js";
import { paged } from "./paged.js";

const COLUMNS = {
  Session: "",
  Owner: ".owner.wide",
  Metadata: "",
  Model: ".wide",
  Messages: ".figure",
  Tokens: ".figure.wide",
  Written: ".figure",
};
const FIRST = {
  id: "hello",
  system_prompt: "Be brief.",
  messages: [{ role: "user", content: "What is a transom?" }],
};

export const filtersOf = (query) =>
  Object.fromEntries(Object.entries(query).filter(([name]) => /^(metadata\.|owner$)/.test(name)));

export function sessions(query, access, signal, foundOwner) {
  const [body, empty, seen] = [el("tbody"), el("div"), new Set()];
  const heads = Object.entries(COLUMNS).map(([name, kind]) => el(`th${kind}`, {}, name));
  const table = el("table", { hidden: true }, el("thead", {}, el("tr", {}, heads)), body);

  async function load(after) {
    const { found, next } = await find(query, after, signal);
    for (const session of found) {
      if (!seen.has(session.value.id)) body.append(row(session, query));
      seen.add(session.value.id);
    }
    if (found.some(({ value }) => value.owner)) {
      table.classList.add("owned");
      foundOwner();
    }
    table.hidden = !seen.size;
    fill(empty, table.hidden && nothing(query, access, next));
    return next;
  }

  const footer = paged(query.q ? "Look through older sessions" : "Older sessions", load);
  return el("section", { "aria-label": "Sessions" }, table, empty, footer);
}

/** The API does not search ids, so they are sifted here. A whole id is found however old it is. */
async function find(query, after, signal) {
  const [filters, sought] = [filtersOf(query), query.q?.toLowerCase() ?? ""];
  const { json } = await read(
    "v1/sessions",
    { ...filters, after, limit: sought ? 500 : 50 },
    signal,
  );
  const found = json
    .get("data")
    .items()
    .filter(({ value }) => value.id.toLowerCase().includes(sought));
  const next = json.get("next")?.value;
  if (sought && next && !after && !Object.keys(filters).length && !/\/|^\.\.?$/.test(sought)) {
    const exact = await read(sessionPath(query.q), {}, signal).catch(ifMissing);
    if (exact) found.unshift(exact.json);
  }
  return { found, next };
}

function row(json, query) {
  const session = json.value;
  const chip = ([key, { plain }]) => {
    const href = listLink({ ...filtersOf(query), [`metadata.${key}`]: plain });
    return el("a.chip", { href, title: `Filter by ${key}` }, `${key}=${plain}`);
  };
  const { owner } = session;
  const byOwner = { href: listLink({ ...filtersOf(query), owner }), title: "Filter by owner" };
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, el("a", { href: sessionLink(session.id) }, session.id)),
    el("td.owner.wide", {}, owner && el("a", byOwner, owner)),
    el("td", {}, el("div.chips", {}, json.get("metadata")?.entries().slice(0, 6).map(chip))),
    el("td.wide", {}, session.model),
    el("td.figure", {}, number(session.message_count)),
    el("td.figure.wide", {}, number(session.token_count)),
    el("td.figure", { title: moment(session.updated_at) }, fromNow(session.updated_at)),
  );
}

function nothing(query, access, more) {
  if (query.q) return el("p.hint", {}, `No ${more ? "recent " : ""}session has that in its id.`);
  if (Object.keys(filtersOf(query)).length)
    return el("p.hint", {}, "No session matches the filters.");
  const command = curl("v1/sessions", FIRST, access);
  return el(
    "div.welcome.stack",
    {},
    el("h2", {}, "No sessions yet"),
    el(
      "p",
      {},
      "A session holds one conversation. Make the first, and see what its model would be sent.",
    ),
    el("pre", {}, command),
    el(
      "div.buttons",
      {},
      button("Copy the command", () => copy(command, "the command"), { class: "primary" }),
      button("Refresh", () => location.reload()),
    ),
  );
}
