// Whatever a user does in a chat, a reload shows the same messages, and the chat can go on.

import * as ai from "ai";
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { z } from "zod";
import { startApp, textsOf, transom } from "./support/app.js";
import { until } from "./support/browser.js";
import { call, HANG, IS_AI_7, reasoning, text, words } from "./support/model.js";

const tool = (execute, more) => ai.tool({ inputSchema: z.object({}), execute, ...more });
const lastPart = ({ chat }) => chat.lastMessage?.parts.at(-1);
const partsOf = (prompt, type) =>
  prompt.flatMap(({ content }) => content).filter((part) => part.type === type);
const pdf = (bytes) => {
  const data = btoa("%PDF-1.7\n1 0 obj << /Type /Page >> endobj\n%".padEnd(bytes, "x"));
  const url = `data:application/pdf;base64,${data}`;
  return { data, file: { type: "file", mediaType: "application/pdf", filename: "a.pdf", url } };
};

describe("sending", () => {
  test("a new chat has no messages", async (t) => {
    const app = await startApp(t);
    assert.deepEqual(await app.chats.load(app.id), []);
  });

  test("each message is stored once, and the model sees all of them", async (t) => {
    const app = await startApp(t, { script: [text("Hello"), text("Ciao \u0000 👋")] });
    await app.say("Hi");
    await app.say("Bye");
    assert.deepEqual(textsOf(app.chat.messages), ["Hi", "Hello", "Bye", "Ciao \u0000 👋"]);
    assert.deepEqual(textsOf(app.model.prompts[1]), ["Hi", "Hello", "Bye"]);
    const ids = (await app.records()).map((record) => record.external_id);
    assert.deepEqual(
      ids,
      app.chat.messages.map(({ id }) => id),
    );
    assert.deepEqual([await app.branches(), app.warnings], [[], []]);
  });

  test("a regenerated reply takes the place of the old, which becomes a branch", async (t) => {
    const app = await startApp(t, { script: [text("One"), text("Two")] });
    await app.say("Hi");
    await app.expectSuccess(app.chat.regenerate());
    assert.deepEqual(textsOf(app.chat.messages), ["Hi", "Two"]);
    assert.deepEqual(textsOf(app.model.prompts[1]), ["Hi"]);

    const [branch] = await app.branches();
    const path = { id: app.id, branch: branch.id };
    await transom.request("POST /v1/sessions/{id}/branches/{branch}/activate", { path });
    assert.deepEqual(textsOf(await app.chats.load(app.id)), ["Hi", "One"]);
  });

  test("a regenerated reply leaves the assistant's message before it alone", async (t) => {
    const app = await startApp(t, { script: [text("One"), text("Three")] });
    await app.say("Hi");
    await transom.append(app.id, { role: "assistant", content: "Two" });
    app.chat.messages = await app.chats.load(app.id);
    await app.expectSuccess(app.chat.regenerate());
    assert.deepEqual(textsOf(app.chat.messages), ["Hi", "One", "Three"]);
  });

  for (const index of [0, 2]) {
    test(`an edit of message ${index} removes what followed it`, async (t) => {
      const app = await startApp(t);
      for (const each of ["A", "B", "C"]) await app.say(each);
      await app.say("Edited", { messageId: app.chat.messages[index].id });
      const asked = [...["A", "OK."].slice(0, index), "Edited"];
      assert.deepEqual(textsOf(app.chat.messages), [...asked, "OK."]);
      assert.deepEqual(textsOf(app.model.prompts.at(-1)), asked);
    });
  }

  test("any id of a message is kept", async (t) => {
    const app = await startApp(t);
    for (const id of ["a/b", "a/b:1", "é %2F"]) {
      const parts = [{ type: "text", text: id }];
      await app.expectSuccess(app.chat.sendMessage({ id, parts }));
    }
    assert.equal(app.chat.messages.length, 6);
  });

  test("reasoning comes back, and reaches the model with its signature", async (t) => {
    const app = await startApp(t, { script: [[...reasoning("Hmm", "sig"), ...text("Yes")]] });
    await app.say("Hi");
    assert.equal(app.chat.lastMessage.parts[1].text, "Hmm");
    await app.say("Sure?");
    const [part] = partsOf(app.model.prompts[1], "reasoning");
    assert.deepEqual(part.providerOptions, { anthropic: { signature: "sig" } });
  });

  test("metadata, sources and data parts come back, but for transient ones", async (t) => {
    const source = { type: "source", sourceType: "url", id: "s", url: "https://example.com/" };
    const app = await startApp(t, {
      script: [[source, ...text("See")]],
      ui: { sendSources: true, messageMetadata: ({ part }) => ({ [part.type]: new Date(0) }) },
      wrap: (stream) =>
        ai.createUIMessageStream({
          execute({ writer }) {
            writer.write({ type: "data-status", id: "s", data: "working" });
            writer.write({ type: "data-toast", data: "Hello", transient: true });
            writer.write({ type: "data-status", id: "s", data: "done" });
            writer.merge(stream);
          },
        }),
    });
    await app.say("Hi", { metadata: { page: "/cart" } });
    const [question, reply] = app.chat.messages;
    assert.deepEqual(question.metadata, { page: "/cart" });
    assert.equal(reply.metadata.finish, "1970-01-01T00:00:00.000Z");
    assert.deepEqual(reply.parts[0], { type: "data-status", id: "s", data: "done" });
    assert.deepEqual(
      reply.parts.slice(1).map(({ type }) => type),
      ["step-start", "source-url", "text"],
    );
    await app.say("More");
  });

  test("the model sees a data part only through convertDataPart", async (t) => {
    const parts = [{ type: "data-cart", data: "Two kettles" }];
    const convertDataPart = ({ data }) => ({ type: "text", text: data });
    for (const [options, seen] of [
      [{}, "[empty message]"],
      [{ convertDataPart }, "Two kettles"],
    ]) {
      const app = await startApp(t, options);
      await app.expectSuccess(app.chat.sendMessage({ parts }));
      assert.deepEqual(textsOf(app.model.prompts[0]), [seen]);
    }
  });

  for (const [when, parts] of [
    ["at once", []],
    ["in mid-reply", text("Half")],
  ]) {
    test(`a model that fails ${when} loses nothing`, async (t) => {
      const failure = { type: "error", error: new Error("Overloaded") };
      const app = await startApp(t, { script: [[...parts, failure, ...text("Unseen")]] });
      await app.chat.sendMessage({ text: "Hi" });
      assert.equal(app.chat.status, "error");
      assert.equal(app.errors.splice(0)[0].message, "Overloaded");
      await app.reload();
      await app.say("Again");
    });
  }

  test("an empty reply is kept", async (t) => {
    const app = await startApp(t, { script: [[]] });
    await app.say("Hi");
    await app.say("Hello?");
    assert.deepEqual(textsOf(app.chat.messages), ["Hi", "", "Hello?", "OK."]);
  });
});

