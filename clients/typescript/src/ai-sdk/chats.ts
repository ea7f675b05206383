import { safeValidateUIMessages, type ToolSet, type UIMessage } from "ai";
import type { Schemas } from "../api.js";
import { Transom } from "../client.js";
import { TransomError } from "../errors.js";
import { uiMessageOf } from "./envelopes.js";
import { findSession } from "./session.js";
import { beginTurn, type Turn, type TurnOptions } from "./turn.js";
import { Writer } from "./writer.js";

const PAGE_SIZE = 1000;

export interface ChatsOptions {
  /** By default a client with the environment's URL and key. */
  client?: Transom;
  /** Gets each warning of a window or a write. By default it goes to the console. */
  onWarning?: (warning: Schemas["Notice"], id: string) => void;
  /** Gets the cause when a reply cannot be stored. By default it goes to the console. */
  onError?: (error: unknown, id: string) => void;
}

/** Keeps the conversations of `useChat`, each in a session with the chat's id. */
export class TransomChats<Message extends UIMessage = UIMessage> {
  readonly #options: Required<ChatsOptions>;

  constructor({
    client = new Transom(),
    onWarning = logWarning,
    onError = logError,
  }: ChatsOptions = {}) {
    this.#options = { client, onWarning, onError };
  }

  /** The chat's messages, or none if it is new. With `owner`, it must be that end user's. */
  async load(id: string, { owner }: { owner?: string } = {}): Promise<Message[]> {
    const { client } = this.#options;
    const session = await findSession(client, id);
    if (!session) return [];
    if (owner !== undefined && session.owner !== owner) {
      throw new TransomError("owner_mismatch", "The chat has another owner, or none.");
    }
    const messages: UIMessage[] = [];
    const request = { path: { id }, query: { limit: PAGE_SIZE } };
    for await (const record of client.list("GET /v1/sessions/{id}/messages", request)) {
      const message = uiMessageOf(record);
      if (message) messages.push(message);
    }
    return messages as Message[];
  }

  /** Stores the chat as the browser has it, and prepares the reply. */
  async begin<Tools extends ToolSet>(options: TurnOptions<Tools>): Promise<Turn<Tools>> {
    const { client, onWarning, onError } = this.#options;
    const writer = new Writer(client, options.id, (warnings) => {
      for (const warning of warnings) onWarning(warning, options.id);
    });
    return beginTurn(writer, await checkChat(options.messages), options, (error) => {
      onError(error, options.id);
    });
  }
}

/** The messages are kept as they came, since the SDK's parsed copy lacks fields it does not know. */
async function checkChat(given: unknown): Promise<{ earlier: UIMessage[]; last: UIMessage }> {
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
  return { earlier: messages.slice(0, -1), last: messages.at(-1) ?? messages[0] };
}

function logWarning({ code, detail }: Schemas["Notice"], id: string): void {
  console.warn("Transom: chat %s has the warning %s: %s", JSON.stringify(id), code, detail);
}

function logError(error: unknown, id: string): void {
  console.error("Transom: a reply in chat %s could not be stored.", JSON.stringify(id), error);
}
