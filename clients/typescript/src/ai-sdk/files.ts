// The AI SDK gives a file's data as bytes or as a `URL` too, and JSON can hold neither. So it is
// stored as one string, of base64 or a URL. Only a file that the provider keeps stays an object.

import type { ModelMessage } from "ai";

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
  return mapFiles(message, storable);
}

export function fromStored(message: ModelMessage): ModelMessage {
  return mapFiles(message, (data, isInOutput) => {
    if (typeof data !== "string") return data;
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

function storable(data: Data): Data {
  if (typeof data === "string") return data;
  if (data instanceof URL) return data.href;
  if ("byteLength" in data) return base64(new Uint8Array(data));
  switch (data.type) {
    case "data":
      return storable(data.data);
    case "url":
      return data.originalUrl ?? String(data.url);
    case "text":
      return base64(new TextEncoder().encode(data.text));
    default:
      return data;
  }
}

function base64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += BYTES_AT_A_TIME) {
    binary += String.fromCharCode(...bytes.subarray(at, at + BYTES_AT_A_TIME));
  }
  return btoa(binary);
}
