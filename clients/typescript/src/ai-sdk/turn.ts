// One request of `useChat`: the chat is stored, each step gets a window, and the reply is stored.

import {
  convertToModelMessages,
  generateId,
  type LanguageModel,
  type LanguageModelUsage,
  type ModelMessage,
  type SystemModelMessage,
  type ToolSet,
  type UIMessage,
  type UIMessageChunk,
} from "ai";
import type { Schemas } from "../api.js";
import { TransomError } from "../errors.js";
import { envelopesOf, stepEnvelopes } from "./envelopes.js";
import { fromStored } from "./files.js";
import { relay } from "./reply.js";
import type { ChatRequest } from "./request.js";
import { describeTools } from "./tools.js";
import type { Report, Writer } from "./writer.js";

type Conversion = NonNullable<Parameters<typeof convertToModelMessages>[1]>;

export interface TurnOptions<Tools extends ToolSet = ToolSet> {
  model: LanguageModel;
  tools?: Tools;
  /** System text for this turn. It is not stored. */
  instructions?: string;
  /** The fields of the session, if it has to be made. Its `owner` is checked on every turn. */
  create?: Omit<Schemas["SessionFields"], "format" | "messages">;
  /** For each window: fields that override the session's policy, sections, and so on. */
  window?: Omit<
    Schemas["SessionWindowRequest"],
    | keyof Schemas["MessageBatch"]
    | "append"
    | "include"
    | "instructions"
    | "output_format"
    | "tools"
    | "until"
  >;
  /** As for `convertToModelMessages`. Without it, the model does not see data parts. */
  convertDataPart?: Conversion["convertDataPart"];
}

interface Step {
  model: LanguageModel;
  messages: ModelMessage[];
  // Only version 7 has these. There, `messages` begins with the last window and not with the chat.
  responseMessages?: ModelMessage[];
  initialInstructions?: unknown;
  toolsContext?: Record<string, unknown>;
}

interface Prompt {
  system: SystemModelMessage[];
  messages: ModelMessage[];
}

export interface Turn<Tools extends ToolSet = ToolSet> {
  /** Spread these into the options of `streamText`. */
  settings: {
    model: LanguageModel;
    tools: Tools | undefined;
    messages: ModelMessage[];
    prepareStep: (step: Step) => Promise<Prompt>;
    onStepFinish: (step: { usage: LanguageModelUsage }) => void;
  };
  /** Takes the reply's UI message stream, and returns the one to send. It stores what passes. */
  store: (stream: ReadableStream<UIMessageChunk>) => ReadableStream<UIMessageChunk>;
  /** Resolves when that stream has ended and the last write is over, for a host's `waitUntil`. */
  done: Promise<void>;
}

export async function beginTurn<Tools extends ToolSet>(
  writer: Writer,
  chat: ChatRequest,
  options: TurnOptions<Tools>,
  onError: (error: unknown) => void,
): Promise<Turn<Tools>> {
  const { model, tools, create } = options;
  const earlier = await Promise.all(chat.earlier.map((message) => convert(message, options)));
  const last = await convert(chat.last, options);
  await writer.begin(
    earlier.flatMap(({ envelopes }) => envelopes),
    last.envelopes,
    { model: nameOf(model, options), ...create, format: "ai_sdk" },
  );

  const { continues } = chat;
  const start: UIMessage = continues
    ? chat.last
    : { id: generateId(), role: "assistant", parts: [] };
  const messages = [...earlier, last].flatMap(({ converted }) => converted);
  let report: Report = {};
  let hasEnded = false;
  let markDone: () => void;
  const done = new Promise<void>((resolve) => (markDone = resolve));

  async function prepareStep(step: Step): Promise<Prompt> {
    const request = { ...(await windowRequest(step, options)), ...report };
    if (hasEnded) throw new DOMException("The reply's stream has ended.", "AbortError");
    const replies = step.responseMessages ?? step.messages.slice(messages.length);
    const steps = stepEnvelopes(start.id, replies, continues ? last.envelopes.length : 0);
    const window = await writer.window([...last.envelopes, ...steps], request);
    if (!window) {
      throw new TransomError("version_conflict", "A newer turn has begun, or the chat is erased.");
    }
    report = { window_id: window.window_id };
    return promptOf(window.messages, window.records);
  }

  function onStepFinish({ usage }: { usage: LanguageModelUsage }): void {
    report = { ...report, usage: { ...usage } };
  }

  async function save(reply: Promise<UIMessage>): Promise<boolean> {
    hasEnded = true;
    try {
      const { envelopes } = await convert(await reply, options);
      await writer.finish(continues ? envelopes : [...last.envelopes, ...envelopes], report);
      return true;
    } catch (error) {
      onError(error);
      return false;
    } finally {
      markDone();
    }
  }

  return {
    settings: { model, tools, messages, prepareStep, onStepFinish },
    store: (stream) => relay(stream, start, save),
    done,
  };
}

async function convert(message: UIMessage, { tools, convertDataPart }: TurnOptions) {
  const converted = await convertToModelMessages([message], { tools, convertDataPart });
  return { converted, envelopes: envelopesOf(message, converted) };
}

function nameOf(model: LanguageModel, { window }: TurnOptions): string {
  return window?.model ?? (typeof model === "string" ? model : model.modelId);
}

async function windowRequest(
  step: Step,
  options: TurnOptions,
): Promise<Schemas["SessionWindowRequest"]> {
  if (step.initialInstructions != null) {
    const detail =
      "Give `instructions` to `begin` and not to `streamText`, so that they are counted.";
    throw new TransomError("invalid_request", detail);
  }
  return {
    ...options.window,
    model: nameOf(step.model, options),
    instructions: options.instructions,
    tools: options.tools && (await describeTools(options.tools, step.toolsContext)),
    include: "records",
  };
}

/** The SDK wants the leading system messages apart from the others. */
function promptOf(messages: ModelMessage[], records: Schemas["WindowRecord"][] = []): Prompt {
  if (!messages.some(({ role }, at) => role !== "system" && records[at]?.id)) {
    const detail =
      "The window holds none of the conversation, so the model was not called. The policy's " +
      "limits are too low, or `max_stored_messages` has evicted the message to answer.";
    throw new TransomError("invalid_request", detail);
  }
  const first = messages.findIndex(({ role }) => role !== "system");
  return {
    system: messages.slice(0, first) as SystemModelMessage[],
    messages: messages.slice(first).map(fromStored),
  };
}
