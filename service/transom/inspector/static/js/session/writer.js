// Every change that the page makes to a session goes through here.
//
// - Writes are sent one at a time, in the order in which they were asked for.
// - Each is made against the version that its author saw, plus this page's own writes since then.
// - A retry is the same request again, with the same Idempotency-Key. Anything else has a new key.

import { write } from "../api.js";
import { dismissBanners, toast } from "../notice.js";

export class Writer {
  #queue = Promise.resolve();
  /** For each ETag that this page has written against, the one that its write led to. */
  #successors = new Map();
  /** The keys of the requests that may or may not have been stored. */
  #unanswered = new Map();

  constructor(inspection) {
    this.inspection = inspection;
  }

  /** What to call a write once its page may have gone. */
  get subject() {
    return `Your change to “${this.inspection.id}”`;
  }

  /** Writes against the version on show. After a conflict, the latest version is on show. */
  write(method, path, body, etag = this.inspection.etag) {
    const request = JSON.stringify([method, path, body, etag]);
    const key = this.#unanswered.get(request) ?? randomKey();
    this.#unanswered.delete(request);
    return this.send(method, path, { body, etag, key }).catch((problem) => {
      if (problem.uncertain) this.#unanswered.set(request, key);
      throw problem;
    });
  }

  /**
   * An append or a fork would be doubled if it were repeated against a later version. So its form
   * holds on to the `last` attempt for `send`, and this gives that again while the body is the same.
   */
  attempt(body, last) {
    return last?.body === body ? last : { body, etag: this.inspection.etag, key: randomKey() };
  }

  async send(method, path, attempt) {
    dismissBanners(this.subject);
    const sending = this.#queue.then(() => this.#sendNow(method, path, attempt));
    this.#queue = Promise.allSettled([sending]);
    try {
      const answer = await sending;
      if (this.inspection.visit.aborted) toast(`${this.subject} was stored.`);
      return answer;
    } catch (problem) {
      const uncertain = problem.code === "unreachable" || problem.status >= 500;
      if (isConflict(problem)) await this.#catchUp();
      else if (uncertain) this.#catchUp(); // Not awaited, as the server may still be silent.
      throw Object.assign(problem, { subject: this.subject, uncertain });
    }
  }

  async #sendNow(method, path, { etag, ...attempt }) {
    while (this.#successors.has(etag)) etag = this.#successors.get(etag);
    const answer = await write(method, this.inspection.path + path, { ...attempt, etag });
    // A fork's answer has the ETag of the new session.
    if (path !== "/fork") {
      this.#successors.set(etag, answer.etag);
      this.#successors.delete(answer.etag); // A write that changes nothing must not make a loop.
    }
    return answer;
  }

  #catchUp() {
    return Promise.allSettled([this.inspection.load()]);
  }
}

export const isConflict = (problem) => problem.code === "version_conflict";

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
