// What else is lost when a message is edited or removed, or a branch is switched to. Each loss is
// `{text}`, with `isSummary` if it is the summary and the page offers to keep it.

import { ifMissing, read } from "../api.js";
import { number } from "../words.js";
import { placeOf } from "./place.js";

export async function lossesOfEdit(path, item) {
  const { tokens, tokens_given, original } = item.record;
  return [
    await summaryLoss(path, item),
    tokens_given && {
      text: `Its given count of ${number(tokens)} tokens will be replaced by Transom’s own.`,
    },
    original !== undefined && {
      text: "Its “original”, the form in which a framework stored it, will be deleted.",
    },
  ].filter(Boolean);
}

export async function lossesOfRemoval(path, item) {
  return (await Promise.all([summaryLoss(path, item), branchLoss(path, item)])).filter(Boolean);
}

export async function lossOfSwitch(path, { after }, signal) {
  const summary = await readSummary(path, signal);
  if (!summary?.through || (after && placeOf(summary.through) <= placeOf(after))) return null;
  return { text: `It also deletes the summary, which covers those.${ifLastCopy(summary)}` };
}

const readSummary = async (path, signal) =>
  (await read(`${path}/summary`, {}, signal).catch(ifMissing))?.json.value;

const ifLastCopy = (summary) =>
  summary.covers_evicted ? " It is all that is left of the evicted messages." : "";

async function summaryLoss(path, { id, role }) {
  const summary = await readSummary(path);
  if (!summary?.through || placeOf(summary.through) < placeOf(id)) return null;
  // An automatic summary outlives a change to a system message, but the API does not tell which it is.
  const unless = ["system", "developer"].includes(role) ? ", unless Transom wrote it" : "";
  return {
    text: `The summary covers this message, so it will be deleted${unless}.${ifLastCopy(summary)}`,
    isSummary: true,
  };
}

async function branchLoss(path, { id }) {
  let [count, after] = [0];
  do {
    const page = (await read(`${path}/branches`, { after })).json.value;
    count += page.data.filter((branch) => branch.after === id).length;
    after = page.has_more && page.next;
  } while (after);
  const branches = count === 1 ? "1 branch that follows" : `${count} branches that follow`;
  return count > 0 && { text: `${branches} this message will be erased.` };
}
