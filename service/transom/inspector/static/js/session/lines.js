// A window's own messages, as they are sent. A recorded window may have no records.

import { Json } from "../json.js";
import { readMessage } from "../message/parts.js";
import { fatesOf } from "./fit.js";

/** Each line has a `key` that lasts as the window moves, and `read()`, which makes its item. */
export function linesOf(json) {
  const { records } = json.value;
  const lines = json
    .get("messages")
    .items()
    .map((message, index) => {
      const { id, reason, changes, tokens } = records?.[index] ?? {};
      return { id, message, fates: reason && fatesOf(reason, changes), tokens };
    });
  if (json.get("system")) lines.unshift(systemLine(json));

  const uses = new Map();
  return lines.map(({ id, message, fates, tokens }, place) => {
    uses.set(id, (uses.get(id) ?? 0) + 1);
    const [key, verdict] = [`${id} ${uses.get(id)}`, { side: "in", fates, tokens }];
    return { key, read: () => ({ key, place, id, message, verdict, ...readMessage(message) }) };
  });
}

function systemLine(json) {
  const [system, { usage, records, messages }] = [json.get("system"), json.value];
  const parts = system.get("parts"); // Gemini's system text is itself a message.
  const content = parts ? `"parts":${parts.text}` : `"content":${system.text}`;
  const inList = records?.filter((_, index) => messages[index].role === "system");
  return {
    message: new Json(`{"role":"system",${content}}`),
    fates: ["system"],
    tokens: inList?.reduce((left, record) => left - record.tokens, usage.system),
  };
}
