// How a `UIMessage` is stored, and read back.
//
// It becomes one `ModelMessage` or several, since each step of a tool loop has its own. The first
// has the `UIMessage`'s id as its `external_id`, and the others have that id with a number, such as
// `Xk3:1`. The last has the whole `UIMessage` in `original`, since a cap evicts that one last.

import type { ModelMessage, UIMessage } from "ai";
import type { Schemas } from "../api.js";
import { escapeName } from "../wire.js";
import { toStored } from "./files.js";

export interface Original {
  /** Null if the message is not the last of its `UIMessage`, or the reply is still running. */
  ui_message: UIMessage | null;
  /** The turn that may write what follows. See `Writer`. */
  turn?: string;
}

export interface Envelope {
  message: ModelMessage;
  external_id: string;
  original: Original;
}

/** One with nothing for the model, such as a reply that was stopped at once, is stored empty. */
export function envelopesOf(message: UIMessage, converted: ModelMessage[]): Envelope[] {
  const filled = converted.filter(({ content }) => content.length > 0);
  const stored = filled.length ? filled : [{ role: message.role, content: [] } as ModelMessage];
  return stepEnvelopes(message.id, stored, 0).map((envelope, index) =>
    index === stored.length - 1 ? { ...envelope, original: { ui_message: message } } : envelope,
  );
}

/** Messages that belong to the `UIMessage` with this id, and follow its first `offset`. */
export function stepEnvelopes(id: string, messages: ModelMessage[], offset: number): Envelope[] {
  return messages.map((message, index) => ({
    message: toStored(withInputs(message)),
    // Escaping leaves no "/", which Transom bars, and no ":", so two ids never collide.
    external_id: escapeName(id) + (offset + index === 0 ? "" : `:${offset + index}`),
    original: { ui_message: null },
  }));
}

/** The SDK drops the input of a failed call if it was null, and no provider takes such a call. */
function withInputs(message: ModelMessage): ModelMessage {
  if (message.role !== "assistant" || typeof message.content === "string") return message;
  const content = message.content.map((part) =>
    part.type === "tool-call" ? { ...part, input: part.input ?? {} } : part,
  );
  return { ...message, content };
}

export function originalOf({ original }: Schemas["Record"]): Original | undefined {
  const isOurs = typeof original === "object" && original !== null && "ui_message" in original;
  return isOurs ? (original as Original) : undefined;
}

/** The `UIMessage` that ends at this record, if any. Another client's message gives its text. */
export function uiMessageOf(record: Schemas["Record"]): UIMessage | null {
  const original = originalOf(record);
  if (original) return original.ui_message;
  const { role, content } = record.message as ModelMessage;
  if (role !== "user" && role !== "assistant") return null;
  const texts =
    typeof content === "string"
      ? [content]
      : content.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const parts = texts.map((text) => ({ type: "text" as const, text }));
  return parts.length ? { id: record.external_id ?? record.id, role, parts } : null;
}
