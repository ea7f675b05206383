import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { Transom, TransomError } from "transom-client";
import { all, transom } from "./support/app.js";
import { listen } from "./support/browser.js";

const HI = { role: "user", content: "Hi" };
const stored = (id) => all(transom.list("GET /v1/sessions/{id}/messages", { path: { id } }));

describe("requests", () => {
  test("a turn is one call, and a reply keeps its usage", async () => {
    const id = `é ?#%2F ${randomUUID()}`;
    const window = await transom.window(id, { append: HI, create: { system_prompt: "Be brief." } });
    assert.deepEqual(window.messages, [{ role: "system", content: "Be brief." }, HI]);
    const usage = { prompt_tokens: 15, completion_tokens: 2 };
    const { data } = await transom.append(id, { role: "assistant", content: "Hello" }, { usage });
    assert.equal(data[0].reported.output_tokens, 2);
    assert.equal((await transom.window(id)).messages.length, 3);
  });

  test("answers of text, of nothing, and to a name with a slash are read", async () => {
    const path = { id: randomUUID() };
    await transom.append(path.id, HI, { create: {} });
    assert.match(await transom.request("GET /v1/sessions/{id}/transcript", { path }), /^user: Hi/);
    assert.equal(await transom.request("DELETE /v1/sessions/{id}", { path }), null);
    const model = await transom.request("GET /v1/models/{name}", {
      path: { name: "openai/gpt-4o" },
    });
    assert.equal(model.known, true);
    const fitted = await transom.request("POST /v1/window", { body: { messages: [HI] } });
    assert.deepEqual(fitted.messages, [HI]);
  });

  test("an id that would reach another route is refused before anything is sent", async (t) => {
    const fetch = t.mock.fn();
    for (const id of ["", ".", "..", "a/messages", "\ud800", undefined, null]) {
      const erasing = new Transom({ fetch }).request("DELETE /v1/sessions/{id}", { path: { id } });
      await assert.rejects(erasing, { code: "invalid_request" });
    }
    assert.equal(fetch.mock.callCount(), 0);
  });

  test("a filter that has no value is refused, so that it cannot widen an erasure", async (t) => {
    const fetch = t.mock.fn();
    const query = { "metadata.team": "a", "metadata.user": undefined };
    const erasing = new Transom({ fetch }).request("DELETE /v1/sessions", { query });
    await assert.rejects(erasing, { code: "invalid_request", message: /metadata\.user/ });
    assert.equal(fetch.mock.callCount(), 0);
  });

  test("a list fetches each page when it is reached, and keeps its filter", async (t) => {
    const team = randomUUID();
    for (const metadata of [{ team }, {}, { team }, { team }]) {
      await transom.request("POST /v1/sessions", { body: { metadata } });
    }
    const fetch = t.mock.fn(globalThis.fetch);
    const query = { "metadata.team": team, limit: 2, order: "created" };
    const sessions = new Transom({ fetch }).list("GET /v1/sessions", { query });
    await sessions.next();
    assert.equal(fetch.mock.callCount(), 1);
    assert.deepEqual(
      (await all(sessions)).map(({ metadata }) => metadata),
      [{ team }, { team }],
    );
    assert.equal(fetch.mock.callCount(), 2);
  });

  test("a URL may end in /v1, and a bad setting is refused", async () => {
    await new Transom({ baseUrl: `${process.env.TRANSOM_URL}/v1/` }).request("GET /v1/access");
    const urls = [
      "localhost:8000",
      "ftp://localhost",
      "http://localhost/?a",
      "http://a:b@localhost",
    ];
    const bad = [...urls.map((baseUrl) => ({ baseUrl })), { timeoutMs: 0 }, { maxRetries: NaN }];
    for (const options of bad) assert.throws(() => new Transom(options), { code: "setup_error" });
  });

  test("the key is sent as a bearer token, and never shown", async (t) => {
    const fetch = t.mock.fn(async () => Response.json({}));
    await new Transom({ apiKey: "secret\n", fetch }).request("GET /v1/access");
    assert.equal(fetch.mock.calls[0].arguments[1].headers.get("Authorization"), "Bearer secret");
    const client = new Transom({ apiKey: "secret\nkey" });
    const error = await client.request("GET /v1/access").catch((error) => error);
    assert.equal(error.code, "invalid_request");
    assert.doesNotMatch(inspect([client, error]), /secret/);
  });
});

