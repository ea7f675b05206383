// Only type-checked. It fails if a right call is refused, or a wrong one accepted.

import { jsonSchema, streamText, tool, type ModelMessage } from "ai";
import { Transom } from "transom-client";
import { TransomChats } from "transom-client/ai-sdk";

const transom = new Transom();
const path = { id: "a" };

(await transom.request("GET /v1/sessions/{id}", { path })).token_count satisfies number;
export const { messages } = await transom.window<ModelMessage>("a", { preset: "agent" });
await transom.append("a", messages, { sync: "all" });
for await (const session of transom.list("GET /v1/sessions", { query: { "metadata.a": "b" } })) {
  session.id satisfies string;
}

// @ts-expect-error There is no such route.
await transom.request("GET /v1/nothing");
// @ts-expect-error The path needs an id.
await transom.request("GET /v1/sessions/{id}");
// @ts-expect-error A search needs `q`.
await transom.request("GET /v1/search", { query: {} });
// @ts-expect-error There is no such field.
await transom.window("a", { maxTokens: 5 });
// @ts-expect-error This route has no pages.
transom.list("GET /v1/sessions/{id}", { path });

const tools = {
  add: tool({ inputSchema: jsonSchema<{ n: number }>({}), execute: ({ n }) => n + 1 }),
};
const turn = await new TransomChats().begin({}, { model: "m", tools });
(await streamText(turn.settings).staticToolResults)[0]?.output satisfies number | undefined;
