import type { Schemas } from "./api.js";
import { TransomError } from "./errors.js";
import { send, type Transport } from "./retries.js";
import type {
  Answer,
  AnyOptions,
  CallOptions,
  Item,
  ListRoute,
  RequestArguments,
  Route,
} from "./routes.js";
import { decode, encode } from "./wire.js";

const DEFAULT_URL = "http://127.0.0.1:8000";
// A timer that is set for longer than this fires at once.
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface ClientOptions {
  /** By default TRANSOM_URL, or else `http://127.0.0.1:8000`. */
  baseUrl?: string;
  /** By default TRANSOM_API_KEY. */
  apiKey?: string;
  /** How long one attempt may take. By default a minute. */
  timeoutMs?: number;
  /** Attempts after the first. By default 4. */
  maxRetries?: number;
  fetch?: typeof fetch;
}

// Not exported, so that a caller's declaration files spell it out and need not import this file.
type Window<Message> = Omit<Answer<"POST /v1/sessions/{id}/window">, "messages"> & {
  messages: Message[];
};

/** A client for Transom's HTTP API. It holds no connection, so it needs no closing. */
export class Transom {
  readonly #baseUrl: string;
  readonly #apiKey: string;
  readonly #transport: Transport;

  constructor({ baseUrl, apiKey, timeoutMs = 60_000, maxRetries = 4, fetch }: ClientOptions = {}) {
    if (!(timeoutMs > 0 && maxRetries >= 0)) {
      const detail = "`timeoutMs` must be over 0, and `maxRetries` 0 or more.";
      throw new TransomError("setup_error", detail);
    }
    this.#baseUrl = parseBaseUrl(baseUrl || environment("TRANSOM_URL") || DEFAULT_URL);
    this.#apiKey = (apiKey ?? environment("TRANSOM_API_KEY") ?? "").trim();
    this.#transport = {
      // Looked up at each call, since frameworks and tracers replace the global one.
      fetch: fetch ?? ((url, init) => globalThis.fetch(url, init)),
      timeoutMs: Math.min(timeoutMs, MAX_TIMER_MS),
      maxRetries,
    };
  }

  /** Calls any route. */
  async request<R extends Route>(route: R, ...[options]: RequestArguments<R>): Promise<Answer<R>> {
    return (await this.#call(route, options)) as Answer<R>;
  }

  /** The items of a route that answers in pages. Each page is fetched when it is reached. */
  async *list<R extends ListRoute>(
    route: R,
    ...[options]: RequestArguments<R>
  ): AsyncGenerator<Item<R>, void> {
    let given = options as AnyOptions | undefined;
    for (;;) {
      const page = (await this.#call(route, given)) as Schemas["Page_Record_"];
      yield* page.data as Item<R>[];
      if (!page.has_more) return;
      given = { ...given, query: { ...given?.query, after: page.next } };
    }
  }

  /** The messages to send to the model now. With `append`, it first stores those. */
  async window<Message = unknown>(
    id: string,
    options: Schemas["SessionWindowRequest"] & CallOptions = {},
  ): Promise<Window<Message>> {
    const request = { path: { id }, ...withBody(options) };
    return (await this.request("POST /v1/sessions/{id}/window", request)) as Window<Message>;
  }

  /** Stores one message or several, all of them or none. */
  append(
    id: string,
    messages: Schemas["Message"] | Schemas["Message"][],
    options: Omit<Schemas["MessageBatch"], "messages"> & CallOptions = {},
  ): Promise<Answer<"POST /v1/sessions/{id}/messages">> {
    const request = { path: { id }, ...withBody({ ...options, messages: [messages].flat() }) };
    return this.request("POST /v1/sessions/{id}/messages", request);
  }

  async #call(route: Route, options: AnyOptions = {}): Promise<unknown> {
    const request = encode(this.#baseUrl, this.#apiKey, route, options);
    return decode(request, await send(this.#transport, request, options.signal));
  }
}

function withBody<T extends CallOptions>({ idempotencyKey, ifMatch, signal, ...body }: T) {
  return { idempotencyKey, ifMatch, signal, body };
}

/** Some edge runtimes have no environment variables. */
function environment(name: string): string | undefined {
  return (globalThis as { process?: { env?: Record<string, string> } }).process?.env?.[name];
}

function parseBaseUrl(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.username || url.password) {
    const detail = `\`baseUrl\` (or TRANSOM_URL) must be a URL such as ${DEFAULT_URL}.`;
    throw new TransomError("setup_error", detail);
  }
  // A trailing /v1 is accepted, since that is the URL that OpenAI's SDK needs for this server.
  return url.origin + url.pathname.replace(/(\/v1)?\/*$/, "");
}
