// Sends a request until an answer stands. Any may be repeated, since a write has an idempotency key.

import { TransomError } from "./errors.js";
import { keyOf, type Incoming, type Outgoing } from "./wire.js";

const TRANSIENT_STATUSES = [408, 429, 502, 503, 504];
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 8_000;
const MAX_RETRY_AFTER_MS = 60_000;

export interface Transport {
  fetch: typeof fetch;
  timeoutMs: number;
  maxRetries: number;
}

export async function send(
  transport: Transport,
  request: Outgoing,
  signal?: AbortSignal,
): Promise<Incoming> {
  for (let retries = 0; ; retries++) {
    const isLast = retries >= transport.maxRetries;
    let asked = 0;
    signal?.throwIfAborted();
    try {
      const response = await attempt(transport, request, signal);
      asked = retryAfter(response.headers.get("Retry-After") ?? "");
      const isTransient = TRANSIENT_STATUSES.includes(response.status);
      if (isLast || !isTransient || asked > MAX_RETRY_AFTER_MS) return response;
    } catch (cause) {
      signal?.throwIfAborted();
      if (isLast) throw unreachable(request, cause);
    }
    await sleep(asked + backOff(retries), signal);
  }
}

/** The body is read here, so that an answer that breaks off is retried too. */
async function attempt(
  { fetch, timeoutMs }: Transport,
  { url, ...init }: Outgoing,
  signal?: AbortSignal,
): Promise<Incoming> {
  const controller = new AbortController();
  const clear = afterOrOnAbort(timeoutMs, signal, () => {
    controller.abort(new DOMException(`${timeoutMs} ms have passed.`, "TimeoutError"));
  });
  try {
    // A redirect that was followed could turn a write into a GET, which would seem to succeed.
    const response = await fetch(url, { ...init, redirect: "manual", signal: controller.signal });
    return { status: response.status, headers: response.headers, text: await response.text() };
  } finally {
    clear();
  }
}

function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => afterOrOnAbort(ms, signal, resolve));
}

/** Calls `action` after `ms`, or sooner if `signal` aborts. Returns a function that cancels it. */
function afterOrOnAbort(ms: number, signal: AbortSignal | undefined, action: () => void) {
  const fire = () => {
    clear();
    action();
  };
  const clear = () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", fire);
  };
  const timer = setTimeout(fire, ms);
  signal?.addEventListener("abort", fire);
  return clear;
}

function backOff(retries: number): number {
  const longest = Math.min(FIRST_PAUSE_MS * 2 ** retries, MAX_PAUSE_MS);
  return (longest * (1 + Math.random())) / 2;
}

/** In milliseconds. The header holds seconds or a date. */
function retryAfter(header: string): number {
  if (/^\d+$/.test(header)) return Number(header) * 1000;
  return Math.max(0, Date.parse(header) - Date.now()) || 0;
}

function unreachable(request: Outgoing, cause: unknown): TransomError {
  const detail =
    `No answer from Transom at ${request.url.host} (${String(cause)}). ` +
    "Is it running, and is `baseUrl` or TRANSOM_URL right?";
  return new TransomError("unavailable", detail, keyOf(request), { cause });
}
