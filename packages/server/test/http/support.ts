import { once } from "node:events";
import { createServer } from "node:http";
import { RemoteAgent, RemoteHost } from "@downcity/agent/client";
import { create_handler } from "@downcity/agent/http";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { host } from "../../../host/test/support/index.ts";

export const TOKEN = "a-token-for-the-tests";
export const SESSIONS = "v1/agents/a/sessions";

export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** A loopback server whose handler can be swapped, as a restart or a load balancer would. */
export async function front() {
  const on_request = getRequestListener((request) => site.fetch(request), { overrideGlobalObjects: false });
  const server = createServer(on_request).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/`;
  const faults = [];
  const site = {
    url,
    fetch: undefined,
    drop: () => server.closeAllConnections(),
    mount(options) {
      const handler = create_handler({ token: TOKEN, on_error: (error) => faults.push(error), ...options });
      onTestFinished(handler.close);
      site.fetch = (request) => checked(handler, request);
      return handler;
    },
    remote: (options = {}) => new RemoteAgent({ url, token: TOKEN, ...options }),
    remote_host: () => new RemoteHost({ url, token: TOKEN }),
    request: (path, { headers, ...init } = {}) =>
      fetch(url + path, { ...init, headers: { authorization: `Bearer ${TOKEN}`, ...headers } }),
  };
  let described;
  /** Every JSON answer of every test is held to the OpenAPI description. */
  async function checked(handler, request) {
    const response = await handler.fetch(request);
    if (!response.ok || !response.headers.get("content-type")?.includes("json")) return response;
    const ask = new Request(`${url}v1/openapi.json`, { headers: { authorization: `Bearer ${TOKEN}` } });
    described ??= handler.fetch(ask).then((answer) => answer.json());
    const { pathname } = new URL(request.url);
    const [, methods] = Object.entries((await described).paths).find(([path]) =>
      new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+")}$`).test(pathname),
    );
    const answer = methods[request.method.toLowerCase()].responses[200].content["application/json"];
    answer.validator ??= z.fromJSONSchema(answer.schema);
    const { error } = answer.validator.safeParse(await response.clone().json());
    if (error) faults.push(`${pathname}: ${error.message}`);
    return response;
  }
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(faults).toEqual([]);
  });
  return site;
}

export const serving = ({ agent, workspace }) => ({ agents: [{ agent, workspaces: [workspace] }] });

/** One Agent behind a server. */
export async function served(agent_options = {}, options = {}) {
  const local = host(agent_options);
  const site = await front();
  const handler = site.mount({ ...serving(local), ...options });
  return Object.assign(site, { local, handler });
}

/** A model whose replies the test writes by hand, piece by piece. */
export function manual_model() {
  const waiting = [];
  const model = {
    specificationVersion: "v4",
    provider: "manual",
    modelId: "manual",
    doStream: async () => ({ stream: new ReadableStream({ start: (controller) => waiting.push(controller) }) }),
  };
  const reply = async () => {
    await until(() => expect(waiting).not.toHaveLength(0));
    const controller = waiting.shift();
    const say = (...deltas) => {
      for (const delta of deltas) controller.enqueue({ type: "text-delta", id: "t", delta });
    };
    const end = (toolName) => {
      if (toolName) controller.enqueue({ type: "tool-call", toolCallId: crypto.randomUUID(), toolName, input: "{}" });
      const finishReason = { unified: toolName ? "tool-calls" : "stop" };
      controller.enqueue({ type: "finish", finishReason, usage: { inputTokens: {}, outputTokens: {} } });
      controller.close();
    };
    return { say, end };
  };
  return { model, reply };
}

/** Reads server-sent events without our client. `take(n)` gives the next n. */
export function sse(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const frames = [];
  let text = "";
  const take = async (count) => {
    while (frames.length < count) {
      const { value, done } = await reader.read();
      if (done) break;
      const blocks = (text + value).split("\n\n");
      text = blocks.pop();
      for (const block of blocks.filter((each) => each !== ":")) {
        const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
        frames.push({ ...fields, data: JSON.parse(fields.data) });
      }
    }
    return frames.splice(0, count);
  };
  return { take, close: () => reader.cancel() };
}

/** Watches until the test ends. `views` has every view, and `when` waits for one. */
export function watching(session, options) {
  const watch = session.watch(options);
  const views = [];
  onTestFinished(watch.subscribe((view) => views.push(view)));
  const when = async (expected) => {
    await until(() => expect(watch.get_view()).toMatchObject(expected));
    return watch.get_view();
  };
  return { watch, views, when };
}

/** The text that a reader of these events is left with. */
export function text_in(events) {
  let [done, step] = ["", ""];
  for (const event of events) {
    if (event.type === "text_delta") step += event.text;
    else if (event.type === "retry") step = "";
    else if (event.type === "step_finish") [done, step] = [done + step, ""];
  }
  return done + step;
}