describe("errors", () => {
  test("an error has the server's code, detail and fields", async () => {
    const options = { append: HI, create: { system_prompt: "Be brief." }, max_tokens: 5 };
    const error = await transom.window(randomUUID(), options).catch((error) => error);
    assert.ok(error instanceof TransomError);
    assert.deepEqual([error.code, error.extra.status], ["context_limit", 422]);
    assert.ok(error.extra.required_tokens > 5);
    assert.match(error.message, /max_tokens/);
  });

  test("a write with a stale ETag is refused", async () => {
    const id = randomUUID();
    const { etag } = await transom.window(id, { append: HI, create: {} });
    await transom.append(id, HI, { ifMatch: etag });
    await assert.rejects(transom.append(id, HI, { ifMatch: etag }), { code: "version_conflict" });
  });

  test("an answer that is not Transom's is an error, and a redirect is not followed", async (t) => {
    for (const [status, code, message] of [
      [200, "internal_error", /not Transom's/],
      [302, "internal_error", /answered 302/],
      [401, "unauthorized", /answered 401/],
      [404, "not_found", /404: "<p>/],
      [413, "too_large", /answered 413/],
      [502, "unavailable", /answered 502/],
    ]) {
      const baseUrl = await listen(t, (_, answer) =>
        answer.writeHead(status, { Location: "/" }).end("<p>"),
      );
      const client = new Transom({ baseUrl, maxRetries: 0 });
      await assert.rejects(client.append("a", HI), { code, message });
    }
  });
});

describe("retries", () => {
  /** Runs a call against these answers on a mock clock. Returns the pauses between attempts. */
  async function pausesFor(t, answers) {
    t.mock.timers.enable({ apis: ["setTimeout", "Date"] });
    t.mock.method(Math, "random", () => 1);
    const times = [];
    const fetch = async () => {
      const [status, wait] = answers[times.push(Date.now()) - 1];
      return Response.json({}, { status, headers: wait ? { "Retry-After": wait } : {} });
    };
    let isOver = false;
    void new Transom({ fetch })
      .append("a", HI)
      .catch(() => {})
      .then(() => (isOver = true));
    while (!isOver) {
      await new Promise(setImmediate);
      t.mock.timers.tick(250);
    }
    return times.slice(1).map((time, index) => time - times[index]);
  }

  const cases = {
    "the pause doubles, for four retries": [
      [[408], [429], [502], [503], [504], [200]],
      [250, 500, 1000, 2000],
    ],
    "Retry-After is added to the pause": [[[503, "3"], [200]], [3250]],
    "Retry-After may be a date": [[[429, new Date(5000).toUTCString()], [200]], [5250]],
    "a wait of over a minute is not made": [[[429, "61"], [200]], []],
    "a fault of the server's is not retried": [[[500], [200]], []],
    "a refusal is not retried": [[[409], [200]], []],
  };
  for (const [promise, [answers, pauses]] of Object.entries(cases)) {
    test(promise, async (t) => assert.deepEqual(await pausesFor(t, answers), pauses));
  }

  test("a write whose answer breaks off is retried, and stored once", async (t) => {
    const [id, fetch] = [randomUUID(), t.mock.fn(globalThis.fetch)];
    fetch.mock.mockImplementationOnce(async (url, init) => {
      await (await globalThis.fetch(url, init)).text();
      return new Response(new ReadableStream({ pull: (body) => body.error(new Error("Reset")) }));
    });
    await new Transom({ fetch }).append(id, HI, { create: {} });
    assert.deepEqual([fetch.mock.callCount(), (await stored(id)).length], [2, 1]);
  });

  test("when the retries run out, the error's key makes a repeat safe", async () => {
    const id = randomUUID();
    const losing = (url, init) => fetch(url, init).then(() => Promise.reject(new Error("Reset")));
    const client = new Transom({ fetch: losing, maxRetries: 0 });
    const error = await client.append(id, HI, { create: {} }).catch((error) => error);
    assert.equal(error.code, "unavailable");
    await transom.append(id, HI, { create: {}, idempotencyKey: error.extra.idempotency_key });
    assert.equal((await stored(id)).length, 1);
  });

  test("a server that never answers is given up on", async (t) => {
    const [baseUrl, fetch] = [await listen(t, () => {}), t.mock.fn(globalThis.fetch)];
    const client = new Transom({ baseUrl, fetch, timeoutMs: 20, maxRetries: 1 });
    await assert.rejects(client.window("a"), { code: "unavailable", message: /TimeoutError/ });
    assert.equal(fetch.mock.callCount(), 2);
  });

  test("a call that is aborted ends with the caller's reason, and is not retried", async (t) => {
    const [controller, fetch] = [new AbortController(), t.mock.fn(globalThis.fetch)];
    const baseUrl = await listen(t, () => controller.abort(new Error("Enough")));
    await assert.rejects(
      new Transom({ baseUrl, fetch }).window("a", { signal: controller.signal }),
      /Enough/,
    );
    assert.equal(fetch.mock.callCount(), 1);
  });
});
