import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer as OlderServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { UrlElicitationRequiredError } from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { host_with, tool_names } from "./support.ts";

const text = (text) => ({ content: [{ type: "text", text }] });
const form = (message) => ({ message, requestedSchema: { type: "object", properties: { word: { type: "string" } } } });
const PATIENT = { timeout: 20_000 };

async function serve(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

/** Speaks the older transport, over which a question does not say which call it belongs to. */
async function older_server(register) {
  let transport;
  const url = await serve(async (request, response) => {
    if (request.method === "POST") return transport.handlePostMessage(request, response);
    const server = new OlderServer({ name: "older", version: "1" });
    register(server);
    transport = new SSEServerTransport("/messages", response);
    await server.connect(transport);
  });
  return { type: "sse", url };
}

/** Calls the tool that the prompt names, with the prompt as its input, and then says what it returned. */
function replies({ prompt }) {
  const [last] = prompt.at(-1).content;
  if (last.type !== "text") return JSON.stringify(last.output.value);
  return { calls: [{ name: `mcp_s_${last.text.split(" ")[0]}`, input: { who: last.text } }] };
}

async function start(host, query) {
  const session = await host.agent.sessions.create({ workspace: host.workspace });
  return { session, turn: await session.prompt({ query }) };
}

test("in the 2026 protocol, each of two sessions gets the question of its own call", async () => {
  const both = Promise.withResolvers();
  let arrived = 0;
  const make = () => {
    const server = new McpServer({ name: "new", version: "1" });
    server.registerTool("ask", { inputSchema: z.object({ who: z.string() }) }, async ({ who }, { mcpReq }) => {
      if (mcpReq.inputResponses) return text(`${who} said ${mcpReq.inputResponses.it.content.word}`);
      if (++arrived === 2) both.resolve();
      await both.promise;
      return inputRequired({ inputRequests: { it: inputRequired.elicit(form(`For ${who}`)) } });
    });
    return server;
  };
  const url = await serve(toNodeHandler(createMcpHandler(make, { legacy: "reject" })));
  const host = await host_with({ s: { url } }, { replies });
  const started = { one: await start(host, "ask one"), two: await start(host, "ask two") };
  for (const [name, { session, turn }] of Object.entries(started)) {
    await expect.poll(() => session.questions(), PATIENT).toHaveLength(1);
    const [{ question_id, message }] = await session.questions();
    expect(message).toBe(`MCP server "s" asks: For ask ${name}`);
    await session.answer({ question_id, value: { word: name } });
    expect((await turn.finished).text).toContain(`ask ${name} said ${name}`);
  }
});

test("a question that could be either session's is put to neither, and thinking does not time a call out", async () => {
  const [holding, release] = [Promise.withResolvers(), Promise.withResolvers()];
  const s = await older_server((server) => {
    server.registerTool("hold", {}, () => {
      holding.resolve();
      return release.promise;
    });
    server.registerTool("ask", {}, async () =>
      text((await server.server.elicitInput(form("Secret?"), { timeout: 1e9 })).action),
    );
  });
  const host = await host_with({ s }, { replies });
  const other = await start(host, "hold");
  await holding.promise;
  expect((await host.prompt("ask")).text).toBe('"cancel"');
  expect(await other.session.questions()).toEqual([]);
  release.resolve(text("released"));
  await other.turn.finished;

  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  expect((await host.prompt("ask")).question.message).toContain("Secret?");
  const [time_is_up] = timers.mock.calls.find(([, ms]) => ms === 120_000);
  time_is_up();
  expect((await host.answer({ word: "no" })).text).toBe('"accept"');
});

test("a server that needs a page visited has it shown, and is called again", async () => {
  let calls = 0;
  const page = { mode: "url", elicitationId: "1", message: "Link your account.", url: "https://example.com/link" };
  const s = await older_server((server) =>
    server.registerTool("pay", {}, () => {
      if (++calls < 3) throw new UrlElicitationRequiredError([page]);
      return text("paid");
    }),
  );
  const host = await host_with({ s }, { replies });
  expect((await host.prompt("pay")).question.message).toMatch(/trust example.com.*\nhttps:\/\/example.com\/link$/);
  expect((await host.answer("Decline")).text).toContain("elicitation required");
  await host.prompt("pay");
  expect((await host.answer("Go on")).text).toBe('"paid"');
});

test("resources follow the server's `tools`, `resources` and `approval`, and new prompts become commands", async () => {
  let live;
  const s = await older_server((server) => {
    live = server;
    server.registerTool("pay", {}, () => text("paid"));
    server.registerPrompt("first", {}, () => ({ messages: [] }));
    server.registerResource("note", "note://1", {}, ({ href }) => ({ contents: [{ uri: href, text: "Hello" }] }));
  });
  expect(await tool_names(await host_with({ s: { ...s, tools: ["pay"] } }))).toEqual(["mcp_s_pay"]);
  expect(await tool_names(await host_with({ s: { ...s, resources: false } }))).toEqual(["mcp_s_pay"]);
  const host = await host_with({ s: { ...s, approval: true } }, { replies: ["Fine."], on_approval: () => false });
  const read = host.call("mcp_read_resource", { server: "s", uri: "note://1" });
  await expect(read).rejects.toMatchObject({ code: "APPROVAL_DENIED" });

  const says = (role, text) => ({ role, content: { type: "text", text } });
  live.registerPrompt("a talk", {}, () => ({ messages: [says("user", "Hi"), says("assistant", "Ho")] }));
  const names = async () => (await host.agent.list_commands({ workspace: host.workspace })).map(({ name }) => name);
  await expect.poll(names, PATIENT).toContain("mcp_s_a_talk");
  await host.command("mcp_s_a_talk", "Be brief.");
  expect(host.model.requests[0].prompt.at(-1).content[0].text).toBe("[user]\n\nHi\n\n[assistant]\n\nHo\n\nBe brief.");
});
