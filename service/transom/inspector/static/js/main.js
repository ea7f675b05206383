// Finds out what the caller may do, then shows the page that the address names.

import { readAccess } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { button, el, fill } from "./dom.js";
import { guardDrafts } from "./drafts.js";
import { currentKey, forgetKey } from "./key.js";
import { listPage } from "./list/page.js";
import { Notice } from "./notice.js";
import { currentRoute } from "./route.js";
import { sessionPage } from "./session/page.js";
import { listenForShortcuts, showShortcuts } from "./shortcuts.js";
import { superseding } from "./timing.js";

const page = document.getElementById("page");
const nextVisit = superseding();

function visit() {
  const [route, signal, notice] = [currentRoute(), nextVisit(), new Notice()];
  closeDialogs();
  document.title = `${route.sessionId ?? "Sessions"} · Transom`;
  fill(document.getElementById("title"), route.sessionId ?? "Sessions");
  fill(page, notice.node);
  notice.attempt(() => open(route, signal), { retry: true });
}

async function open({ sessionId, query }, signal) {
  const access = await readAccess(signal);
  showAccess(access);
  if (sessionId) await sessionPage(page, { id: sessionId, query, access, signal });
  else listPage(page, { query, access, signal });
}

function showAccess({ tenant, read_only }) {
  fill(
    document.getElementById("access"),
    read_only && el("span.tag", {}, "Read-only"),
    currentKey() && [
      el("span.tenant", { title: "Tenant" }, tenant),
      button("Forget key", forgetKey),
    ],
    button("?", showShortcuts, { "data-key": "?", "aria-label": "Keyboard shortcuts" }),
  );
}

addEventListener("hashchange", visit);
listenForShortcuts();
guardDrafts();
visit();
