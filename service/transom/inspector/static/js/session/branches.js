// A session's branches: messages that were set aside, which can be read and switched to.

import { confirm, openDialog } from "../dialog.js";
import { button, el, fill, redraw } from "../dom.js";
import { Notice, toast } from "../notice.js";
import { counted, fromNow } from "../words.js";
import { lossOfSwitch } from "./losses.js";
import { branchSlice } from "./slice.js";
import { Timeline } from "./timeline.js";
import { isConflict } from "./writer.js";

const EFFECT = "Switching puts these messages back, and sets aside those that took their place.";

export class Branches {
  node = el("section");

  constructor(inspection, { refresh, goTo }) {
    Object.assign(this, { inspection, refresh, goTo });
    const [title, list] = [el("summary"), el("ol.entries")];
    const details = el("details", {}, title, list);
    inspection.on("loaded", () => {
      const { branches } = inspection;
      const entry = (branch) =>
        el("li.caption", {}, this.#link(branch), el("span.hint", {}, fromNow(branch.created_at)));
      fill(title, counted(branches.length, "branch", "branches"));
      redraw(list, branches.toReversed().map(entry));
      redraw(this.node, branches.length > 0 && details);
    });
  }

  /** Links to the branches that follow a stored message. */
  after({ id }) {
    return this.inspection.branches.filter(({ after }) => after === id).map(this.#link);
  }

  #link = (branch) =>
    button(`Branch of ${counted(branch.message_count, "message")}`, () => this.#open(branch), {
      class: "link",
    });

  #open(branch) {
    // The page may catch up while the dialog is open, but the warning in it does not.
    const { path, access, visit, writer, etag } = this.inspection;
    const [notice, effect] = [new Notice(), el("p.hint")];
    const timeline = new Timeline("Branch", "Loading…", { notice, verdict: () => ({}) });
    const title = `A branch that was set aside ${fromNow(branch.created_at)}`;
    const submit = el("button.primary", { disabled: true }, "Switch to this branch");
    const activate = async () => {
      try {
        await writer.write("POST", `/branches/${branch.id}/activate`, undefined, etag);
      } catch (problem) {
        if (isConflict(problem)) dialog.close();
        throw problem;
      }
      dialog.close();
      toast("Switched to the branch.");
      this.inspection.until = undefined;
      if (await this.refresh()) this.goTo(null);
    };
    const attempt = () => submit.disabled || notice.attempt(activate);
    const close = button("Close", () => dialog.close());
    const dialog = access.read_only
      ? openDialog(title, timeline.node, notice.node, el("div.buttons", {}, close))
      : confirm(title, [timeline.node, effect, notice.node], submit, attempt);
    const load = async () => {
      timeline.show(await branchSlice(`${path}/branches/${branch.id}`, visit));
      const loss = await lossOfSwitch(path, branch, visit);
      fill(effect, EFFECT, loss && el("strong", {}, ` ${loss.text}`));
      submit.disabled = false;
    };
    notice.attempt(load, { retry: true });
  }
}
