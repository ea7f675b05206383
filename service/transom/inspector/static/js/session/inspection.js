// The state of a session's page. It announces "loaded" and "fitted"; the views do the drawing.

import { Problem, ask, read, sessionPath } from "../api.js";
import { superseding } from "../timing.js";
import { cutOf } from "./cut.js";
import { Fit } from "./fit.js";
import { runsOf } from "./runs.js";
import { storedSlice } from "./slice.js";
import { Writer } from "./writer.js";

export class Inspection extends EventTarget {
  /** Fields of the window request that differ from what is stored. */
  trial = {};
  /** The id of the message that the window is as of. */
  until;
  /** The window, or else the problem that prevents one. */
  fit;
  problem;
  /** Where the window lies in the history. */
  runs = [];
  cut;
  /** Says which stored message is being looked at, unless that is the newest. */
  lookingAt = () => undefined;

  writer = new Writer(this);

  #nextLoad = superseding();
  #nextMove = superseding();
  #nextFit = superseding();
  #window;

  constructor(id, access, visit) {
    super();
    Object.assign(this, { id, access, visit, path: sessionPath(id) });
  }

  get request() {
    return { ...this.trial, until: this.until };
  }

  /** The session is read first, so its ETag is never newer than the messages on show. */
  async load(at = this.lookingAt()) {
    const signal = AbortSignal.any([this.visit, this.#nextLoad()]);
    const { json, etag } = await read(this.path, {}, signal);
    const [slice, first, last] = await Promise.all([
      storedSlice(this.path, at, signal),
      this.#endId("asc", signal),
      this.#endId("desc", signal),
    ]);
    await this.#fitWindow();
    signal.throwIfAborted();
    Object.assign(this, { json, etag, session: json.value, slice, first, last });
    this.dispatchEvent(new Event("loaded"));
    this.#announceFit();
  }

  /** Loads another part of the history, which is shown under the same window. */
  async move(at) {
    this.slice = await storedSlice(this.path, at, AbortSignal.any([this.visit, this.#nextMove()]));
  }

  async refit() {
    const etag = await this.#fitWindow();
    if (etag && etag !== this.etag) await this.load();
    else if (etag !== null) this.#announceFit();
  }

  on(name, listener) {
    this.addEventListener(name, listener);
  }

  /** Gives the window's ETag: undefined if there is no window, and null if a newer request won. */
  async #fitWindow() {
    const signal = AbortSignal.any([this.visit, this.#nextFit()]);
    const body = JSON.stringify({ ...this.request, include: "records", record: false });
    try {
      const { json, etag } = await ask(`${this.path}/window`, body, signal);
      [this.#window, this.problem] = [json, undefined];
      return etag;
    } catch (problem) {
      if (signal.aborted) return null;
      if (!(problem instanceof Problem)) throw problem;
      [this.#window, this.problem] = [undefined, problem];
    }
  }

  async #endId(order, signal) {
    const { json } = await read(`${this.path}/messages`, { order, limit: 1 }, signal);
    return json.value.data[0]?.id;
  }

  #announceFit() {
    this.fit = this.#window && new Fit(this.#window, this.until ?? this.last);
    this.runs = runsOf(this);
    this.cut = cutOf(this);
    this.dispatchEvent(new Event("fitted"));
  }
}
