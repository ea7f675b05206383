// Reads a message of any format as a role and a list of parts. The formats do not
// clash, and a part's shape is checked before it is trusted, so anything odd is shown as its JSON.

import { Json } from "../json.js";

const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;

export function readMessage(message) {
  if (message.get("parts")?.isArray && !message.get("content")) return geminiMessage(message);
  const role = message.get("role")?.plain;
  const parts = role ? partsOfMessage(message) : partsOf(message);
  const answers = parts.some((part) => part.kind === "result");
  if (!role)
    return { role: answers ? "tool" : parts[0]?.kind === "other" ? "item" : "assistant", parts };
  return { role: answers && role === "user" ? "tool" : role, parts };
}

/** The strings that an editor may offer as plain text. Thinking is signed, so it is not one. */
export const textsOf = (parts) =>
  parts.flatMap((part) =>
    part.kind === "text" ? [part.source] : part.kind === "result" ? textsOf(part.parts) : [],
  );

function partsOfMessage(message) {
  // The AI SDK's tool message names no call, since each of its parts does.
  const hasOwnId = message.get("tool_call_id") ?? message.get("name");
  if (["tool", "function"].includes(message.get("role").plain) && hasOwnId) {
    return [
      result(message, message.get("tool_call_id") ?? message.get("name"), message.get("content")),
    ];
  }
  const [thought, oldCall] = [message.get("reasoning_content"), message.get("function_call")];
  return [
    ...(thought ? [thinking([thought])] : []),
    ...contentOf(message.get("content")),
    ...contentOf(message.get("refusal")),
    ...(message.get("tool_calls")?.items() ?? []).map(chatCall),
    ...(oldCall ? [call(oldCall, oldCall.get("name"))] : []),
    ...(message.get("audio") ? [{ kind: "media", label: "Audio" }] : []),
  ];
}

function contentOf(content) {
  if (!content) return [];
  if (content.isString) return [{ kind: "text", source: content }];
  return content.isArray ? content.items().flatMap(partsOf) : partsOf(content);
}

function partsOf(block) {
  if (!block.get("type") && block.text.startsWith("{") && block.entries().length === 1)
    return converseParts(block, ...block.entries()[0]);
  const type = block.get("type")?.plain ?? "";
  const id = block.get("call_id") ?? block.get("tool_use_id") ?? block.get("id");
  const text = block.get("text") ?? block.get("refusal");
  if (/(^|_)text$|^refusal$/.test(type) && text?.isString) return contentOf(text);
  if (/^(redacted_)?thinking$/.test(type)) return [thinking([block.get("thinking")])];
  if (type === "reasoning" && text) return [thinking([text])];
  if (type === "tool-call" || type === "tool-result") return [sdkPart(block, type)];
  if (type === "reasoning")
    return [thinking(["summary", "content"].flatMap((key) => textsIn(block.get(key))))];
  if (/^(input_)?image([_-]url|-data)?$|^computer_screenshot$/.test(type)) return [image(block)];
  if (/^(input_)?(file|audio)$|^file-(data|url)$|^document$/.test(type))
    return [attachment(block, type)];
  if (/tool_result$|_call_output$/.test(type))
    return [result(block, id, block.get("content") ?? block.get("output"))];
  if (/tool_use$|^(function|custom_tool)_call$/.test(type)) return [call(block, id)];
  if (type.endsWith("_call"))
    return [{ kind: "call", id: id?.plain, name: type, input: block.text }];
  return [{ kind: "other", label: type, text: block.text }];
}

/** A block of Bedrock's Converse is named by its one field. */
function converseParts(block, kind, value) {
  const [id, format] = [value.get("toolUseId"), value.get("format")?.plain];
  if (kind === "text" && value.isString) return contentOf(value);
  if (kind === "toolUse") return [call(value, id)];
  if (kind === "toolResult")
    return [
      {
        ...result(value, id, value.get("content")),
        failed: value.get("status")?.plain === "error",
      },
    ];
  if (kind === "reasoningContent") return [thinking([value.get("reasoningText")?.get("text")])];
  if (kind === "image") {
    const bytes = value.get("source")?.get("bytes");
    const url = `data:image/${format};base64,${bytes?.plain}`;
    if (bytes && INLINE_IMAGE.test(url)) return [{ kind: "image", url }];
    return [{ kind: "media", label: "Image, not loaded" }];
  }
  const label = { document: "File", video: "Video", audio: "Audio" }[kind];
  if (typeof label === "string")
    return [{ kind: "media", label, detail: value.get("name")?.plain ?? format }];
  return [{ kind: "other", label: kind, text: block.text }];
}

