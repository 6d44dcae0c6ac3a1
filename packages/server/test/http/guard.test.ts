import { once } from "node:events";
import { get } from "node:http";
import { create_handler, RemoteAgent } from "@downcity/agent/http";
import { expect, test } from "vitest";
import { action, host, plugin } from "../../../host/test/support/index.ts";
import { SESSIONS, served, serving, TOKEN } from "./support.ts";

const failure = async (response) => [response.status, (await response.json()).error?.code];
const post = (body, headers = {}) => ({ method: "POST", body, headers, duplex: "half" });

test("a handler cannot be made without a good token, or with a misspelt option", () => {
  const options = serving(host());
  for (const token of [undefined, "", "short", "sixteen with spaces"]) {
    expect(() => create_handler({ ...options, token })).toThrow(/16 or more/);
  }
  expect(() => create_handler({ ...options, token: TOKEN, host: [] })).toThrow(/no option `host`/);
  expect(() => create_handler({ ...options, token: TOKEN, hosts: ["https://a.example"] })).toThrow(/hosts\[\]/);
  expect(() => create_handler({ ...options, token: TOKEN, origins: ["*"] })).toThrow(/origins\[\]/);
});

test("every operation in the description needs the token, in the header", async () => {
  const site = await served();
  const { paths } = await (await site.request("v1/openapi.json")).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [path, method]),
  );
  expect(operations.length).toBeGreaterThan(30);
  for (const [path, method] of operations) {
    const response = await fetch(`${site.url}${path.slice(1)}?token=${TOKEN}`, { method });
    expect(await failure(response)).toEqual([401, "UNAUTHORIZED"]);
  }
  for (const authorization of ["Bearer ", `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(0, -1)}`, TOKEN]) {
    expect((await site.request("v1/agents", { headers: { authorization } })).status).toBe(401);
  }
  expect((await fetch(`${site.url}%761/agents`)).status).toBe(404);
  await expect(site.remote({ token: "wrong" }).sessions.list()).rejects.toMatchObject({ code: "UNAUTHORIZED" });
});

test("the description gives the rules that requests are held to", async () => {
  const site = await served();
  const { paths } = await (await site.request("v1/openapi.json")).json();
  const { schema } = paths["/v1/agents/{agent}/sessions/{session}/prompt"].post.requestBody.content["application/json"];
  expect(schema).toMatchObject({ required: ["query"], additionalProperties: false });
  const is_required = (path) => paths[`/v1/agents/{agent}/sessions${path}`].post.requestBody.required;
  expect([is_required("/{session}/prompt"), is_required("")]).toEqual([true, false]);
  const names = Object.values(paths).flatMap((methods) => Object.values(methods).map((each) => each.operationId));
  expect(new Set(names).size).toBe(names.length);
});

test("a foreign Host is refused, on the console's files too, unless it is named", async () => {
  const site = await served({}, { hosts: ["Agents.example"], fallback: () => new Response("page") });
  const status = async (path, name) => {
    const [response] = await once(
      get(site.url + path, { headers: { host: name, authorization: `Bearer ${TOKEN}` } }),
      "response",
    );
    return response.resume().statusCode;
  };
  for (const path of ["", "v1/agents"]) {
    for (const name of ["other.example", "localhost.other.example:80"]) expect(await status(path, name)).toBe(403);
    for (const name of ["localhost:1", "agents.example", "[::1]:8"]) expect(await status(path, name)).toBe(200);
  }
});

test("a foreign Origin is refused, and a named one gets CORS", async () => {
  const site = await served({}, { origins: ["https://app.example/"] });
  const from = (origin, init = {}) => site.request("v1/agents", { ...init, headers: { origin, ...init.headers } });
  for (const origin of ["https://other.example", "null", "http://127.0.0.1:1"]) {
    expect(await failure(await from(origin))).toEqual([403, "FOREIGN_ORIGIN"]);
  }
  expect((await from(new URL(site.url).origin)).status).toBe(200);
  for (const init of [{}, { method: "OPTIONS", headers: { authorization: "" } }]) {
    const { ok, headers } = await from("https://app.example", init);
    expect([ok, headers.get("access-control-allow-origin")]).toEqual([true, "https://app.example"]);
  }
});

