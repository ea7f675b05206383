// The example route, in an edge runtime that has none of Node's modules or globals.

import { EdgeVM } from "@edge-runtime/vm";
import { build } from "esbuild";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { checkRoute, installModel } from "./support/route.js";

/** For a browser, esbuild refuses any import of Node's modules. */
async function bundle(options) {
  const entryPoints = [fileURLToPath(new URL("../examples/route.ts", import.meta.url))];
  const built = await build({
    entryPoints,
    bundle: true,
    platform: "browser",
    write: false,
    ...options,
  });
  return built.outputFiles[0].text;
}

test("the example route stores and reloads a chat in an edge runtime", async (t) => {
  const env = { TRANSOM_URL: process.env.TRANSOM_URL };
  const edge = new EdgeVM({ extend: (context) => Object.assign(context, { process: { env } }) });
  // Version 7 of the AI SDK needs `AbortSignal.any`, which this emulator's own signals lack.
  Object.assign(edge.context, { AbortController, AbortSignal });
  const model = installModel(edge.context);
  edge.evaluate(await bundle({ globalName: "route" }));
  await checkRoute(t, edge.evaluate("route"), model);
});
