// A chat app: a route on the helper, a stand-in model and a browser.

import * as ai from "ai";
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Transom } from "transom-client";
import { TransomChats } from "transom-client/ai-sdk";
import { asJson, Chat, serve } from "./browser.js";
import { IS_AI_7, standIn } from "./model.js";

export const transom = new Transom();

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

/** The texts of a prompt's messages or a chat's, a string for each. */
export const textsOf = (messages) =>
  messages.map(({ content, parts = content }) =>
    typeof parts === "string" ? parts : parts.map((part) => part.text ?? "").join(""),
  );

/**
 * `settings` go to `streamText`, and `ui` to its UI message stream, which `wrap` may change. Other
 * options go to `begin`.
 */
export async function startApp(t, { script, limit, client, ui, wrap, settings, ...options } = {}) {
  const [id, model] = [randomUUID(), standIn(script, { limit })];
  const [turns, errors, warnings] = [[], [], []];
  const chats = new TransomChats({
    client,
    onError: (error) => errors.push(error),
    onWarning: ({ code }) => warnings.push(code),
  });
  const api = await serve(t, async (request) => {
    const turn = await chats.begin(await request.json(), { model, ...options });
    turns.push(turn);
    const result = ai.streamText({
      ...turn.settings,
      ...settings,
      stopWhen: ai.stepCountIs(50),
      abortSignal: request.signal,
      onError: ({ error }) => errors.push(error),
    });
    const stream = IS_AI_7
      ? ai.toUIMessageStream({ stream: result.stream, tools: options.tools, ...ui })
      : result.toUIMessageStream(ui);
    return ai.createUIMessageStreamResponse({ stream: turn.store(wrap?.(stream) ?? stream) });
  });
  const path = { id };
  const app = {
    ...{ id, api, model, chats, turns, errors, warnings },
    chat: new Chat({ id, api }),
    records: () => all(transom.list("GET /v1/sessions/{id}/messages", { path })),
    branches: () => all(transom.list("GET /v1/sessions/{id}/branches", { path })),

    /** Checks that a reload shows what the browser has, and goes on in the reloaded page. */
    async reload() {
      const messages = await chats.load(id, { owner: options.create?.owner });
      assert.deepEqual(messages, asJson(app.chat.messages));
      app.chat = new Chat({ id, api, messages });
    },

    /** Waits for a request that must go well, and reloads. */
    async expectSuccess(request) {
      await request;
      assert.ifError(errors[0] ?? app.chat.error);
      await app.reload();
    },

    say: (text, more) => app.expectSuccess(app.chat.sendMessage({ text, ...more })),

    async stop() {
      await app.chat.stop();
      await turns.at(-1).done;
    },
  };
  return app;
}