test("a named Origin's preflight allows what the client sends, and its page can read a failure", async () => {
  const fallback = () => Promise.reject("not an Error");
  const site = await served({}, { origins: ["https://app.example"], fallback, on_error() {} });
  const origin = "https://app.example";
  const asking = { origin, "access-control-request-headers": "authorization,last-event-id" };
  const { headers } = await fetch(`${site.url}v1/groups/g`, { method: "OPTIONS", headers: asking });
  expect(headers.get("access-control-allow-credentials")).toBe("true");
  expect(headers.get("access-control-allow-methods")).toMatch(/PUT.*DELETE/);
  expect(headers.get("access-control-allow-headers")).toMatch(/authorization.*last-event-id/);
  for (const [path, expected] of [
    ["v1/agents", [401, "UNAUTHORIZED"]],
    ["", [500, "UNEXPECTED_ERROR"]],
  ]) {
    const response = await fetch(site.url + path, { headers: { origin } });
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "access-control-allow-origin": origin,
      vary: expect.stringMatching(/^origin$/i),
      "x-content-type-options": "nosniff",
    });
    expect(await failure(response)).toEqual(expected);
  }
  const unnamed = await fetch(`${site.url}v1/agents`, { method: "OPTIONS" });
  expect(await failure(unnamed)).toEqual([401, "UNAUTHORIZED"]);
});

test("a token may hold any printable ASCII character", async () => {
  const token = 'p@ss!word#with="symbols"';
  await using handler = create_handler({ token, agents: [] });
  const request = new Request("http://localhost/v1/agents", { headers: { authorization: `Bearer ${token}` } });
  expect(await (await handler.fetch(request)).json()).toEqual({ items: [] });
});

test("a body over the limit is refused, whether or not it says its length", async () => {
  const site = await served({}, { max_body_bytes: 1000 });
  const body = JSON.stringify({ instruction: "x".repeat(2000) });
  for (const each of [body, new Blob([body]).stream()]) {
    expect(await failure(await site.request(SESSIONS, post(each)))).toEqual([413, "BODY_TOO_LARGE"]);
  }
  expect((await site.request(SESSIONS, post(new Blob(['{"id":"small"}']).stream()))).status).toBe(200);
  expect((await site.remote().sessions.list()).items).toMatchObject([{ id: "small" }]);
});

test("a body that is not JSON in UTF-8 is refused, and one with a BOM and CRLF is not", async () => {
  const site = await served();
  const deep = `${"[".repeat(5000)}${"]".repeat(5000)}`;
  for (const body of ["{", Buffer.from('{"id":"café"}', "latin1"), Buffer.from("{}", "utf16le"), deep]) {
    expect(await failure(await site.request(SESSIONS, post(body)))).toEqual([400, "INVALID_REQUEST"]);
  }
  expect(await (await site.request(SESSIONS, post('\uFEFF{\r\n"id":"café"}\r\n'))).json()).toEqual({ id: "café" });
});

test("a client can name neither a path nor a model of its own", async () => {
  const site = await served();
  const { path } = site.local.workspace;
  const agent = site.remote();
  await expect(agent.sessions.create({ workspace: path })).rejects.toMatchObject({ code: "WORKSPACE_NOT_FOUND" });
  expect(await failure(await site.request(SESSIONS, post(JSON.stringify({ path }))))).toEqual([400, "INVALID_OPTION"]);
  const session = await agent.sessions.create({ workspace: "w" });
  for (const model of ["./model.ts", "constructor", "openai-compatible/x"]) {
    await expect(session.set({ model })).rejects.toMatchObject({ code: "MODEL_NOT_FOUND" });
  }
  await expect(site.remote({ id: "b" }).info()).rejects.toMatchObject({ code: "AGENT_NOT_FOUND" });
});

