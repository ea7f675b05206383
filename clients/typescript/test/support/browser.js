// The browser's side of a chat, and a host for a route.

import { AbstractChat, DefaultChatTransport } from "ai";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";

/** The SDK's own chat and transport. Its state is copied on each change, as `useChat`'s is. */
export class Chat extends AbstractChat {
  constructor({ api, fetch, messages = [], ...options }) {
    const state = {
      status: "ready",
      messages,
      snapshot: (value) => structuredClone(value),
      pushMessage(message) {
        state.messages = [...state.messages, structuredClone(message)];
      },
      popMessage() {
        state.messages = state.messages.slice(0, -1);
      },
      replaceMessage(index, message) {
        state.messages = state.messages.with(index, structuredClone(message));
      },
    };
    super({ ...options, state, transport: new DefaultChatTransport({ api, fetch }) });
  }
}

export const asJson = (value) => JSON.parse(JSON.stringify(value));

export async function until(condition) {
  for (let waited = 0; !(await condition()); waited++) {
    if (waited === 6000) throw new Error(`Still not so: ${condition}`);
    await setTimeout(5);
  }
}

/** Listens on a free loopback port until the test ends. Returns the URL. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** As web frameworks do, it aborts the request and cancels the answer when the browser leaves. */
export function serve(t, route) {
  return listen(t, async (incoming, outgoing) => {
    const left = new AbortController();
    outgoing.on("close", () => outgoing.writableFinished || left.abort());
    const { method, url } = incoming;
    const body = method === "POST" ? incoming : undefined;
    const init = { method, body, duplex: "half", signal: left.signal };
    const request = new Request(new URL(url, "http://127.0.0.1"), init);
    const response = await route(request).catch((e) => new Response(String(e), { status: 500 }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    await pipeline(Readable.fromWeb(response.body), outgoing).catch(() => {});
    // Node lets go of a request's signal once nothing refers to the request.
    outgoing.request = request;
  });
}
