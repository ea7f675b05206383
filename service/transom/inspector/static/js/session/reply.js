// What is known of a reply: what the provider reported, and the recorded window that produced it.

import { openDialog } from "../dialog.js";
import { button, el, fill } from "../dom.js";
import { content } from "../message/content.js";
import { Notice } from "../notice.js";
import { counted, dollars, moment, number } from "../words.js";
import { table } from "./facts.js";
import { linesOf } from "./lines.js";
import { firstDifference } from "./prefix.js";
import { recalledList } from "./recalled.js";
import { recordingFor } from "./recordings.js";
import { sentSlice } from "./slice.js";
import { Timeline } from "./timeline.js";

/** What goes under a stored message, if it is a reply. */
export function aboutReply(inspection, item) {
  const { reported } = item.record;
  return [
    reported && el("span", {}, usage(reported)),
    inspection.recordings.mayHave(item) &&
      button("Recorded window", () => openRecording(inspection, item.id), { class: "link" }),
  ];
}

function usage({ input_tokens, cached_tokens, output_tokens, cost_usd }) {
  const figures = [
    `${number(input_tokens)} in`,
    `${number(cached_tokens)} cached`,
    `${number(output_tokens)} out`,
    cost_usd !== null && dollars(cost_usd),
  ];
  return figures.filter(Boolean).join(" · ");
}

function openRecording({ path, visit }, replyId) {
  const [body, notice] = [el("div.stack", {}, el("p.hint", {}, "Loading…")), new Notice()];
  const close = button("Close", () => dialog.close(), { autofocus: true });
  const title = "The window that produced this reply";
  const dialog = openDialog(title, body, notice.node, el("div.buttons", {}, close));
  const load = async () => {
    const { recording, previous } = await recordingFor(path, replyId, visit);
    if (recording) await show(body, recording, previous, notice);
    else fill(body, el("p", {}, "It was not recorded, or its recording has expired."));
  };
  notice.attempt(load, { retry: true });
}

async function show(body, recording, previous, notice) {
  const lines = linesOf(recording);
  const difference = previous && firstDifference(previous, recording);
  const lastShared = lines[difference?.shared - 1]?.key;
  const timeline = new Timeline("Recorded window", "Nothing of it is left.", {
    notice,
    verdict: ({ key, verdict }) => ({
      ...verdict,
      boundary: key === lastShared && "The same as the window before, up to here",
    }),
  });
  const isIncomplete = [recording, previous].some((each) => each?.value.erased.length);
  const rows = [...factsOf(recording.value), ["Prefix", describe(difference, isIncomplete)]];
  fill(body, table(rows), recalledList(recording.value.recalled), timeline.node);
  timeline.show(await sentSlice(lines, { from: Math.max(0, (difference?.shared ?? 0) - 5) }));
  timeline.reveal(lines[difference?.shared]?.key ?? lastShared, { end: "earlier" });
}

function factsOf({ created_at, model, token_count, max_tokens, dropped, reported, erased }) {
  const budget = max_tokens === null ? "" : ` of ${number(max_tokens)}`;
  const missing = counted(erased.length, "message");
  return [
    ["Served", `${moment(created_at)}, for ${model}`],
    [
      "Size",
      `${number(token_count)}${budget} tokens, ${counted(dropped.messages, "message")} dropped`,
    ],
    ["Reported", reported && usage(reported)],
    ["Missing", erased.length > 0 && `${missing}, edited or erased since`],
  ];
}

function describe(difference, isIncomplete) {
  if (!difference) return "No earlier window is recorded.";
  const { setting, shared, replaced } = difference;
  if (setting) return `Differs from the window before from the start: the ${setting} changed.`;
  const caveat = isIncomplete && " Messages that were edited or erased since cannot be compared.";
  if (!replaced) return ["Begins with the whole of the window before.", caveat];
  return [
    `First differs at message ${number(shared + 1)}, where the window before had this.`,
    caveat,
    el("div.quoted", {}, content(replaced.parts)),
  ];
}
