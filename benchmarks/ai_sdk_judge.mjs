// Reads a list of requests from standard input, and prints why the AI SDK refuses each, or null.
// `generateText` checks the schema, the approvals and that each call has its result.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { generateText } = createRequire(`${process.argv[2]}/`)("ai");
globalThis.AI_SDK_LOG_WARNINGS = false;

// It takes every URL as it is, so the SDK downloads nothing.
const model = {
  specificationVersion: "v3",
  provider: "none",
  modelId: "none",
  supportedUrls: { "*/*": [/./] },
  doGenerate: async () => ({
    content: [],
    finishReason: { unified: "stop" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  }),
};
const keepUrls = async (files) => files.map(() => null);

const refusals = [];
for (const messages of JSON.parse(readFileSync(0, "utf8"))) {
  const request = { model, messages, allowSystemInMessages: true, experimental_download: keepUrls };
  refusals.push(await generateText(request).then(() => null, (error) => error.message));
}
console.log(JSON.stringify(refusals));
