// The fields of a window request that the page offers. One left blank has its default.

const whole = (min = 0) => ({ type: "number", min, step: 1 });
const share = (max) => ({ type: "number", min: 0, max, step: "any" });

export const MAIN = {
  max_tokens: { label: "Budget", ...whole(), placeholder: "the model’s" },
  strategy: {
    label: "Strategy",
    choices: ["sliding_window", "middle_out"],
    usual: "sliding_window",
  },
  stride: { label: "Stride", ...share(0.5) },
  model: { label: "Model" },
  output_format: {
    label: "Output format",
    choices: ["openai_chat", "openai_responses", "anthropic", "gemini", "bedrock_converse", "ai_sdk"],
  },
};

export const OTHERS = {
  preset: { choices: ["", "chat", "agent"] },
  max_messages: whole(),
  window_size: whole(1),
  window_mode: { choices: ["", "messages", "tokens"] },
  reserve_tokens: whole(),
  keep_tool_results: whole(),
  max_result_tokens: whole(),
  context_share: share(1),
  recall_tokens: whole(),
  recall_scope: { choices: ["", "session", "owner"] },
  pin_first_user: { type: "boolean", choices: ["", "true", "false"] },
  start_on: { choices: ["", "any", "user"] },
  on_overflow: { choices: ["", "truncate", "drop", "error"] },
  system_position: { choices: ["", "in_place", "first"] },
  thinking: { choices: ["", "auto", "keep", "strip"] },
  cache_marks: { choices: ["", "keep", "auto", "strip"] },
};

export const FIELDS = { ...MAIN, ...OTHERS };

export function storedValue(name, session) {
  if (name === "model") return session.model;
  if (name === "output_format") return session.format;
  return session.policy[name] ?? FIELDS[name].usual ?? null;
}

export function parse(name, text) {
  if (text.trim() === "") return null;
  if (FIELDS[name].type === "number") return Number(text);
  return FIELDS[name].type === "boolean" ? text === "true" : text.trim();
}

export function trialIn(query) {
  const names = Object.keys(FIELDS).filter((name) => name in query);
  return Object.fromEntries(names.map((name) => [name, parse(name, query[name])]));
}

export const queryOf = (trial) =>
  Object.fromEntries(Object.entries(trial).map(([name, value]) => [name, value ?? ""]));
