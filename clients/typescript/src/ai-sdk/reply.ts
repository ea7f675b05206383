// Passes a reply's stream on to the browser, and builds the `UIMessage` that the browser will have.

import { createUIMessageStream, type UIMessage, type UIMessageChunk } from "ai";

const NOT_STORED = "The reply could not be stored.";

/**
 * Calls `save` once, with the reply so far, when the stream ends, fails or is cancelled. The end is
 * held back until then, so that a reload finds the reply. `save` returns whether it succeeded.
 *
 * `start` is the message that the reply continues, or an empty one with the reply's id.
 */
export function relay(
  source: ReadableStream<UIMessageChunk>,
  start: UIMessage,
  save: (reply: Promise<UIMessage>) => Promise<boolean>,
): ReadableStream<UIMessageChunk> {
  const reader = source.getReader();
  // As JSON, which is what the browser gets, and which a tool cannot change afterwards.
  const sent: string[] = [];
  let saving: Promise<boolean> | undefined;
  let isCancelled = false;

  function end(): Promise<boolean> {
    reader.cancel().catch(() => undefined);
    return (saving ??= save(assemble(start, sent)));
  }

  return new ReadableStream<UIMessageChunk>(
    {
      start(controller) {
        // Otherwise the browser would make up an id, if a data part came first or the model failed.
        controller.enqueue({ type: "start", messageId: start.id });
      },
      async pull(controller) {
        const { value: chunk } = await reader.read().catch(async (error: unknown) => {
          await end();
          throw error;
        });
        // The browser reads nothing after an error.
        if (chunk && chunk.type !== "error" && !isCancelled) {
          const named = chunk.type === "start" ? { ...chunk, messageId: start.id } : chunk;
          sent.push(JSON.stringify(named));
          controller.enqueue(named);
          return;
        }
        const isStored = await end();
        if (isCancelled) return;
        if (chunk) controller.enqueue(chunk);
        else if (!isStored) controller.enqueue({ type: "error", errorText: NOT_STORED });
        controller.close();
      },
      async cancel() {
        isCancelled = true;
        await end();
      },
    },
    // Reading ahead would store chunks that a browser which stops never gets.
    { highWaterMark: 0 },
  );
}

/** `readUIMessageStream` would do this too, but it copies the whole message for each chunk. */
async function assemble(start: UIMessage, sent: string[]): Promise<UIMessage> {
  const chunks = sent.map((json) => JSON.parse(json) as UIMessageChunk);
  // The browser shows the start of a step only with the next chunk that changes the message.
  const shown = chunks.findLastIndex(changesMessage);
  const kept = chunks.filter(({ type }, at) => type !== "start-step" || at < shown);
  let reply = start;
  await createUIMessageStream({
    originalMessages: [start],
    execute({ writer }) {
      for (const chunk of kept) writer.write(chunk);
    },
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Version 6 has no `onEnd`.
    onFinish({ responseMessage }) {
      reply = responseMessage;
    },
  }).pipeTo(new WritableStream());
  return reply;
}

function changesMessage(chunk: UIMessageChunk): boolean {
  if (chunk.type === "finish") return chunk.messageMetadata != null;
  if ("transient" in chunk && chunk.transient) return false;
  return !["start-step", "finish-step", "abort"].includes(chunk.type);
}
