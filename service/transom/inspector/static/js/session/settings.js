// The fields of a window request that the page offers. One left blank has its default.

const whole = (min = 0, max = Number.MAX_SAFE_INTEGER) => ({ type: "number", min, max, step: 1 });
const share = (max) => ({ type: "number", min: 0, max, step: "any" });

export const MAIN = {
  preset: { choices: ["", "chat", "agent"] },
  max_tokens: { ...whole(), placeholder: "the model’s" },
  strategy: { choices: ["sliding_window", "middle_out"], usual: "sliding_window" },
  stride: share(0.5),
  model: {},
  output_format: {
    choices: ["openai_chat", "openai_responses", "anthropic", "gemini", "bedrock_converse", "ai_sdk"],
  },
};

export const OTHERS = {
  max_messages: whole(),
  window_size: whole(1),
  window_mode: { choices: ["", "messages", "tokens"] },
  reserve_tokens: whole(),
  keep_tool_results: whole(),
  max_result_tokens: whole(),
  context_share: share(1),
  recall_tokens: whole(0, 1_000_000),
  recall_scope: { choices: ["", "session", "owner"] },
  pin_first_user: { type: "boolean", choices: ["", "true", "false"] },
  start_on: { choices: ["", "any", "user"] },
  on_overflow: { choices: ["", "truncate", "drop", "error"] },
  system_position: { choices: ["", "in_place", "first"] },
  thinking: { choices: ["", "auto", "keep", "strip"] },
  cache_marks: { choices: ["", "keep", "auto", "strip"] },
};

export const FIELDS = { ...MAIN, ...OTHERS };

const LABELS = {
  preset: "Preset",
  max_tokens: "Budget",
  strategy: "Strategy",
  stride: "Stride",
  model: "Model",
  output_format: "Output format",
};

/** The less usual fields go by their names in the API. */
export const labelOf = (name) => LABELS[name] ?? name;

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

/** The part of an address that holds a trial and a moment. */
export function queryOf({ trial, until }) {
  const fields = Object.entries(trial).map(([name, value]) => [name, value ?? ""]);
  return { ...Object.fromEntries(fields), until };
}

/** That part of `query`, to carry from one page to the next. */
export const viewIn = (query) => queryOf({ trial: trialIn(query), until: query.until });
