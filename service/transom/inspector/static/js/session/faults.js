// Why there is no window, in plain words.

import { explain } from "../notice.js";
import { number } from "../words.js";
import { needsModel } from "./preview.js";
import { FIELDS, labelOf } from "./settings.js";

/** `summary` stands alone. If a field is to blame, `advice` goes beside the field of that `name`. */
export function faultOf(problem) {
  if (problem.code === "context_limit") return tooSmall(problem);
  if (problem.code === "message_not_found")
    return { summary: "The message that this window is as of is no longer in the history." };
  const [name, advice] = blame(problem) ?? [];
  if (!name) return { summary: explain(problem) };
  return { name, advice, summary: `There is no window. Check the field “${labelOf(name)}”.` };
}

/** What a field takes. */
export function adviceFor(name) {
  const { type, choices, min, max, step } = FIELDS[name];
  if (choices) return "Choose another from the list.";
  if (type !== "number") return "This name is too long.";
  const range = max === Number.MAX_SAFE_INTEGER ? "up, of at most 15 digits" : `to ${number(max)}`;
  return `Give a ${step === 1 ? "whole " : ""}number from ${min} ${range}.`;
}

function tooSmall({ limit, required_tokens, max_tokens, detail }) {
  if (!(limit in FIELDS)) return { summary: detail };
  const why =
    limit === "max_tokens"
      ? `needs at least ${number(required_tokens)} tokens, and the budget is ${number(max_tokens)}`
      : `is over the limit “${labelOf(limit)}”`;
  const summary = `No window fits. What cannot be left out ${why}.`;
  return { name: limit, advice: "This is too small for any window.", summary };
}

/** The API names a field only in a problem's text. */
function blame(problem) {
  if (problem.code === "budget_required")
    return ["max_tokens", "This model’s limit is not known, so give a budget."];
  if (needsModel(problem)) return ["model", "This output format needs a model of its provider."];
  const name = problem.detail.match(/(?<=`\$\.)\w+|(?<=^There is no )strategy/)?.[0];
  if (name in FIELDS) return [name, adviceFor(name)];
}
