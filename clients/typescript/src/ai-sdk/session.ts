import type { Schemas } from "../api.js";
import type { Transom } from "../client.js";
import { ignoring, TransomError } from "../errors.js";

/** The chat's session, if it has one yet. It must have this owner, or none if none is given. */
export async function findSession(
  client: Transom,
  id: string,
  owner: string | null | undefined,
): Promise<Schemas["Session"] | undefined> {
  const session = await client
    .request("GET /v1/sessions/{id}", { path: { id } })
    .catch(ignoring("session_not_found"));
  if (!session) return undefined;
  // The server checks only an owner that is named, and a visitor who is not signed in has none.
  if ((session.owner ?? null) !== (owner ?? null)) {
    throw new TransomError("owner_mismatch", "`owner` does not match the chat's owner.");
  }
  if (session.format !== "ai_sdk") {
    const detail = `The session's format is ${session.format}, and a chat's must be ai_sdk.`;
    throw new TransomError("invalid_request", detail);
  }
  return session;
}
