// A session's page: joins the state to its views.

import { button, el, fill, form } from "../dom.js";
import { Notice } from "../notice.js";
import { listLink, remember, sessionLink } from "../route.js";
import { Actions } from "./actions.js";
import { budgetBar } from "./budget.js";
import { composer } from "./composer.js";
import { Controls } from "./controls.js";
import { facts } from "./facts.js";
import { Inspection } from "./inspection.js";
import { queryOf, trialIn } from "./settings.js";
import { status, warnings } from "./status.js";
import { Strip } from "./strip.js";
import { Views } from "./views.js";

export async function sessionPage(page, { id, query, access, signal }) {
  const inspection = new Inspection(id, access, signal);
  const until = query.until?.startsWith("msg_") ? query.until : undefined;
  Object.assign(inspection, { trial: trialIn(query), until });
  const { node, views } = assemble(inspection);
  const at = query.at ?? until;
  await inspection.load(at);
  const address = () =>
    remember(
      sessionLink(id, { at: query.at, ...queryOf(inspection.trial), until: inspection.until }),
    );
  inspection.on("fitted", address);
  fill(page, node);
  await views.goTo(at ?? null, { focus: Boolean(at) });
}

function assemble(inspection) {
  const notice = new Notice();
  const refresh = () => notice.attempt(() => inspection.load(), { retry: true });
  const refit = () => notice.attempt(() => inspection.refit(), { retry: true });
  const asOf = (id) => {
    inspection.until = id;
    refit();
  };
  const goTo = (ref, options) => views.goTo(ref, options);
  const appended = async () => (await refresh()) && goTo(null);

  const strip = new Strip(inspection, goTo);
  const controls = new Controls(inspection, { refit, refresh });
  const alerts = status(inspection, {
    setBudget: (tokens) => controls.setBudget(tokens),
    asOf,
    refresh,
  });
  const { buttons } = new Actions(inspection, { refresh, asOf: ({ id }) => asOf(id) });
  const views = new Views(inspection, { notice, buttons, inView: (...ids) => strip.mark(...ids) });

  const panel = el(
    "aside.panel",
    { "aria-label": "Policy and details" },
    controls.node,
    warnings(inspection, goTo),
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
    el("div.alerts", {}, alerts, notice.node),
    el("div.views", {}, views.history.node, views.sent.node),
    !inspection.access.read_only && composer(inspection, appended),
  );
  return { node, views };
}

function search({ id }) {
  const input = el("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search this session",
    "data-key": "/",
  });
  return form("form", () => (location.hash = listLink({ q: input.value, session_id: id })), input);
}

/** On a narrow screen, the panel shows only when asked for. */
function opener(panel) {
  const toggle = () => (node.ariaExpanded = panel.classList.toggle("open"));
  const node = button("Policy", toggle, { class: "narrow", "aria-expanded": "false" });
  return node;
}
