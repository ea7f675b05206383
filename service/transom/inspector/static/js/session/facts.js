// The session's own settings and metadata.

import { el, isGiven, redraw } from "../dom.js";
import { listLink } from "../route.js";
import { counted, fromNow, moment } from "../words.js";

export function facts(inspection) {
  const node = el("section");
  inspection.on("loaded", () => {
    const { session, json } = inspection;
    const metadata =
      json
        .get("metadata")
        ?.entries()
        .map(([key, { plain }]) => [key, plain]) ?? [];
    const { owner } = session;
    redraw(
      node,
      el("h2", {}, "Session"),
      table([
        ["Owner", owner && el("a", { href: listLink({ owner }) }, owner)],
        ["Stored", counted(session.token_count, "token")],
        ["Cap", session.max_stored_messages && counted(session.max_stored_messages, "message")],
        ["Format", session.format],
        ["Version", String(session.version)],
        ["Written", time(session.updated_at)],
        ["Expires", session.expires_at && time(session.expires_at)],
      ]),
      metadata.length > 0 && [el("h2", {}, "Metadata"), table(metadata)],
    );
  });
  return node;
}

/** Names and their values. A row whose value is null or false is left out. */
export const table = (rows) =>
  el(
    "dl.facts",
    {},
    rows.map(([name, value]) => isGiven(value) && [el("dt", {}, name), el("dd", {}, value)]),
  );

const time = (when) => el("time", { datetime: when, title: moment(when) }, fromNow(when));
