// Every change that the page makes to a session goes through here.

import { write } from "../api.js";

export class Writer {
  constructor(inspection) {
    this.inspection = inspection;
  }

  /** Writes against the version on show. After a conflict, the latest version is on show. */
  async write(method, path, body, etag = this.inspection.etag) {
    try {
      return await write(method, this.inspection.path + path, etag, body);
    } catch (problem) {
      if (problem.code === "version_conflict") await Promise.allSettled([this.inspection.load()]);
      throw problem;
    }
  }
}