describe("files", () => {
  const dataOf = (part) => (IS_AI_7 ? part.data.data : part.data);

  test("a 1 MB attachment comes back with its reply, and reaches the model whole", async (t) => {
    const [app, { data, file }] = [await startApp(t), pdf(2 ** 20)];
    await app.say("Read this", { files: [file] });
    await app.say("And?");
    assert.deepEqual(textsOf(app.chat.messages), ["Read this", "OK.", "And?", "OK."]);
    assert.ok(app.model.prompts.every((prompt) => dataOf(partsOf(prompt, "file")[0]) === data));
    assert.deepEqual(await app.branches(), []);
  });

  test("a file that the model makes comes back", async (t) => {
    const data = IS_AI_7 ? { type: "data", data: "aGk=" } : "aGk=";
    const app = await startApp(t, { script: [[{ type: "file", mediaType: "image/png", data }]] });
    await app.say("Draw");
    assert.equal(lastPart(app).url, "data:image/png;base64,aGk=");
    await app.say("Thanks");
    assert.equal(dataOf(partsOf(app.model.prompts[1], "file")[0]), "aGk=");
  });

  // Version 6 has none of these forms.
  if (IS_AI_7) {
    test("a file by its URL or its provider's id reaches the model in that form", async (t) => {
      const app = await startApp(t);
      const linked = { type: "file", mediaType: "image/png", url: "https://example.com/a.png" };
      await app.say("Look", { files: [linked, { ...linked, providerReference: { openai: "f" } }] });
      const [first, second] = partsOf(app.model.prompts[0], "file");
      assert.equal(first.data.url.href, linked.url);
      assert.deepEqual(second.data, { type: "reference", reference: { openai: "f" } });
    });

    test("the bytes or text of a file in a tool's output reach the model", async (t) => {
      const bytes = Buffer.alloc(20_000, "\xff\x00", "latin1");
      const value = [
        { type: "file", mediaType: "image/png", data: { type: "data", data: bytes } },
        { type: "file", mediaType: "text/plain", data: { type: "text", text: "é" } },
      ];
      const shoot = tool(() => "Done", { toModelOutput: () => ({ type: "content", value }) });
      const app = await startApp(t, { script: [call("c", "shoot")], tools: { shoot } });
      await app.say("Look");
      const [{ output }] = partsOf(app.model.prompts[1], "tool-result");
      assert.deepEqual(output.value.map(dataOf), [bytes.toString("base64"), "w6k="]);
    });
  }
});

