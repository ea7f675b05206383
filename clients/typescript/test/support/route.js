// Checks for the example route, wherever it runs.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { asJson, Chat, serve } from "./browser.js";
import { standIn, words } from "./model.js";

/** The example names its model, which the SDK looks up in the scope's default provider. */
export function installModel(scope) {
  const model = standIn([], { limit: 8000 });
  scope.AI_SDK_DEFAULT_PROVIDER = { specificationVersion: "v4", languageModel: () => model };
  return model;
}

/** Holds a chat that outgrows the model, and reloads it. */
export async function checkRoute(t, route, model) {
  const api = await serve(t, async (request) => route[request.method](request));
  const chat = new Chat({ id: randomUUID(), api });
  for (let turn = 0; turn < 3; turn++) {
    await chat.sendMessage({ text: words(3000) });
    assert.ifError(chat.error);
  }
  assert.equal(chat.messages.length, 6);
  assert.equal(model.prompts.at(-1)[0].content, "Be brief.");
  assert.deepEqual(await (await fetch(`${api}?id=${chat.id}`)).json(), asJson(chat.messages));
}
