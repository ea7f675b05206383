import type { Schemas } from "../api.js";
import type { Transom } from "../client.js";
import { ignoring, TransomError } from "../errors.js";

/** The chat's session, if it has one yet. */
export async function findSession(
  client: Transom,
  id: string,
): Promise<Schemas["Session"] | undefined> {
  const session = await client
    .request("GET /v1/sessions/{id}", { path: { id } })
    .catch(ignoring("session_not_found"));
  if (session && session.format !== "ai_sdk") {
    const detail = `The session's format is ${session.format}, and a chat's must be ai_sdk.`;
    throw new TransomError("invalid_request", detail);
  }
  return session;
}
