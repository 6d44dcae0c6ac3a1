// @module-tag slow
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { PATIENT, project } from "../support/index.ts";

const many = (count, item) => Array.from({ length: count }, (_, index) => item(index)).join(",");
const WIDE = `[${"{},".repeat(4e6)}{}]`;
const DEEP = "[".repeat(15e6) + "]".repeat(15e6);
const PAST_LIMITS = [
  [WIDE, "values. Send less at once"],
  [DEEP, "is nested over 100 deep"],
];
// Within the limits, and wrong in every part.
const BAD_ITEMS = `[${many(124_000, () => "{}")}]`;
const BAD_KEYS = many(100_000, (index) => `"key_${index}":0`);
const SHORT = 3000;

const env = { NODE_OPTIONS: "--max-old-space-size=512" };
const shop = () =>
  project({
    "downcity.config.yaml":
      "agents: { main: { model: ./model.mjs } }\ngroups: { crew: { members: [main], model: typesafe-ai/jev-latest } }",
    "model.mjs":
      'import { scripted_model } from "@downcity/agent/testing"; export default scripted_model(() => "Hi.");',
    "a.txt": "hello\n",
  });

test("every HTTP route that takes a body refuses one that is too complex, and goes on serving", async () => {
  const token = "the-token-of-this-test";
  const { output } = shop().start(["serve", "--port", "0"], { env: { ...env, DOWNCITY_TOKEN: token } });
  await expect.poll(() => output.stdout, PATIENT).toContain("http://");
  const send = async (method, path, body) => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(new URL(path, output.stdout.trim()), { method, headers, body });
    return { status: response.status, text: await response.text() };
  };
  await send("POST", "/v1/agents/main/sessions", '{"id":"s"}');
  const { paths } = JSON.parse((await send("GET", "/v1/openapi.json")).text);
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).flatMap((method) => (methods[method].requestBody ? [[method.toUpperCase(), path]] : [])),
  );
  expect(routes.length).toBeGreaterThan(10);

  const ids = { agent: "main", group: "crew", session: "s", tool: "read" };
  const just_past = [
    [`[${"0,".repeat(250_000)}0]`, "has over 250000 values"],
    ["[".repeat(100) + "]".repeat(100), "is nested over 100 deep"],
  ];
  for (const [method, pattern] of routes) {
    const path = pattern.replace(/\{(\w+)\}/g, (_, name) => ids[name]);
    for (const [value, fault] of path === "/v1/agents/main/sessions/s/prompt" ? PAST_LIMITS : just_past) {
      const answer = await send(method, path, `{"query":${value}}`);
      expect(answer, path).toMatchObject({ status: 400, text: expect.stringContaining(fault) });
    }
  }
  for (const [path, body] of [
    ["agents/main/sessions/s/prompt", `{"query":${BAD_ITEMS}}`],
    ["agents/main/sessions/s/prompt", `{${BAD_KEYS}}`],
    ["agents/main/sessions/s/prompt", `{"query":"Hi","output":{"type":${BAD_ITEMS}}}`],
    ["agents/main/tools/read", `{"input":{${BAD_KEYS}}}`],
    ["agents/main/tools/edit", `{"input":{"file_path":"a.txt","edits":${BAD_ITEMS}}}`],
    ["groups", `{"members":${BAD_ITEMS}}`],
  ]) {
    const { status, text } = await send("POST", `/v1/${path}`, body);
    expect([status, text.length < SHORT], `${path} ${text.slice(0, 200)}`).toEqual([400, true]);
  }
  expect((await send("POST", "/v1/agents/main/tools/read", '{"input":{"file_path":"a.txt"}}')).text).toContain("hello");
});

/** Starts a command that speaks JSON-RPC. The result sends a line, and gives the answer with that id as text. */
function connect(folder, command) {
  const { child } = folder.start([command], { env, input: true });
  child.stdin.on("error", () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let count = 0;
  return async (method, params) => {
    const id = ++count;
    // Clients put the id on either side of the parameters.
    const [before, after] = id % 2 ? [`"id":${id},`, ""] : ["", `,"id":${id}`];
    child.stdin.write(`{"jsonrpc":"2.0",${before}"method":"${method}","params":${params}${after}}\n`);
    for (;;) {
      const { value } = await lines.next();
      if (JSON.parse(value).id === id) return value;
    }
  };
}

async function expect_refusals(ask, bad_items, faulty = []) {
  for (const [value, fault] of PAST_LIMITS) expect(await ask(value)).toContain(fault);
  for (const answer of [await ask(bad_items), ...faulty]) {
    expect(answer.slice(0, SHORT)).toMatch(/error/i);
    expect(answer.length).toBeLessThan(SHORT);
  }
}

test("acp answers a request that is too complex with an error, and goes on", async () => {
  const folder = shop();
  const request = connect(folder, "acp");
  await request("initialize", '{"protocolVersion":1}');
  const created = await request("session/new", JSON.stringify({ cwd: folder.path, mcpServers: [] }));
  const { sessionId } = JSON.parse(created).result;
  const prompt = (value) => request("session/prompt", `{"sessionId":"${sessionId}","prompt":${value}}`);
  await expect_refusals(prompt, `[${many(4900, () => "{}")}]`);
  expect(await prompt('[{"type":"text","text":"Hello"}]')).toContain("end_turn");
});

test("mcp answers a request that is too complex with an error, and goes on", async () => {
  const request = connect(shop(), "mcp");
  const client = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  await request("initialize", JSON.stringify(client));
  const call = (name, input) => request("tools/call", `{"name":"${name}","arguments":${input}}`);
  const edit = (value) => call("edit", `{"file_path":"a.txt","edits":${value}}`);
  await expect_refusals(edit, BAD_ITEMS, [await call("read", `{${BAD_KEYS}}`), await call("read", BAD_ITEMS)]);
  expect(await call("read", '{"file_path":"a.txt"}')).toContain("hello");
});

test("call refuses input that is too complex", async () => {
  const folder = shop();
  for (const [input, fault] of [...PAST_LIMITS, [`{${BAD_KEYS}}`, "INVALID_TOOL_INPUT"]]) {
    const { code, stderr } = await folder.run(["call", "read"], { env, input });
    expect(stderr.length).toBeLessThan(SHORT);
    expect([code, stderr]).toEqual([1, expect.stringContaining(fault)]);
  }
});

test("sessions import refuses a line or a record that is too complex or lacks a field, and stores nothing", async () => {
  const folder = shop();
  const header = JSON.stringify({ type: "session", format: 1, id: "s", created_at: 1, place: { path: "/shop" } });
  const with_message = (value) => JSON.stringify({ id: "s", records: [header, `{"type":"input","message":${value}}`] });
  for (const [input, fault] of [
    [`{"records":${WIDE}}`, "Line 1 is not"],
    [`{"records":${DEEP}}`, "Line 1 is not"],
    [with_message(WIDE), "Record 2 of the import has over"],
    [with_message(DEEP), "Record 2 of the import is nested"],
    [with_message('{"id":"m","turn_id":"t","at":1,"role":"user"}'), "`message.content` is missing"],
  ]) {
    const { code, stderr } = await folder.run(["sessions", "import"], { env, input });
    expect([code, stderr]).toEqual([1, expect.stringContaining(fault)]);
  }
  expect((await folder.run(["sessions", "--json"])).json().items).toEqual([]);
});
