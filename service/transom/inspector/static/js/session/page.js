// A session's page: joins the state to its views.

import { button, el, fill, form } from "../dom.js";
import { Notice, toast } from "../notice.js";
import { listLink, remember, sessionLink } from "../route.js";
import { Actions } from "./actions.js";
import { Branches } from "./branches.js";
import { budgetBar } from "./budget.js";
import { composer } from "./composer.js";
import { Controls } from "./controls.js";
import { facts } from "./facts.js";
import { follow } from "./following.js";
import { Inspection } from "./inspection.js";
import { momentOf } from "./moment.js";
import { recalled } from "./recalled.js";
import { aboutReply } from "./reply.js";
import { queryOf, trialIn } from "./settings.js";
import { status, warnings } from "./status.js";
import { Strip } from "./strip.js";
import { usageChart } from "./usage.js";
import { Views } from "./views.js";

export async function sessionPage(page, { id, query, access, signal }) {
  const inspection = new Inspection(id, access, signal);
  const until = query.until?.startsWith("msg_") ? query.until : undefined;
  Object.assign(inspection, { trial: trialIn(query), until });
  const { node, views } = assemble(inspection);
  const at = query.at ?? until;
  await inspection.load(at);
  const address = () => remember(sessionLink(id, { at: query.at, ...queryOf(inspection) }));
  inspection.on("fitted", address);
  fill(page, node);
  await views.goTo(at ?? null, { focus: Boolean(at), words: query.q });
}

function assemble(inspection) {
  const notice = new Notice();
  const refresh = () => notice.attempt(() => inspection.load(), { retry: true });
  const refit = () => notice.attempt(() => inspection.refit(), { retry: true });
  const asOf = (id) => {
    inspection.until = id;
    refit();
  };
  const asOfMessage = (item) =>
    notice.attempt(async () => {
      const id = await momentOf(inspection, item);
      if (id) asOf(id);
      else toast("No message came before this reply.");
    });
  const goTo = (ref, options) => views.goTo(ref, options);
  const appended = async () => (await refresh()) && goTo(null);

  const strip = new Strip(inspection, goTo);
  const controls = new Controls(inspection, { refit, refresh });
  const alerts = status(inspection, {
    tryOut: (changes) => controls.tryOut(changes),
    asOf,
    refresh,
  });
  const { buttons } = new Actions(inspection, { refresh, asOf: asOfMessage });
  const branches = new Branches(inspection, { refresh, goTo });
  const views = new Views(inspection, {
    notice,
    buttons,
    footer: (item) => [aboutReply(inspection, item), branches.after(item)],
    inView: (...view) => strip.mark(...view),
  });

  const panel = el(
    "aside.panel",
    { "aria-label": "Policy and details" },
    controls.node,
    warnings(inspection, goTo),
    usageChart(inspection, goTo),
    recalled(inspection, goTo),
    branches.node,
    facts(inspection),
  );
  const node = el(
    "div.session-page",
    {},
    el("section.overview", { "aria-label": "The window" }, budgetBar(inspection), strip.node),
    el(
      "div.toolbar",
      {},
      views.switcher,
      search(inspection),
      button("Refresh", refresh, { "data-key": "r" }),
      opener(panel),
    ),
    panel,
    el("div.alerts", {}, alerts, notice.node, follow(inspection)),
    el("div.views", {}, views.history.node, views.sent.node),
    !inspection.access.read_only && composer(inspection, appended),
  );
  inspection.on("busy", () => node.classList.toggle("busy", inspection.isBusy));
  return { node, views };
}

function search(inspection) {
  const input = el("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search this session",
    "data-key": "/",
  });
  const link = () =>
    listLink({ q: input.value, session_id: inspection.id, ...queryOf(inspection) });
  return form("form", () => (location.hash = link()), input);
}

/** On a narrow screen, the panel shows only when asked for. */
function opener(panel) {
  const toggle = () => (node.ariaExpanded = panel.classList.toggle("open"));
  const node = button("Policy", toggle, { class: "narrow", "aria-expanded": "false" });
  return node;
}
