// Runs in a project that has installed the packed package, beside the README's compiled examples.

import { test } from "node:test";
import { checkRoute, installModel } from "./support/route.js";

test("the README's route stores and reloads a chat", async (t) => {
  await checkRoute(t, await import("../route.js"), installModel(globalThis));
});
