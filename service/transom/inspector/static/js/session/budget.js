// How the budget is spent.

import { el, fill } from "../dom.js";
import { counted, number } from "../words.js";

const USES = {
  system: "System",
  summary: "Summary",
  context: "Context",
  history: "History",
  free: "Free",
};

export function budgetBar(inspection) {
  const [headline, share, legend] = [el("p.headline"), el("span.hint"), el("ul.legend")];
  const segments = Object.keys(USES).map((use) => [use, el(`span.${use}`)]);
  const bar = el(
    "div.bar",
    { "aria-hidden": "true" },
    segments.map(([, segment]) => segment),
  );

  inspection.on("fitted", () => {
    const { fit } = inspection;
    const spent = fit?.spending() ?? { free: 1 };
    for (const [use, segment] of segments) {
      segment.hidden = !spent[use];
      segment.style.flexGrow = spent[use] ?? 0;
    }
    fill(headline, fit ? usage(fit.window) : "No window");
    fill(share, fit && percentage(fit.window));
    fill(legend, fit && Object.keys(USES).map((use) => key(use, spent[use])));
  });

  const loading = el("span.hint.loading", {}, "Loading…");
  return el("div.gauge", {}, el("div.caption", {}, headline, loading, share), bar, legend);
}

function usage({ token_count, max_tokens }) {
  const limit =
    max_tokens === null ? " tokens, with no budget" : ` of ${counted(max_tokens, "token")}`;
  return [el("strong", {}, number(token_count)), limit];
}

function percentage({ token_count, max_tokens, exact }) {
  const share =
    max_tokens > 0 &&
    `${Math.floor((100 * token_count) / max_tokens) || (token_count ? "<1" : 0)}%`;
  return [share, exact ? "exact" : "estimated"].filter(Boolean).join(" · ");
}

const key = (use, tokens) =>
  el(`li.${use}`, { "data-none": !tokens }, USES[use], " ", el("b", {}, number(tokens)));
