// Checks the body of a request from `useChat`. It comes from a browser, so nothing in it is trusted.

import { safeValidateUIMessages, type UIMessage } from "ai";
import { TransomError } from "../errors.js";

export interface ChatRequest {
  id: string;
  earlier: UIMessage[];
  last: UIMessage;
  /** Whether the browser adds the reply to `last`, as it does after an approval or its own tool. */
  continues: boolean;
}

export async function parseRequest(body: unknown): Promise<ChatRequest> {
  const { id, messages, trigger, messageId } = (body ?? {}) as Record<string, unknown>;
  if (typeof id !== "string") {
    throw new TransomError("invalid_request", "The request's `id` must be a string.");
  }
  const chat = await checkMessages(messages);
  const [earlier, last] = [chat.slice(0, -1), chat.at(-1) ?? chat[0]];
  if (trigger === "regenerate-message") return { id, earlier, last, continues: false };
  // The browser would add the reply to that message, but the SDK runs only the last one's calls.
  if (earlier.some((message) => message.role === "assistant" && message.id === messageId)) {
    const detail = "Only the chat's last reply can be continued, and this call is in an older one.";
    throw new TransomError("invalid_request", detail);
  }
  return { id, earlier, last, continues: last.role === "assistant" };
}

/** The messages are kept as they came, since the SDK's parsed copy lacks fields it does not know. */
async function checkMessages(given: unknown): Promise<[UIMessage, ...UIMessage[]]> {
  const checked = await safeValidateUIMessages({ messages: given });
  if (!checked.success) {
    const detail =
      "`messages` must be a list of one `UIMessage` or more. The cause has the details.";
    throw new TransomError("invalid_request", detail, {}, { cause: checked.error });
  }
  const messages = given as [UIMessage, ...UIMessage[]];
  // Stored, it would let whoever controls the browser replace the session's system prompt.
  if (messages.some(({ role }) => role === "system")) {
    const detail = "`messages` may hold no system message. Give `instructions` instead.";
    throw new TransomError("invalid_request", detail);
  }
  return messages;
}