test("an option that the client does not know is refused, rather than the call going to the first Workspace", async () => {
  const site = await served();
  const agent = new RemoteAgent({ url: site.url, token: TOKEN });
  const { id } = await agent.sessions.create();
  for (const call of [
    () => agent.call_tool({ workspace_id: "blog", name: "write", input: { file_path: "a.txt", content: "" } }),
    () => agent.call_tool({ name: "read", input: { file_path: "a.txt" }, on_approval: () => false }),
    () => agent.sessions.remove(id, { workspace_id: "blog" }),
    () => agent.sessions.remove(id, "blog"),
    () => agent.list_tools({ id: "blog" }),
  ]) {
    await expect(call()).rejects.toMatchObject({ code: "INVALID_OPTION" });
  }
  expect(await site.local.workspace.files.stat("a.txt")).toBeUndefined();
  expect((await agent.sessions.list()).items).toHaveLength(1);
});

test("an id that no URL can hold is refused, by the server and by the client", async () => {
  const site = await served();
  expect(await failure(await site.request(SESSIONS, post('{"id":"\\ud800"}')))).toEqual([400, "INVALID_OPTION"]);
  await expect(site.remote().sessions.get("\ud800")).rejects.toMatchObject({ code: "INVALID_OPTION" });
});

test("a prompt or a model of the wrong kind is told what is expected", async () => {
  const session = await (await served()).remote().sessions.create();
  await expect(session.prompt({ query: [{ type: "image" }] })).rejects.toThrow(/data, media_type/);
  await expect(session.set({ model: {} })).rejects.toThrow(/name of one of the server's text models/);
});

test("an address that answers with a web page fails at once", async () => {
  const site = await served(
    {},
    { fallback: () => new Response("<html>", { headers: { "content-type": "text/html" } }) },
  );
  await expect(site.remote({ url: `${site.url}app/` }).info()).rejects.toMatchObject({ code: "HTTP_FAILED" });
});

test("a HEAD request leaves no stream open", async () => {
  const site = await served({}, { max_streams: 1 });
  const { id } = await site.remote().sessions.create();
  await site.request(`${SESSIONS}/${id}/events`, { method: "HEAD" });
  const response = await site.request(`${SESSIONS}/${id}/events`);
  expect(response.status).toBe(200);
  await response.body.cancel();
});

test("a tool call passes the hooks as `http`, and the Agent's own answer to an approval stands", async () => {
  const pay = action((_, { caller }) => caller.type, { approval: true });
  const plugins = [plugin("bank", { description: "Pays.", actions: { pay } })];
  const agent = (await served({ plugins })).remote();
  expect((await agent.info()).plugins).toEqual([{ name: "bank", description: "Pays." }]);
  expect(await agent.call_tool({ name: "bank_pay", approved: true })).toBe("http");
  const strict = (await served({ plugins, on_approval: () => false })).remote();
  await expect(strict.call_tool({ name: "bank_pay", approved: true })).rejects.toMatchObject({
    code: "APPROVAL_DENIED",
  });
});

test("a fallback may answer with a redirect", async () => {
  const { handler, url } = await served({}, { fallback: (request) => Response.redirect(`${request.url}app/`) });
  const { status, headers } = await handler.fetch(new Request(url));
  expect([status, headers.get("location")]).toEqual([302, `${url}app/`]);
});

test("a failure that is not ours reaches on_error, and not the client", async () => {
  const seen = [];
  const fallback = () => Promise.reject(new Error("private detail"));
  const site = await served({}, { fallback, on_error: (error) => seen.push(error.message) });
  const response = await site.request("");
  expect([response.status, seen]).toEqual([500, ["private detail"]]);
  expect(await response.text()).not.toContain("private");
});
