// Asks for a window to look at. It is never recorded, whatever the session's policy says.

import { Problem, ask } from "../api.js";

/** A model to suggest for an output format that takes only its own provider's. */
const MODELS = {
  anthropic: "claude-sonnet-4-5",
  gemini: "gemini-2.5-flash",
  bedrock_converse: "us.amazon.nova-pro-v1:0",
};
const MAX_TRIES = 6;

/** Gives `{json, etag}`, or else `{problem, suggestion}`: changes that are known to give a window. */
export async function preview(path, request, signal) {
  const outcome = await attempt(path, request, signal);
  let [{ problem }, suggestion] = [outcome, {}];
  // A refusal names only the first obstacle. Once the pins fit, the newest step may not.
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const change = problem && remedy(problem, request);
    if (!change) break;
    suggestion = { ...suggestion, ...change };
    ({ problem } = await attempt(path, { ...request, ...suggestion }, signal));
    if (!problem) return { ...outcome, suggestion };
  }
  return outcome;
}

/** Whether the same request may succeed later. */
export const isTransient = ({ code, status }) => code === "unreachable" || status >= 500;

export const needsModel = ({ detail }) => detail.startsWith("`model` must be given");

async function attempt(path, request, signal) {
  const body = JSON.stringify({ ...request, include: "records", record: false });
  try {
    return await ask(`${path}/window`, body, signal);
  } catch (problem) {
    if (problem instanceof Problem) return { problem };
    throw problem;
  }
}

function remedy(problem, { output_format }) {
  if (problem.limit === "max_tokens") return { max_tokens: problem.required_tokens };
  return needsModel(problem) && output_format in MODELS && { model: MODELS[output_format] };
}
