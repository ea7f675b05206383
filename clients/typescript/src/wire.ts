// Encodes requests, and decodes their answers and errors. There is no I/O here.

import { TransomError } from "./errors.js";
import type { AnyOptions } from "./routes.js";

// Any other name with a slash would reach another route, since the server unescapes it first.
const MAY_HOLD_SLASHES = /(results|models|entities|documents)\/$/;

// For an answer that has no code of its own, such as a proxy's.
const CODES: Record<number, string> = {
  401: "unauthorized",
  403: "forbidden",
  404: "not_found",
  408: "request_timeout",
  413: "too_large",
  429: "unavailable",
  502: "unavailable",
  503: "unavailable",
  504: "unavailable",
};

export interface Outgoing {
  url: URL;
  method: string;
  headers: Headers;
  body: string | undefined;
}

export interface Incoming {
  status: number;
  headers: Headers;
  text: string;
}

export function encode(
  baseUrl: string,
  apiKey: string,
  route: string,
  { path = {}, query = {}, body, idempotencyKey, ifMatch }: AnyOptions,
): Outgoing {
  const [method = "", template = ""] = route.split(" ");
  const url = new URL(baseUrl + fill(template, path));
  for (const [name, value] of Object.entries(query)) {
    if (value != null) url.searchParams.set(name, String(value));
    // Leaving it out would list or erase more sessions than were meant.
    else if (name.startsWith("metadata.")) {
      throw new TransomError("invalid_request", `The filter \`${name}\` has no value.`);
    }
  }
  const headers = headersOf({
    "Content-Type": "application/json",
    Authorization: apiKey ? `Bearer ${apiKey}` : undefined,
    "Idempotency-Key": method === "GET" ? undefined : (idempotencyKey ?? crypto.randomUUID()),
    "If-Match": ifMatch,
  });
  return { url, method, headers, body: body === undefined ? undefined : JSON.stringify(body) };
}

export function decode(request: Outgoing, response: Incoming): unknown {
  const { status, headers, text } = response;
  if (status >= 300) throw errorOf(request, response);
  if (status === 204) return null;
  if (headers.get("Content-Type")?.startsWith("text/plain")) return text;
  const answer = parseObject(text);
  if (!answer) {
    const detail = `The answer from ${request.url.host} is not Transom's. Check \`baseUrl\`.`;
    throw new TransomError("internal_error", detail, { status });
  }
  // Not enumerable, so that an answer can be sent back as a body.
  return Object.defineProperty(answer, "etag", { value: headers.get("ETag") ?? undefined });
}

/** The `extra` of an error after which a write may have been stored. */
export function keyOf({ headers }: Outgoing): { idempotency_key: string | null } {
  return { idempotency_key: headers.get("Idempotency-Key") };
}

function fill(template: string, values: Record<string, unknown>): string {
  return template.replace(/\{(\w+)\}/g, (_, name: string, at: number) => {
    const value = values[name];
    const text = typeof value === "string" || typeof value === "number" ? String(value) : "";
    const slashes = MAY_HOLD_SLASHES.test(template.slice(0, at));
    if (["", ".", ".."].includes(text) || (text.includes("/") && !slashes)) {
      const rule = `not empty, "." or ".."${slashes ? "" : ', with no "/"'}`;
      const detail = `\`${name}\` in ${template} must be a string that is ${rule}.`;
      throw new TransomError("invalid_request", detail);
    }
    return escapeName(text);
  });
}

export function escapeName(name: string): string {
  try {
    return encodeURIComponent(name);
  } catch {
    throw new TransomError("invalid_request", "An id or a name holds half of a surrogate pair.");
  }
}

function headersOf(values: Record<string, string | undefined>): Headers {
  const headers = new Headers();
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) continue;
    // The runtime's own error would quote the value, which may be the API key.
    if (!/^[ -~]*$/.test(value)) {
      throw new TransomError("invalid_request", `${name} may hold only printable ASCII.`);
    }
    headers.set(name, value);
  }
  return headers;
}

function errorOf(request: Outgoing, { status, text }: Incoming): TransomError {
  const { code, detail, ...extra } = parseObject(text) ?? {};
  delete extra.type;
  delete extra.title;
  const quoted = `The server answered ${status}: ${JSON.stringify(text.slice(0, 200))}`;
  return new TransomError(
    typeof code === "string" ? code : (CODES[status] ?? "internal_error"),
    typeof detail === "string" ? detail : quoted,
    { ...extra, status, ...(status >= 500 && keyOf(request)) },
  );
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
