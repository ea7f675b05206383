// What must be known to read the window rightly: why there is none, its moment and its warnings.

import { button, el, redraw } from "../dom.js";
import { counted, number } from "../words.js";
import { faultOf } from "./faults.js";
import { isTransient } from "./preview.js";

const MAX_WARNINGS = 20;

export function status(inspection, { tryOut, asOf, refresh }) {
  const [problem, moment] = [
    el("div.notice", { role: "alert" }),
    el("div.notice.calm", { role: "status" }),
  ];
  inspection.on("fitted", () => {
    redraw(
      problem,
      inspection.problem && [
        el("span", {}, faultOf(inspection.problem).summary),
        remedy(inspection, tryOut, refresh),
      ],
    );
    redraw(
      moment,
      inspection.until && [
        el("span", {}, asOfWhen(inspection)),
        button("Back to now", () => asOf()),
      ],
    );
  });
  return [problem, moment];
}

export function warnings(inspection, goTo) {
  const node = el("section.warnings");
  inspection.on("fitted", () => {
    const all = inspection.fit?.window.warnings ?? [];
    const entry = ({ code, detail, message_id }) => {
      const link =
        message_id && button("Show", () => goTo(message_id, { focus: true }), { class: "link" });
      return el("li", {}, el("div.caption", {}, el("code", {}, code), link), detail);
    };
    const title =
      counted(all.length, "warning") + (all.length > MAX_WARNINGS ? `, first ${MAX_WARNINGS}` : "");
    redraw(
      node,
      all.length > 0 && [el("h2", {}, title), el("ul", {}, all.slice(0, MAX_WARNINGS).map(entry))],
    );
  });
  return node;
}

function remedy({ problem, suggestion }, tryOut, refresh) {
  if (!suggestion) return isTransient(problem) && button("Try again", refresh);
  const values = Object.values(suggestion).map((value) => value.toLocaleString("en"));
  return button(`Try ${values.join(" and ")}`, () => tryOut(suggestion));
}

function asOfWhen({ fit, session }) {
  if (!fit) return "This is the window as of an earlier message.";
  const position = fit.window.message_ids.length + fit.window.dropped.messages;
  return `The window as of message ${number(position)} of ${number(session.message_count)}, under this policy: the input to the next reply.`;
}
