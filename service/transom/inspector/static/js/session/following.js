// Keeps a session's page current, for as long as someone can see it.

import { Notice } from "../notice.js";

/** Milliseconds between checks. The pause grows while the session is quiet. */
const PAUSE = { min: 2000, max: 10_000, growth: 1.25 };

/** Starts following, and gives the place where a failure shows. */
export function follow(inspection) {
  const { visit } = inspection;
  const notice = new Notice();
  let [pause, timer] = [PAUSE.min];

  function schedule(delay) {
    clearTimeout(timer);
    if (!document.hidden && !visit.aborted) timer = setTimeout(check, delay);
  }

  async function check() {
    // A dialog asks about the version that is behind it.
    if (!document.querySelector("dialog[open]")) await notice.attempt(() => inspection.catchUp());
    schedule(pause);
    pause = Math.min(PAUSE.max, pause * PAUSE.growth);
  }

  inspection.on("loaded", () => {
    notice.clear();
    schedule((pause = PAUSE.min));
  });
  document.addEventListener("visibilitychange", () => schedule(0), { signal: visit });
  visit.addEventListener("abort", () => clearTimeout(timer));
  return notice.node;
}
