// Transom takes a file's data as one string, of base64 or a URL. The AI SDK also gives it as bytes,
// as a `URL` and, from version 7, as a tagged object. This converts between the two.

import type { ModelMessage } from "ai";

// A file that was uploaded to the provider has only its ids, which travel as a URL of this scheme.
const REFERENCE = "provider-reference:";
const BYTES_AT_A_TIME = 8192;

type FileData =
  | { type: "data"; data: Data }
  | { type: "url"; url: URL; originalUrl?: string }
  | { type: "text"; text: string }
  | { type: "reference"; reference: unknown };

type Data = string | URL | Uint8Array | ArrayBuffer | FileData;

interface Part {
  type: string;
  data?: Data;
  output?: { type: string; value?: unknown };
}

export function toStored(message: ModelMessage): ModelMessage {
  return mapFiles(message, asString);
}

export function fromStored(message: ModelMessage): ModelMessage {
  return mapFiles(message, (data, isInOutput) => {
    if (typeof data !== "string") return data;
    if (data.startsWith(REFERENCE)) {
      return { type: "reference", reference: JSON.parse(data.slice(REFERENCE.length)) as unknown };
    }
    // Only version 7 has `file` parts in a tool's output, and there it takes no plain string.
    if (!isInOutput) return data;
    return URL.canParse(data) ? { type: "url", url: new URL(data) } : { type: "data", data };
  });
}

function mapFiles(message: ModelMessage, change: (data: Data, isInOutput: boolean) => Data) {
  const visit = (parts: Part[], isInOutput: boolean): Part[] =>
    parts.map((part) => {
      if (part.output?.type === "content") {
        const value = visit(part.output.value as Part[], true);
        return { ...part, output: { ...part.output, value } };
      }
      const isFile = part.type === "file" || part.type === "reasoning-file";
      return isFile && part.data ? { ...part, data: change(part.data, isInOutput) } : part;
    });
  if (typeof message.content === "string") return message;
  return { ...message, content: visit(message.content, false) } as ModelMessage;
}

function asString(data: Data): string {
  if (typeof data === "string") return data;
  if (data instanceof URL) return data.href;
  if ("byteLength" in data) return base64(new Uint8Array(data));
  switch (data.type) {
    case "data":
      return asString(data.data);
    case "url":
      return data.originalUrl ?? String(data.url);
    case "text":
      return base64(new TextEncoder().encode(data.text));
    case "reference":
      return REFERENCE + JSON.stringify(data.reference);
    default:
      // The ids by provider, with no tag.
      return REFERENCE + JSON.stringify(data);
  }
}

function base64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += BYTES_AT_A_TIME) {
    binary += String.fromCharCode(...bytes.subarray(at, at + BYTES_AT_A_TIME));
  }
  return btoa(binary);
}
