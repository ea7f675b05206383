// What went wrong, or right, in plain words.

import { Problem } from "./api.js";
import { button, el, fill } from "./dom.js";

export class Notice {
  node = el("div.notice", { role: "alert" });

  /** `subject` names the write that this notice is about, if it is about one. */
  constructor(subject) {
    this.subject = subject;
  }

  show(...content) {
    fill(this.node, content);
  }

  clear() {
    this.show();
  }

  /** Runs `work`, and says whether it succeeded. With `retry`, a failure offers another go. */
  async attempt(work, { retry = false } = {}) {
    try {
      await work();
      this.clear();
      return true;
    } catch (error) {
      if (error.name === "AbortError") return false;
      if (!(error instanceof Problem)) throw error;
      const again = retry && button("Try again", () => this.attempt(work, { retry }));
      this.fail(error, this.subject ?? error.subject, again);
      return false;
    }
  }

  /** Shows a problem. `subject` names the write that it stopped, if any. */
  fail(problem, subject, remedy) {
    this.show(el("span", {}, explain(problem)), remedy);
    // A write goes on after its dialog or its page has gone, and must not fail unseen.
    if (subject && !this.node.checkVisibility()) showBanner(subject, problem);
  }
}

export function explain(problem) {
  const advice = " It is safe to try again: this will not be stored twice.";
  return reason(problem) + (problem.uncertain ? advice : "");
}

function reason(problem) {
  switch (problem.code) {
    case "unreachable":
      return "The server is not answering. Nothing that you typed is lost.";
    case "version_conflict":
      return "Someone else changed this session, so nothing was written. Check the latest version, then try again.";
    default:
      return problem.detail;
  }
}

const banners = document.getElementById("banners");

/** Says above every page that a write failed. It stays until it is dismissed, or another is tried. */
export function showBanner(subject, problem) {
  const outcome = problem.uncertain ? "may not have been stored" : "failed";
  const banner = el(
    "div.notice",
    { role: "alert", "data-subject": subject },
    el("span", {}, `${subject} ${outcome}. ${reason(problem)}`),
    button("Dismiss", () => banner.remove()),
  );
  banners.append(banner);
}

export function dismissBanners(subject) {
  for (const banner of [...banners.children])
    if (banner.dataset.subject === subject) banner.remove();
}

let fading;

export function toast(...content) {
  const node = fill(document.getElementById("toast"), content);
  clearTimeout(fading);
  fading = setTimeout(() => fill(node), 3000);
}
