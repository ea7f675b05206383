import { createUIMessageStreamResponse, streamText, toUIMessageStream } from "ai";
import { TransomChats } from "transom-client/ai-sdk";

const chats = new TransomChats();

export async function POST(request: Request) {
  const turn = await chats.begin(await request.json(), {
    model: "openai/gpt-4o",
    instructions: "Be brief.",
    window: { preset: "chat", max_tokens: 8000 },
  });
  const { stream } = streamText({ ...turn.settings, abortSignal: request.signal });
  return createUIMessageStreamResponse({ stream: turn.store(toUIMessageStream({ stream })) });
}

export async function GET(request: Request) {
  return Response.json(await chats.load(new URL(request.url).searchParams.get("id") ?? ""));
}
