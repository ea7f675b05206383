// What has been typed but not yet written. The tab keeps it, apart for each tenant and session.

const PREFIX = "transom.draft.";

/** The drafts that the tab's storage had no room for. */
const unstored = new Map();

export class Draft {
  #name;

  constructor({ access, id }, ...names) {
    this.#name = PREFIX + JSON.stringify([access.tenant, id, ...names]);
  }

  read() {
    return unstored.get(this.#name) ?? JSON.parse(sessionStorage.getItem(this.#name));
  }

  keep(value) {
    this.drop();
    try {
      sessionStorage.setItem(this.#name, JSON.stringify(value));
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
      unstored.set(this.#name, value);
    }
  }

  drop() {
    unstored.delete(this.#name);
    sessionStorage.removeItem(this.#name);
  }
}

export function forgetDrafts() {
  unstored.clear();
  for (const name of Object.keys(sessionStorage))
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
}

/** Has the browser ask before a reload that would lose a draft. */
export function guardDrafts() {
  addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());
}
