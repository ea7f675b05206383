// Requests to the public API.

import { Json, isJson } from "./json.js";
import { REFUSED, askForKey, currentKey, restartWithKey, useKey } from "./key.js";

const ROOT = new URL("..", document.baseURI);
const PATIENCE = 60_000;

/** The tenant and the rights that the page was drawn for, as JSON text. */
let drawnFor;

export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, fields);
  }
}

export const sessionPath = (id) => `v1/sessions/${encodeURIComponent(id)}`;

export function address(path, query = {}) {
  const url = new URL(path, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url.href;
}

export const read = (path, query, signal) => request("GET", address(path, query), { signal });

/** A POST that changes nothing. */
export const ask = (path, body, signal) => request("POST", address(path), { body, signal });

/** Says whose sessions the key opens, and whether it may change them. */
export async function readAccess(signal) {
  const { json } = await read("v1/access", {}, signal);
  drawnFor = json.text;
  return json.value;
}

/** Changes a session, unless it has moved on from `etag`. `body` is JSON text. */
export function write(method, path, { body, etag, key }) {
  const headers = { "If-Match": etag, "Idempotency-Key": key };
  return request(method, new URL(path, ROOT), { body, headers });
}

/** For `catch`, where a thing's absence is an answer. */
export function ifMissing(problem) {
  if (problem.status !== 404) throw problem;
}

async function request(method, url, options) {
  for (;;) {
    const key = currentKey();
    const { response, text } = await exchange(method, url, key, options);
    if (response.ok) return { json: new Json(text), etag: response.headers.get("ETag") };
    if (response.status !== 401) throw problemOf(response, text);
    if (key === currentKey()) await askForKey({ refused: key !== null, admit });
  }
}

/** Takes a new key, or says why not. Waiting requests go on only with the access that they had. */
async function admit(key) {
  try {
    const { response, text } = await exchange("GET", address("v1/access"), key, {});
    if (response.status === 401) return REFUSED;
    if (!response.ok) return problemOf(response, text).detail;
    if (drawnFor && drawnFor !== new Json(text).text) await restartWithKey(key);
    else useKey(key);
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    return problem.detail;
  }
}

async function exchange(method, url, key, { body, headers = {}, signal }) {
  const limit = AbortSignal.timeout(PATIENCE);
  try {
    const response = await fetch(url, {
      method,
      body,
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, limit]) : limit,
      headers: {
        ...headers,
        ...(body && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
    });
    return { response, text: await response.text() };
  } catch {
    signal?.throwIfAborted();
    throw new Problem({ code: "unreachable", detail: "The server is not answering." });
  }
}

function problemOf({ status }, text) {
  const fields = isJson(text) ? JSON.parse(text) : null;
  return new Problem({ detail: `The server answered with status ${status}.`, ...fields, status });
}
