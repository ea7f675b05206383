// The state of a session's page. It announces "loaded", "fitted" and "busy"; the views do the drawing.

import { read, sessionPath } from "../api.js";
import { superseding } from "../timing.js";
import { Fit } from "./fit.js";
import { isTransient, preview } from "./preview.js";
import { newestRecordings } from "./recordings.js";
import { runsOf } from "./runs.js";
import { storedSlice } from "./slice.js";
import { Writer } from "./writer.js";

export class Inspection extends EventTarget {
  /** Fields of the window request that differ from what is stored. */
  trial = {};
  /** The id of the message that the window is as of. */
  until;
  /** The window, or else the problem that prevents one, and perhaps a way round it. */
  fit;
  problem;
  suggestion;
  /** Where the window lies in the history. */
  runs = [];
  /** Gives the ids that must stay loaded, as `{from, through}`, or nothing to stay at the end. */
  lookingAt = () => undefined;

  writer = new Writer(this);

  #nextLoad = superseding();
  #nextMove = superseding();
  #nextFit = superseding();
  #nextCatchUp = superseding();
  #outcome = {};
  #tasks = 0;

  constructor(id, access, visit) {
    super();
    Object.assign(this, { id, access, visit, path: sessionPath(id) });
  }

  get request() {
    return { ...this.trial, until: this.until };
  }

  /** Whether the reader is waiting for something, so that what is on show is not the answer. */
  get isBusy() {
    return this.#tasks > 0;
  }

  load(at) {
    return this.#task(async () => {
      const signal = this.#signal(this.#nextLoad);
      const stored = await this.#readStored(at ? { from: at } : this.lookingAt(), signal);
      await this.#fitWindow();
      signal.throwIfAborted();
      this.#announceLoad(stored);
    });
  }

  /** Loads the session if it has changed. This gives way to whatever the reader does meanwhile. */
  async catchUp() {
    if (this.isBusy) return;
    const signal = this.#signal(this.#nextCatchUp);
    const { etag } = await read(this.path, {}, signal);
    if (etag === this.etag && !(this.problem && isTransient(this.problem))) return;
    const span = this.lookingAt();
    const stored = await this.#readStored(span, signal);
    const outcome = await preview(this.path, this.request, signal);
    if (outcome.problem && isTransient(outcome.problem)) throw outcome.problem;
    if (JSON.stringify(span) !== JSON.stringify(this.lookingAt())) return;
    this.#outcome = outcome;
    this.#announceLoad(stored);
  }

  /** Loads another part of the history, which is shown under the same window. */
  move(at) {
    return this.#task(async () => {
      const span = at ? { from: at } : undefined;
      this.slice = await storedSlice(this.path, span, this.#signal(this.#nextMove));
    });
  }

  refit() {
    return this.#task(async () => {
      if (!(await this.#fitWindow())) return;
      const { etag = this.etag } = this.#outcome;
      if (etag === this.etag) this.#announceFit();
      else await this.load();
    });
  }

  on(name, listener) {
    this.addEventListener(name, listener);
  }

  async #task(work) {
    this.#nextCatchUp();
    this.#tasks++;
    this.dispatchEvent(new Event("busy"));
    try {
      await work();
    } finally {
      this.#tasks--;
      this.dispatchEvent(new Event("busy"));
    }
  }

  #signal(next) {
    return AbortSignal.any([this.visit, next()]);
  }

  /** The session is read first, so its ETag is never newer than the messages on show. */
  async #readStored(span, signal) {
    const { json, etag } = await read(this.path, {}, signal);
    const list = async (path, query) =>
      (await read(this.path + path, query, signal)).json.value.data;
    const [slice, [first], [last], branches, recordings] = await Promise.all([
      storedSlice(this.path, span, signal),
      list("/messages", { order: "asc", limit: 1 }),
      list("/messages", { order: "desc", limit: 1 }),
      list("/branches", { limit: 1000 }),
      newestRecordings(this.path, signal),
    ]);
    const ends = { first: first?.id, last: last?.id };
    return { json, etag, session: json.value, slice, ...ends, branches, recordings };
  }

  /** Gives false if a newer request won. */
  async #fitWindow() {
    const signal = this.#signal(this.#nextFit);
    try {
      this.#outcome = await preview(this.path, this.request, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    return !signal.aborted;
  }

  #announceLoad(stored) {
    Object.assign(this, stored);
    this.dispatchEvent(new Event("loaded"));
    this.#announceFit();
  }

  #announceFit() {
    const { json, problem, suggestion } = this.#outcome;
    const fit = json && new Fit(json, this.id, this.until ?? this.last);
    Object.assign(this, { fit, problem, suggestion });
    this.runs = runsOf(this);
    this.dispatchEvent(new Event("fitted"));
  }
}
