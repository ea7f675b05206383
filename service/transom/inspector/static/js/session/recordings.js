// Finds the recorded window that a reply answers.

import { ifMissing, read } from "../api.js";
import { placeOf } from "./place.js";

/** The page of recordings that is kept at hand. It tells which replies have one. */
export async function newestRecordings(path, signal) {
  const { data, has_more } = await pageOf(path, { limit: 50 }, signal);
  const replies = new Set(data.map(({ reply_ids }) => reply_ids.at(-1)).filter(Boolean));
  const unknownBefore = has_more ? Math.min(...[...replies].map(placeOf)) : -Infinity;
  return {
    /** Of a reply that is older than this page, only a search can tell. */
    mayHave: ({ id, role }) =>
      replies.has(id) || (role === "assistant" && placeOf(id) < unknownBefore),
  };
}

/** Gives `{recording, previous}` as JSON. Either is undefined if it is not stored. */
export async function recordingFor(path, replyId, signal) {
  const id = await find(path, replyId, signal);
  if (!id) return {};
  const [before] = (await pageOf(path, { after: id, limit: 1 }, signal)).data;
  const whole = async (id) =>
    id && (await read(`${path}/windows/${id}`, {}, signal).catch(ifMissing))?.json;
  const [recording, previous] = await Promise.all([whole(id), whole(before?.window_id)]);
  return { recording, previous };
}

/** Goes back until a whole page answers earlier replies. A reply's time is no guide: callers set it. */
async function find(path, replyId, signal) {
  for (let after; ;) {
    const { data, next } = await pageOf(path, { after, limit: 500 }, signal);
    const found = data.find(({ reply_ids }) => reply_ids.includes(replyId));
    const places = data.flatMap(({ reply_ids }) => reply_ids.map(placeOf));
    const isPast = places.length > 0 && places.every((place) => place < placeOf(replyId));
    if (found || isPast || !next) return found?.window_id;
    after = next;
  }
}

const pageOf = async (path, query, signal) =>
  (await read(`${path}/windows`, query, signal)).json.value;
