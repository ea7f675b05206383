// The writes of one turn.
//
// A turn can outlive its place in the chat: the user stops it and sends the next message before it
// has stored its reply. A late sync would then set the newer messages aside. So:
//
// 1. A turn's first sync puts a mark of its own in the `original` of its last message. It sends the
//    other messages with none, which removes the mark of any earlier turn.
// 2. Each later write has `If-Match`, and syncs only the tail from the marked message on.
// 3. After a conflict, the turn goes on if its mark is still there, as it is after a change of
//    title. Otherwise a newer turn has taken over, or the chat was erased, and it writes no more.

import type { ModelMessage } from "ai";
import type { Schemas } from "../api.js";
import type { Transom } from "../client.js";
import { hasCode, ignoring, TransomError } from "../errors.js";
import { originalOf, type Envelope } from "./envelopes.js";
import { findSession } from "./session.js";

// What one request may hold by default, less room for the instructions and the tools.
const MAX_MESSAGES = 9_000;
const MAX_BYTES = 24 * 2 ** 20;
const MAX_CONFLICTS = 10;

/** What ties a reply to the window that it answers. */
export type Report = Pick<Schemas["MessageBatch"], "usage" | "window_id">;

export class Writer {
  readonly #mark = crypto.randomUUID();
  #markedId = "";
  #etag: string | undefined;
  #isOnlyWriter = true;
  #pending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: Transom,
    private readonly id: string,
    private readonly warn: (warnings: Schemas["Notice"][]) => void,
  ) {}

  /** Makes the session match the chat. `last` are the envelopes of its last `UIMessage`. */
  async begin(earlier: Envelope[], last: Envelope[], create: Schemas["SessionFields"]) {
    this.#markedId = last[0]?.external_id ?? "";
    const batches = split([...earlier, ...this.#marked(last)]);
    const session = await findSession(this.client, this.id, create.owner);
    const known = session ? await this.#newestKnown(batches, session) : -1;
    for (const [index, batch] of batches.entries()) {
      if (index < known) continue;
      const sync = index === 0 && known < 0 ? "all" : "tail";
      const written = await this.client.append(this.id, batch, { sync, create });
      this.#etag = written.etag;
      this.warn(written.warnings);
    }
  }

  /** Stores the steps so far, and gets the next one's window. Undefined if the turn has ended. */
  window(tail: Envelope[], request: Schemas["SessionWindowRequest"]) {
    const append = this.#marked(tail);
    return this.#write((ifMatch) =>
      this.client.window<ModelMessage>(this.id, { ...request, append, sync: "tail", ifMatch }),
    );
  }

  /** Stores the reply as the browser has it, in place of the steps where the two differ. */
  async finish(tail: Envelope[], report: Report): Promise<void> {
    await this.#write((ifMatch) =>
      this.client.append(this.id, this.#marked(tail), {
        ...report,
        sync: "tail",
        // The turn's own draft is not worth a branch, but another writer's message is.
        keep_branch: !this.#isOnlyWriter,
        ifMatch,
      }),
    );
  }

  #marked(tail: Envelope[]): Envelope[] {
    return tail.map((envelope, index) =>
      index ? envelope : { ...envelope, original: { ...envelope.original, turn: this.#mark } },
    );
  }

  /** The index of the newest batch that can be synced as a tail, or -1 to sync the whole chat. */
  async #newestKnown(batches: Envelope[][], session: Schemas["Session"]): Promise<number> {
    // A capped chat that was reloaded lacks its evicted messages, so it too is only a tail.
    const oldest = session.max_stored_messages ? 0 : 1;
    for (let index = batches.length - 1; index >= oldest; index--) {
      // The end of a `UIMessage` is looked up, since its first steps may have been evicted.
      const end = batches[index]?.find(({ original }) => original.ui_message);
      if (end && (await this.#read(end.external_id))) return index;
    }
    return -1;
  }

  /** Writes run one at a time, since a stop can come while a step is being stored. */
  #write<T extends { etag?: string; warnings: Schemas["Notice"][] }>(
    send: (ifMatch?: string) => Promise<T>,
  ): Promise<T | undefined> {
    const written = this.#pending.then(async () => {
      const answer = await this.#whileMarked(send);
      this.#etag = answer?.etag ?? this.#etag;
      this.warn(answer?.warnings ?? []);
      return answer;
    });
    this.#pending = written.catch(() => undefined);
    return written;
  }

  async #whileMarked<T>(send: (ifMatch?: string) => Promise<T>): Promise<T | undefined> {
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      try {
        return await send(this.#etag);
      } catch (error) {
        if (!hasCode(error, "version_conflict", "session_not_found")) throw error;
      }
      const record = await this.#read(this.#markedId);
      if (!record || originalOf(record)?.turn !== this.#mark) return undefined;
      this.#etag = record.etag;
      this.#isOnlyWriter = false;
    }
    const detail = `Others changed the session during each of ${MAX_CONFLICTS} attempts to write.`;
    throw new TransomError("version_conflict", detail);
  }

  #read(externalId: string) {
    const path = { id: this.id, ref: `ext:${externalId}` };
    return this.client
      .request("GET /v1/sessions/{id}/messages/{ref}", { path })
      .catch(ignoring("message_not_found", "session_not_found"));
  }
}

/** Splits a history among requests, of which the last is the fullest. */
function split(envelopes: Envelope[]): Envelope[][] {
  const batches: Envelope[][] = [];
  let [end, bytes] = [envelopes.length, 0];
  for (let at = end - 1; at >= 0; at--) {
    const size = new TextEncoder().encode(JSON.stringify(envelopes[at])).length;
    if (bytes > 0 && (end - at > MAX_MESSAGES || bytes + size > MAX_BYTES)) {
      batches.unshift(envelopes.slice(at + 1, end));
      [end, bytes] = [at + 1, 0];
    }
    bytes += size;
  }
  return [envelopes.slice(0, end), ...batches];
}
