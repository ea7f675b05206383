import type { ToolSet, UIMessage } from "ai";
import type { Schemas } from "../api.js";
import { Transom } from "../client.js";
import { uiMessageOf } from "./envelopes.js";
import { parseRequest } from "./request.js";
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

  /** The chat's messages, or none if it is new. If it has an owner, `owner` must name them. */
  async load(id: string, { owner }: { owner?: string } = {}): Promise<Message[]> {
    const { client } = this.#options;
    if (!(await findSession(client, id, owner))) return [];
    const messages: UIMessage[] = [];
    const request = { path: { id }, query: { limit: PAGE_SIZE } };
    for await (const record of client.list("GET /v1/sessions/{id}/messages", request)) {
      const message = uiMessageOf(record);
      if (message) messages.push(message);
    }
    return messages as Message[];
  }

  /**
   * Stores the chat as the browser has it, and prepares the reply. `body` is the parsed JSON of a
   * request from `useChat`. It is checked here.
   */
  async begin<Tools extends ToolSet>(
    body: unknown,
    options: TurnOptions<Tools>,
  ): Promise<Turn<Tools>> {
    const { client, onWarning, onError } = this.#options;
    const chat = await parseRequest(body);
    const writer = new Writer(client, chat.id, (warnings) => {
      for (const warning of warnings) onWarning(warning, chat.id);
    });
    return beginTurn(writer, chat, options, (error) => {
      onError(error, chat.id);
    });
  }
}

function logWarning({ code, detail }: Schemas["Notice"], id: string): void {
  console.warn("Transom: chat %s has the warning %s: %s", JSON.stringify(id), code, detail);
}

function logError(error: unknown, id: string): void {
  console.error("Transom: a reply in chat %s could not be stored.", JSON.stringify(id), error);
}
