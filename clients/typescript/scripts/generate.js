// Writes src/api.ts from the OpenAPI document of the server at TRANSOM_URL. With --check, it only
// fails if that file is stale.
//
// openapi-typescript's own output repeats every header and error for each route, in thousands of
// lines. So each route is first reduced to one schema of its query, body and answer.

import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";
import { format, resolveConfig } from "prettier";

const TARGET = fileURLToPath(new URL("../src/api.ts", import.meta.url));
const HEADER = "// Generated from Transom's OpenAPI document by `npm run generate`. Do not edit.";
// These routes are for OpenAI's SDKs, and have OpenAI's own pages and errors.
const LEFT_OUT = "/v1/conversations";

const objectOf = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});

const schemaOf = (holder) => Object.values(holder.content ?? {})[0]?.schema;

function routeSchema({ parameters = [], requestBody, responses }) {
  const query = parameters.filter((parameter) => parameter.in === "query");
  const needed = query.filter((parameter) => parameter.required).map(({ name }) => name);
  const fields = Object.fromEntries(query.map(({ name, schema }) => [name, schema]));
  const [, success] = Object.entries(responses).find(([status]) => status.startsWith("2"));
  return objectOf(
    {
      ...(query.length && { query: objectOf(fields, needed) }),
      ...(requestBody && { body: schemaOf(requestBody) }),
      answer: schemaOf(success) ?? { type: "null" },
    },
    ["answer", ...(needed.length ? ["query"] : []), ...(requestBody?.required ? ["body"] : [])],
  );
}

function routesOf({ paths }) {
  const routes = Object.entries(paths)
    .filter(([path]) => !path.startsWith(LEFT_OUT))
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => [
        `${method.toUpperCase()} ${path}`,
        routeSchema(operation),
      ]),
    );
  return objectOf(Object.fromEntries(routes));
}

/** The schemas that `root` refers to, directly or not, sorted by name. */
function reachable(root, schemas) {
  const namesIn = (schema) => JSON.stringify(schema).match(/(?<=#\/components\/schemas\/)\w+/g);
  const names = new Set(namesIn(root));
  for (const name of names) namesIn(schemas[name])?.forEach((inner) => names.add(inner));
  return Object.fromEntries([...names].sort().map((name) => [name, schemas[name]]));
}

async function typesOf(document) {
  const Routes = routesOf(document);
  // A message keeps every field that its provider has, so each SDK's own type must be accepted.
  const known = { ...document.components.schemas, ProviderMessage: { type: "object" } };
  const schemas = { Routes, ...reachable(Routes, known) };
  const nodes = await openapiTS(
    { openapi: document.openapi, info: document.info, components: { schemas } },
    { defaultNonNullable: false, emptyObjectsUnknown: true },
  );
  const components = nodes.find((node) => node.name?.text === "components");
  const members = components.members.find((member) => member.name.text === "schemas").type;
  const body = astToString(members, { formatOptions: { removeComments: true } })
    .replaceAll('components["schemas"]', "Schemas")
    .replace(/ProviderMessage: .*/, "ProviderMessage: object;")
    .replaceAll('"metadata.KEY"?: string', "[filter: `metadata.${string}`]: string");
  const style = { ...(await resolveConfig(TARGET)), filepath: TARGET, objectWrap: "collapse" };
  return format(`${HEADER}\n\nexport interface Schemas ${body}`, style);
}

const response = await fetch(`${process.env.TRANSOM_URL ?? "http://127.0.0.1:8000"}/openapi.json`);
if (!response.ok) throw new Error(`${response.url} answered ${response.status}.`);
const types = await typesOf(await response.json());

if (!process.argv.includes("--check")) {
  await writeFile(TARGET, types);
} else if (types !== (await readFile(TARGET, "utf8"))) {
  console.error("src/api.ts is stale. Start a server, and run `npm run generate`.");
  process.exitCode = 1;
}
