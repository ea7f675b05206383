// The first page: sessions, last written first, and a search of what was said in them.

import { button, el, fill, form } from "../dom.js";
import { listLink, remember, sessionLink } from "../route.js";
import { viewIn } from "../session/settings.js";
import { debounced, superseding } from "../timing.js";
import { hits } from "./hits.js";
import { sessions } from "./sessions.js";

export function listPage(page, { query, access, signal: visit }) {
  const [results, nextSearch] = [el("div.results"), superseding()];
  const search = el("input", {
    type: "search",
    value: query.q,
    placeholder: "Search messages and session ids",
    "aria-label": "Search",
    "data-key": "/",
    oninput: debounced(show, 200),
  });

  const owner = ownerForm(query);

  function show() {
    if (visit.aborted) return;
    query.q = search.value.trim() || undefined;
    remember(listLink(query));
    const signal = nextSearch();
    fill(
      results,
      !query.session_id && sessions(query, access, signal, () => (owner.hidden = false)),
      (query.q || query.session_id) && hits(query, signal),
    );
  }

  const bar = el("div.searchbar", {}, form("form", show, search), owner, filterForm(query));
  fill(page, el("div.list-page", {}, bar, activeFilters(query), results));
  show();
}

/** It stays hidden until a session turns out to have an owner. */
function ownerForm(query) {
  const input = el("input", { placeholder: "Owner", "aria-label": "Owner filter", required: true });
  const filter = () => (location.hash = listLink({ ...query, owner: input.value.trim() || null }));
  return Object.assign(form("form.owner", filter, input), { hidden: !query.owner });
}

function filterForm(query) {
  if (query.session_id)
    return el("a", { href: sessionLink(query.session_id, viewIn(query)) }, "Back to the session");
  const input = el("input", {
    placeholder: "Metadata: key=value",
    "aria-label": "Metadata filter",
    pattern: "[^=]+=.*",
    title: "key=value",
    required: true,
  });
  const add = () => {
    const [, key, value] = input.value.match(/([^=]+)=(.*)/);
    location.hash = listLink({ ...query, [`metadata.${key.trim()}`]: value.trim() });
  };
  return form("form", add, input, el("button", {}, "Filter"));
}

function activeFilters(query) {
  const names = Object.keys(query).filter((name) => /^(metadata\.|session_id$|owner$)/.test(name));
  const chip = (name) => {
    const label = `${name.replace(/^metadata\./, "")}=${query[name]}`;
    // A trial belongs to the session, and goes with it.
    const rest = () => (name === "session_id" ? { q: query.q } : { ...query, [name]: null });
    const remove = () => (location.hash = listLink(rest()));
    return button(`${label} ×`, remove, {
      class: "chip on",
      "aria-label": `Remove filter ${label}`,
    });
  };
  return el("div.chips", {}, names.map(chip));
}
