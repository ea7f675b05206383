// JSON as its own text. `JSON.parse` would turn 1.10 into 1.1, round large integers and move keys
// that look like numbers, so whatever is shown, copied or written back is cut from the source.

/** A value inside a valid JSON document. */
export class Json {
  #children;
  #value;

  constructor(source, start = source.search(/\S/), end = source.trimEnd().length) {
    Object.assign(this, { source, start, end });
  }

  get text() {
    return this.source.slice(this.start, this.end);
  }

  /** For reading only: this is the lossy view. */
  get value() {
    return (this.#value ??= JSON.parse(this.text));
  }

  get isString() {
    return this.source[this.start] === '"';
  }

  get isArray() {
    return this.source[this.start] === "[";
  }

  get isObject() {
    return this.source[this.start] === "{";
  }

  /** A string as it is, and anything else as JSON. */
  get plain() {
    return this.isString ? this.value : this.text;
  }

  /** The member of that name, unless it is absent or null. */
  get(key) {
    const child = this.#members().get(key);
    return child && this.source[child.start] !== "n" ? child : undefined;
  }

  entries() {
    return [...this.#members()];
  }

  items() {
    return this.isArray ? [...this.#members().values()] : [];
  }

  /** This value's text with each `[descendant, text]` put in, and nothing else touched. */
  replacing(edits) {
    let [text, done] = ["", this.start];
    for (const [old, replacement] of edits.toSorted(([a], [b]) => a.start - b.start)) {
      text += this.source.slice(done, old.start) + replacement;
      done = old.end;
    }
    return text + this.source.slice(done, this.end);
  }

  // The text of an object without some members. "a.b" names a member of a member.
  without(...omitted) {
    const members = this.entries()
      .filter(([key]) => !omitted.includes(key))
      .map(([key, child]) => {
        const inner = omitted.filter((path) => path.startsWith(`${key}.`));
        const names = inner.map((path) => path.slice(key.length + 1));
        return `${JSON.stringify(key)}:${names.length ? child.without(...names) : child.text}`;
      });
    return `{${members.join(",")}}`;
  }

  #members() {
    return (this.#children ??= new Map(this.#scan()));
  }

  *#scan() {
    let [depth, index, key, opened] = [0, 0];
    for (const [start, end] of tokens(this.source, this.start, this.end)) {
      const mark = this.source[start];
      if ("}]".includes(mark)) depth--;
      if (depth === 1 && !",:}]".includes(mark)) opened = start;
      if ("{[".includes(mark)) depth++;
      if (depth !== 1 || opened === undefined || ",:".includes(mark)) continue;
      const child = new Json(this.source, opened, end);
      if (this.isArray) yield [index++, child];
      else if (index++ % 2 === 0) key = child.value;
      else yield [key, child];
    }
  }
}

export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function indented(text) {
  let [result, depth, previous] = ["", 0, " "];
  for (const [start, end] of tokens(text)) {
    const token = text.slice(start, end);
    const [opened, closes] = ["{[".includes(previous), "}]".includes(token)];
    depth += opened - closes;
    if (opened !== closes || previous === ",") result += `\n${"  ".repeat(depth)}`;
    result += token === ":" ? ": " : token;
    previous = token;
  }
  return result;
}

export const compact = (text) => Array.from(tokens(text), (span) => text.slice(...span)).join("");

function* tokens(source, from = 0, to = source.length) {
  const next = /["{}[\],:]|[^\s"{}[\],:]+/g;
  next.lastIndex = from;
  for (let match; (match = next.exec(source)) && match.index < to;) {
    if (match[0] === '"') next.lastIndex = endOfString(source, match.index);
    yield [match.index, next.lastIndex];
  }
}

// By hand, since a pattern for a whole string overflows the stack on an inline image.
function endOfString(source, quote) {
  for (;;) {
    quote = source.indexOf('"', quote + 1);
    let backslashes = 0;
    while (source[quote - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1 || source.length;
  }
}
