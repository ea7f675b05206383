import { asSchema, type ToolSet } from "ai";

/** The tools as the model is told of them, for Transom to count. Zod schemas become JSON Schema. */
export function describeTools(
  tools: ToolSet,
  contexts: Record<string, unknown> = {},
): Promise<object[]> {
  return Promise.all(
    Object.entries(tools).map(async ([name, tool]) => {
      if (tool.type === "provider") return { name, type: tool.type, id: tool.id, args: tool.args };
      const { description, inputExamples, providerOptions } = tool;
      return {
        name,
        description:
          typeof description === "function"
            ? description({ context: contexts[name] })
            : description,
        inputSchema: await asSchema(tool.inputSchema).jsonSchema,
        inputExamples,
        providerOptions,
      };
    }),
  );
}