function sdkPart(block, type) {
  const [id, name] = [block.get("toolCallId"), block.get("toolName")?.plain];
  if (type === "tool-call") return { ...call(block, id), name: name ?? "call" };
  const output = block.get("output") ?? block;
  const [kind, value] = [output.get("type")?.plain ?? "", output.get("value")];
  const parts = /^(error-)?text$|^content$/.test(kind)
    ? contentOf(value)
    : [{ kind: "other", label: kind, text: (value ?? output).text }];
  return { kind: "result", id: id?.plain, name, failed: /^error|denied$/.test(kind), parts };
}

function geminiMessage(message) {
  const parts = message.get("parts").items().flatMap(geminiParts);
  const role = message.get("role")?.plain ?? "user";
  if (parts.some((part) => part.kind === "result")) return { role: "tool", parts };
  return { role: role === "model" ? "assistant" : role, parts };
}

/** Gemini's fields are spelled in camel case or in snake case. */
const field = (holder, name) =>
  holder.get(name) ?? holder.get(name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));

function geminiParts(part) {
  const text = part.get("text");
  if (text?.isString) return part.get("thought")?.value ? [thinking([text])] : contentOf(text);
  const made = field(part, "functionCall");
  if (made) return [{ ...call(made, made.get("id")), input: made.get("args")?.text ?? "" }];
  const answer = field(part, "functionResponse");
  if (answer) {
    const response = answer.get("response");
    const parts = [
      ...(response ? [{ kind: "other", label: "response", text: response.text }] : []),
      ...(answer.get("parts")?.items().flatMap(geminiParts) ?? []),
    ];
    return [{ ...result(answer, answer.get("id")), failed: !!response?.get("error"), parts }];
  }
  const media = field(part, "inlineData") ?? field(part, "fileData");
  if (!media) return [{ kind: "other", label: "part", text: part.text }];
  const type = field(media, "mimeType")?.plain;
  const data = media.get("data")?.plain.replaceAll("-", "+").replaceAll("_", "/");
  const url = `data:${type};base64,${data}`;
  if (data && INLINE_IMAGE.test(url)) return [{ kind: "image", url }];
  return [{ kind: "media", label: "File", detail: field(media, "fileUri")?.plain ?? type }];
}

const textsIn = (blocks) => blocks?.items().map((block) => block.get("text")) ?? [];

const thinking = (texts) => ({
  kind: "thinking",
  text: texts
    .map((text) => text?.plain ?? "")
    .join("\n\n")
    .trim(),
});

const chatCall = (block) =>
  call(block.get("function") ?? block.get("custom") ?? block, block.get("id"));

function call(block, id) {
  const input = block.get("arguments") ?? block.get("input");
  return {
    kind: "call",
    id: id?.plain,
    name: block.get("name")?.plain ?? "call",
    input: input?.plain ?? "",
  };
}

function result(block, id, content) {
  const failed = block.get("is_error")?.value === true;
  return {
    kind: "result",
    id: id?.plain,
    name: block.get("name")?.plain,
    failed,
    parts: contentOf(content),
  };
}

function image(block) {
  const [source, link] = [block.get("source"), block.get("image_url") ?? sdkImage(block)];
  const url = source?.get("data")
    ? `data:${source.get("media_type")?.plain};base64,${source.get("data").plain}`
    : (source?.get("url") ?? link?.get("url") ?? link)?.plain;
  if (INLINE_IMAGE.test(url ?? "")) return { kind: "image", url };
  const detail = url ?? (source ?? block).get("file_id")?.plain;
  return { kind: "media", label: "Image, not loaded", detail };
}

/** The AI SDK gives an image as a URL or as bare base64. A browser can tell its true type. */
function sdkImage(block) {
  const image = block.get("image") ?? block.get("data") ?? block.get("url");
  if (!image?.isString || image.plain.includes(":")) return image;
  return new Json(JSON.stringify(`data:image/png;base64,${image.plain}`));
}

function attachment(block, type) {
  const holders = [block, block.get("file"), block.get("source")];
  const names = ["filename", "title", "file_id", "file_url", "url", "media_type"];
  const detail = names.flatMap((name) => holders.map((holder) => holder?.get(name))).find(Boolean);
  return { kind: "media", label: type.endsWith("audio") ? "Audio" : "File", detail: detail?.plain };
}
