// A stand-in for a provider. It plays a script, and refuses what a real one would.

import * as ai from "ai";

export const IS_AI_7 = "toUIMessageStream" in ai;

export const text = (delta) => [
  { type: "text-start", id: "t" },
  { type: "text-delta", id: "t", delta },
  { type: "text-end", id: "t" },
];

export const reasoning = (delta, signature) => [
  { type: "reasoning-start", id: "r" },
  { type: "reasoning-delta", id: "r", delta },
  { type: "reasoning-end", id: "r", providerMetadata: { anthropic: { signature } } },
];

export const call = (toolCallId, toolName, input = {}) => [
  { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) },
];

/** In a script, the model says no more from here until it is stopped. */
export const HANG = Symbol("hang");

/** This many words of one token each. */
export const words = (count) => Array(count).fill("word").join(" ");

/** Each call plays the next list of `script`, or says "OK." once that has run out. */
export function standIn(script = [], { limit = Infinity } = {}) {
  const model = {
    specificationVersion: IS_AI_7 ? "v4" : "v3",
    provider: "stand-in",
    modelId: "gpt-4o",
    supportedUrls: { "*/*": [/^https:/] },
    prompts: [],
    async doStream({ prompt, tools, abortSignal }) {
      const size = countWords([prompt, tools]);
      if (size > limit) throw new Error(`The prompt is too long: ${size} tokens.`);
      checkPrompt(prompt);
      model.prompts.push(prompt);
      return { stream: play(script.shift() ?? text("OK."), size, abortSignal) };
    },
  };
  return model;
}

/** A word is at least one token, so this never refuses a prompt that fits. */
function countWords(value) {
  return JSON.stringify(value).match(/\bword\b/g)?.length ?? 0;
}

function checkPrompt(prompt) {
  const turns = prompt.slice(prompt.findIndex(({ role }) => role !== "system"));
  if (!turns.some(({ role }) => role === "user")) throw new Error("No message is the user's.");
  const waiting = new Set();
  for (const { role, content } of turns) {
    if (role === "system" || !content.length) throw new Error(`A ${role} message is not valid.`);
    if (role !== "tool" && waiting.size) throw new Error("A call has no result.");
    for (const { type, toolCallId, input } of content) {
      if (type === "tool-call" && input === undefined) throw new Error("A call has no input.");
      if (type === "tool-call") waiting.add(toolCallId);
      if (type === "tool-result" && !waiting.delete(toolCallId)) throw new Error("A stray result.");
    }
  }
  if (waiting.size) throw new Error("A call has no result.");
}

function play(parts, size, signal) {
  const unified = parts.some(({ type }) => type === "tool-call") ? "tool-calls" : "stop";
  const usage = { inputTokens: { total: size + 20 }, outputTokens: { total: 7 } };
  return new ReadableStream({
    start(controller) {
      for (const part of [...parts, { type: "finish", finishReason: { unified }, usage }]) {
        if (part === HANG) {
          signal.addEventListener("abort", () => controller.error(signal.reason));
          return;
        }
        controller.enqueue(part);
      }
      controller.close();
    },
  });
}
