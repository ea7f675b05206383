// Stores the policy that is being tried, but asks first if it would leave the session no window.

import { confirm } from "../dialog.js";
import { el } from "../dom.js";
import { showBanner, toast } from "../notice.js";
import { faultOf } from "./faults.js";
import { isTransient, preview } from "./preview.js";

const NO_WINDOW = ["context_limit", "budget_required"];
const UNDECIDED = "The policy would give no window. Save it again to decide.";

/** The output format belongs to a request, so it is not saved. */
export async function savePolicy(inspection, { notice, refresh }) {
  const { path, visit, etag, writer } = inspection;
  const { model, output_format: _, ...policy } = inspection.trial;
  const write = () => writer.write("PATCH", "", JSON.stringify({ model, policy }), etag);

  async function save() {
    if (!(await notice.attempt(write))) return;
    toast(model ? "Saved the policy and the model." : "Saved the policy.");
    await refresh();
  }

  // The window on show may be of another moment or format than the one that the agent will get.
  // The check is part of the write, so it goes on after the page is left.
  const { problem } = await preview(path, { model, ...policy });
  if (problem && isTransient(problem)) notice.fail(problem, writer.subject);
  else if (!NO_WINDOW.includes(problem?.code)) await save();
  else if (visit.aborted) showBanner(writer.subject, { detail: UNDECIDED });
  else askFirst(problem, save);
}

function askFirst(problem, save) {
  const { summary, advice } = faultOf(problem);
  const body = [
    el("p", {}, problem.code === "context_limit" ? summary : advice),
    el("p.hint", {}, "Your agent’s requests for a window will fail, unless they set other limits."),
  ];
  const submit = el("button.danger", {}, "Save anyway");
  const dialog = confirm("Save a policy that gives no window?", body, submit, () => {
    dialog.close();
    return save();
  });
  submit.nextSibling.focus();
}