describe("stopping", () => {
  const slow = tool(
    (_, { abortSignal }) =>
      new Promise((_, reject) => (abortSignal.onabort = () => reject(abortSignal.reason))),
  );
  const halfACall = [
    { type: "tool-input-start", id: "c", toolName: "slow" },
    { type: "tool-input-delta", id: "c", delta: '{"city": "Ro' },
  ];
  const moments = {
    "before the first token": [[[HANG]], (app) => app.model.prompts.length && app.chat.messages[1]],
    "in mid-sentence": [
      [[...text("Half").slice(0, 2), HANG]],
      (app) => lastPart(app)?.text === "Half",
    ],
    "while a call's input streams": [[[...halfACall, HANG]], (app) => lastPart(app)?.input?.city],
    "while a tool runs": [[call("c", "slow")], (app) => lastPart(app)?.state === "input-available"],
    "in the second call of a loop": [
      [call("a", "quick"), call("c", "slow")],
      (app) => lastPart(app)?.toolCallId === "c",
    ],
  };

  for (const [moment, [script, isThere]] of Object.entries(moments)) {
    test(`a reply that is stopped ${moment} comes back, and the chat goes on`, async (t) => {
      const app = await startApp(t, { script, tools: { slow, quick: tool(() => "Done") } });
      const sending = app.chat.sendMessage({ text: "Go" });
      await until(() => isThere(app));
      await app.stop();
      await app.expectSuccess(sending);
      await app.say("Never mind");
      assert.equal(app.chat.messages.length, 4);
      assert.deepEqual(await app.branches(), []);
    });
  }
});

