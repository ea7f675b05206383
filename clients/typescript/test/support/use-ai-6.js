// With `node --import`, makes "ai" mean version 6 of the AI SDK, for the tests and the package.

import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  return next(specifier === "ai" ? "ai-6" : specifier, context);
}
