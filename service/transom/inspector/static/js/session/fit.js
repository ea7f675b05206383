// Reads a window with its records: what became of each message, and where the tokens went.

import { meaningOf } from "../message/row.js";
import { placeOf } from "./place.js";
import { describeRange, isCut } from "./reasons.js";

export class Fit {
  #records = new Map();
  #warnings;
  #recalled;

  /** `last` is the id of the newest message that the window could have held. */
  constructor(json, sessionId, last) {
    this.json = json;
    this.window = json.value;
    this.end = last ? placeOf(last) : Infinity;
    this.#warnings = Map.groupBy(this.window.warnings, (warning) => warning.message_id);
    this.#recalled = new Set(
      this.window.recalled
        ?.filter((one) => one.session_id === sessionId)
        .map((one) => one.message_id),
    );
    for (const id of this.window.message_ids) this.#records.set(id, []);
    for (const record of this.window.records) {
      for (const id of record.message_ids) this.#records.get(id)?.push(record);
    }
  }

  /** The id of the last message that a limit dropped. */
  get cut() {
    return this.window.dropped.ranges.findLast(isCut)?.through;
  }

  /** What became of a stored message. */
  verdict({ id, pinned }) {
    const [records, warnings] = [this.#records.get(id), this.#warnings.get(id) ?? []];
    const notes = warnings.filter(({ code }) => code !== "truncated").map(({ detail }) => detail);
    if (!records && placeOf(id) > this.end) return { side: "later", fates: ["later"] };
    if (!records) return { side: "out", notes, ...this.#absence(id) };
    const mended = warnings.some((warning) => warning.code === "unanswered_tool_call");
    const changes = [
      ...records.flatMap((record) => record.changes),
      ...(mended ? ["repaired"] : []),
    ];
    // Content that went to Anthropic's `system` has no record.
    const reason = records[0]?.reason ?? (pinned ? "pinned" : "kept");
    const alone = records.length > 0 && records.every((record) => record.message_ids.length === 1);
    if (reason === "opener") notes.unshift(meaningOf(reason));
    if (reason === "pinned" && !pinned)
      notes.unshift("Pinned by its step, its turn or the policy.");
    return {
      side: "in",
      fates: fatesOf(reason, changes),
      notes,
      tokens: alone ? total(records) : undefined,
    };
  }

  /** Why a message is in the window, if it is. */
  reason(id) {
    const records = this.#records.get(id);
    return records && (records[0]?.reason ?? "pinned");
  }

  /** Tokens by use. The few that frame the whole request count as history. */
  spending() {
    const {
      usage: { system, summary, context },
      token_count,
      max_tokens,
    } = this.window;
    const history = token_count - system - summary - context;
    return {
      system,
      summary,
      context,
      history,
      free: Math.max(0, (max_tokens ?? 0) - token_count),
    };
  }

  /** The last message of each dropped run carries the reason for the run. */
  #absence(id) {
    const range = this.window.dropped.ranges.find(
      ({ from, through }) => placeOf(from) <= placeOf(id) && placeOf(id) <= placeOf(through),
    );
    const why = range && describeRange(range);
    const fates = [
      "dropped",
      this.#summarises(id) && "summarised",
      this.#recalled.has(id) && "recalled",
    ];
    return { fates: fates.filter(Boolean), why, boundary: range?.through === id && why };
  }

  #summarises(id) {
    const through = this.window.summary?.through;
    return Boolean(through) && placeOf(id) <= placeOf(through);
  }
}

const total = (records) => records.reduce((sum, record) => sum + record.tokens, 0);

/** A change says more than "kept", unless it is a cache mark. Conversion applies to all alike. */
export function fatesOf(reason, changes) {
  const marked = [...new Set(changes)].filter((change) => change !== "converted");
  const isChanged = marked.some((change) => change !== "cache_marks");
  return reason === "kept" && isChanged ? marked : [reason, ...marked];
}