describe("tools", () => {
  test("every step of a long loop fits, keeps the task, and is stored with its usage", async (t) => {
    const script = Array.from({ length: 12 }, (_, n) => call(`c${n}`, "read"));
    const app = await startApp(t, {
      script,
      limit: 2000,
      tools: { read: tool(() => words(300), { description: words(500) }) },
      instructions: words(500),
      window: { max_tokens: 2000 },
    });
    await app.say("Read it all");
    assert.equal(app.model.prompts.length, 13);
    for (const [step, prompt] of app.model.prompts.entries()) {
      assert.deepEqual(textsOf(prompt.slice(0, 2)), [words(500), "Read it all"]);
      assert.equal(
        partsOf(prompt, "tool-result").at(-1)?.toolCallId,
        step ? `c${step - 1}` : undefined,
      );
    }
    const outputs = app.chat.lastMessage.parts.flatMap(({ output }) => output ?? []);
    assert.deepEqual(outputs, Array(12).fill(words(300)));
    const replies = (await app.records()).filter(({ message }) => message.role === "assistant");
    assert.deepEqual(
      replies.map(({ reported }) => reported.output_tokens),
      Array(13).fill(7),
    );
    await app.say("Thanks");
    assert.deepEqual(await app.branches(), []);
  });

  test("a tool's schema counts against the budget from the first step", async (t) => {
    const inputSchema = z.object({ path: z.string().describe(words(500)) });
    const app = await startApp(t, {
      tools: { read: { inputSchema } },
      window: { max_tokens: 400 },
    });
    await assert.rejects(app.say("Hi"), /max_tokens/);
    assert.deepEqual([app.errors[0].code, app.model.prompts], ["context_limit", []]);
  });

  test("the stand-in refuses such a loop when its budget is too high", async (t) => {
    const script = Array.from({ length: 12 }, (_, n) => call(`c${n}`, "read"));
    const app = await startApp(t, { script, limit: 2000, tools: { read: tool(() => words(300)) } });
    await assert.rejects(app.say("Read it all"), /too long/);
    await app.reload();
  });

  test("a tool's error and a call of no tool come back, beside a result", async (t) => {
    const broken = tool(() => Promise.reject(new Error("Disk full")));
    const app = await startApp(t, {
      script: [[...call("a", "broken"), ...call("b", "fine"), ...call("c", "missing")]],
      tools: { broken, fine: tool(() => ({ at: new Date(0) })) },
      ui: { onError: () => "Something failed." },
    });
    await app.say("Go");
    const states = app.chat.lastMessage.parts.flatMap(({ toolCallId, state }) =>
      toolCallId ? state : [],
    );
    assert.deepEqual(states, ["output-error", "output-available", "output-error"]);
    assert.match(JSON.stringify(app.model.prompts[1]), /Disk full/);
    await app.say("Again");
    assert.deepEqual(await app.branches(), []);
  });

  const searched = { toolCallId: "c", toolName: "search", providerExecuted: true, dynamic: true };
  const oddCalls = {
    "whose input is not JSON": [{ ...call("c", "nothing")[0], input: '{"a": ' }],
    "whose input is not an object": call("c", "nothing", null),
    "that returns nothing": call("c", "nothing"),
    "that streams its output": call("c", "count"),
    "that the provider runs": [
      { type: "tool-call", ...searched, input: "{}" },
      { type: "tool-result", ...searched, result: { hits: 1 } },
    ],
  };
  for (const [kind, parts] of Object.entries(oddCalls)) {
    test(`a call ${kind} comes back, and the chat goes on`, async (t) => {
      const count = tool(async function* () {
        yield* [1, 2];
      });
      const app = await startApp(t, { script: [parts], tools: { nothing: tool(() => {}), count } });
      await app.say("Go");
      await app.say("Again");
      assert.equal(partsOf(app.model.prompts.at(-1), "tool-call").length, 1);
    });
  }

  test("a tool that the browser runs continues the same reply", async (t) => {
    const app = await startApp(t, { script: [call("c", "locate")], tools: { locate: tool() } });
    await app.say("Where am I?");
    await app.chat.addToolOutput({ tool: "locate", toolCallId: "c", output: "Rome" });
    await app.expectSuccess(app.chat.sendMessage());
    assert.deepEqual(textsOf(app.chat.messages), ["Where am I?", "OK."]);
    assert.equal(partsOf(app.model.prompts[1], "tool-result")[0].output.value, "Rome");
  });

  async function askForApproval(t) {
    const pay = t.mock.fn(() => "Paid");
    const tools = { pay: tool(pay, { needsApproval: true }), log: tool(() => "Logged") };
    const app = await startApp(t, { script: [call("c", "pay"), call("d", "log")], tools });
    await app.say("Pay");
    assert.equal(lastPart(app).state, "approval-requested");
    return { app, pay };
  }

  for (const [approved, state] of [
    [true, "output-available"],
    [false, "output-denied"],
  ]) {
    test(`an approval that is answered after a reload ends as ${state}`, async (t) => {
      const { app, pay } = await askForApproval(t);
      await app.chat.addToolApprovalResponse({ id: lastPart(app).approval.id, approved });
      await app.expectSuccess(app.chat.sendMessage());
      assert.deepEqual(textsOf(app.chat.messages), ["Pay", "OK."]);
      assert.equal(app.chat.lastMessage.parts[1].state, state);
      await app.say("Thanks");
      assert.equal(pay.mock.callCount(), Number(approved));
      assert.deepEqual(await app.branches(), []);
    });
  }

  test("an approval in an older reply is refused, and overwrites no newer one", async (t) => {
    const { app, pay } = await askForApproval(t);
    const { id } = lastPart(app).approval;
    await app.say("Never mind");
    await app.chat.addToolApprovalResponse({ id, approved: true });
    await app.chat.sendMessage();
    assert.match(app.chat.error.message, /Only the chat's last reply/);
    const newer = (await app.chats.load(app.id)).slice(2);
    await app.say("Go on");
    assert.deepEqual(app.chat.messages.slice(2, 4), newer);
    assert.equal(pay.mock.callCount(), 0);
  });

  test("a request for approval may be left unanswered", async (t) => {
    const { app, pay } = await askForApproval(t);
    await app.say("Never mind");
    assert.deepEqual([app.chat.messages.length, pay.mock.callCount()], [4, 0]);
  });
});
