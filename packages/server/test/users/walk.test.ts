// Tries every operation of the OpenAPI description as a second user. A new route is tried with no change here if its path
// has a `{session}`. Any other fails the test until it is listed in NAMES_NO_SESSION.
import { expect, test } from "vitest";
import { png } from "../../../../test/support/images.ts";
import { action, event_of, plugin, run } from "../../../host/test/support/index.ts";
import { sse, until } from "../http/support.ts";
import { for_users } from "./support.ts";

const SECRET = "for-ann-alone";

/** The status that a second user gets. Whatever it is, the answer must hold nothing of the first user's. */
const NAMES_NO_SESSION = {
  get_openapi: 200,
  get_host: 200,
  list_agents: 200,
  get_agent: 200,
  list_commands: 200,
  find_files: 404,
  list_tools: 200,
  call_tool: 200,
  list_sessions: 200,
  create_session: 200,
  list_groups: 200,
  get_group: 200,
  list_group_sessions: 200,
  create_group_session: 200,
  get_activity: 200,
  stream_status: 200,
  share_streams: 200,
  change_streams: 404,
  create_group: 403,
  update_group: 403,
  remove_group: 403,
  draft_group: 403,
};

const desk = plugin("desk", {
  actions: {
    ask: action((_, { ask }) => ask({ message: `${SECRET}?` })),
    pay: action(() => "Paid.", { approval: true }),
    others: action((_, { sessions }) => sessions.list()),
  },
  commands: { note: { description: "Notes.", run: () => ({ text: SECRET }) } },
});

/** One of each thing that a user can have, with the ids of what is in it. */
async function things_of({ sessions, chats }) {
  const query = [
    { type: "text", text: SECRET },
    { type: "image", data: png(40, 40), media_type: "image/png" },
  ];
  const session = await sessions.create({ id: "notes", title: SECRET });
  const { turn_id } = await run(session, query);
  const [{ id: message_id }] = await session.messages();
  const waiting = async (own, tool, type) => {
    const turn = await own.prompt({ query: `${SECRET}: call ${tool}` });
    return { ...(await event_of(turn, type)), session: own.id };
  };
  const archived = await session.fork();
  await sessions.archive(archived.id);
  const chat = await chats.create({ id: "plans" });
  await chat.prompt({ query: [...query, { type: "text", text: "call desk_pay" }] });
  await until(async () => expect(await chat.approvals()).toHaveLength(1));
  return [
    { session: session.id, turn_id, message_id },
    { session: (await session.fork()).id, turn_id },
    { session: archived.id },
    await waiting(await sessions.create({ parent: session }), "desk_ask", "question"),
    await waiting(await sessions.create(), "desk_pay", "approval_request"),
    { ...(await chat.approvals())[0], session: chat.id },
    // The ids as the first user chose them.
    { session: "notes", turn_id },
    { session: "plans" },
  ];
}

/** The least value that fits a schema, with the thing's own ids where the name of a field asks for one. */
function sample(schema, thing, name) {
  if (name === "name") return "note";
  if (thing[name] !== undefined && name.endsWith("_id")) return thing[name];
  const { type, required = [], properties, anyOf, items, enum: choices } = schema;
  if (anyOf) return sample(anyOf[0], thing, name);
  if (type === "array") return [sample(items, thing, "")];
  if (type === "object") return Object.fromEntries(required.map((key) => [key, sample(properties[key], thing, key)]));
  return schema.const ?? choices?.[0] ?? { string: "x", boolean: true }[type] ?? 1;
}

function request_for({ path, method, parameters = [], requestBody }, thing) {
  const values = { agent: "a", group: "team", tool: "desk_others", turn: thing.turn_id, ...thing };
  const query = parameters.filter((each) => each.in === "query" && each.required).map(({ name }) => [name, "x"]);
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name] ?? "x"));
  const schema = requestBody?.content["application/json"].schema;
  return [`${filled.slice(1)}?${new URLSearchParams(query)}`, { method, body: schema && sample(schema, thing, "") }];
}

async function text_of(response) {
  if (!response.headers.get("content-type").includes("event-stream")) return response.text();
  const stream = sse(response);
  return JSON.stringify(await stream.take(1).finally(stream.close));
}

test.each([
  ["share a Workspace", false],
  ["have a Workspace each", true],
])("to a second user, nothing of the first exists on any route, when they %s", async (_, own) => {
  const { ann, bob } = await for_users({ own, agent: { plugins: [desk] } });
  const things = await things_of(ann);
  const { paths } = await (await bob.request("v1/openapi.json")).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
  const [of_sessions, others] = [true, false].map((wanted) =>
    operations.filter(({ path }) => path.includes("{session}") === wanted),
  );
  const reads = of_sessions.filter(({ method }) => method === "GET");
  const seen_by_ann = () =>
    Array.fromAsync(things, async (thing) => {
      const base = reads.filter(({ path }) => /\{session\}(\/(messages|approvals|questions))?$/.test(path));
      return Array.fromAsync(base, async (operation) => text_of(await ann.request(...request_for(operation, thing))));
    });
  const before = await seen_by_ann();
  expect(JSON.stringify(before)).toContain(SECRET);

  for (const operation of of_sessions) {
    for (const thing of things) {
      const answer = async (session) => {
        const response = await bob.request(...request_for(operation, { ...thing, session }));
        return [operation.operationId, response.status, (await text_of(response)).replaceAll(session, "<id>")];
      };
      const found = await answer(thing.session);
      expect(found).toEqual([operation.operationId, 404, expect.stringContaining("SESSION_NOT_FOUND")]);
      expect(found).toEqual(await answer("never-made"));
    }
  }

  // Nor on a connection that carries several streams.
  const open = of_sessions
    .filter(({ responses }) => responses[200].content["text/event-stream"])
    .flatMap((operation) => things.map((thing) => request_for(operation, thing)))
    .map(([path, { body }], id) => ({ id, path: path.slice("v1/".length), body: body && JSON.stringify(body) }));
  const carrier = sse(await bob.request("v1/streams", { method: "POST", body: { open } }));
  const [, ...pieces] = await carrier.take(open.length + 1).finally(carrier.close);
  const refusal = { status: 404, text: expect.stringContaining("SESSION_NOT_FOUND") };
  expect(pieces.map(({ data }) => data)).toMatchObject(open.map(() => refusal));

  // The same requests do find the session when its owner sends them.
  for (const operation of reads) {
    const thing = things[operation.path.includes("{group}") ? 5 : 0];
    expect(await text_of(await ann.request(...request_for(operation, thing)))).not.toContain("SESSION_NOT_FOUND");
  }

  const statuses = {};
  for (const operation of others) {
    const [path, init] = request_for(operation, {});
    const response = await bob.request(path, init);
    statuses[operation.operationId] = response.status;
    const text = await text_of(response);
    for (const hidden of [SECRET, ...things.slice(0, 6).map(({ session }) => session)])
      expect(text).not.toContain(hidden);

    // A session can also be named in a query or a body.
    const fields = operation.requestBody?.content["application/json"].schema.properties ?? {};
    for (const { session: parent } of things) {
      const by_query = operation.parameters?.some(({ name }) => name === "parent");
      if (by_query) expect((await bob.request(`${path}parent=${parent}`, init)).status).toBe(404);
      if (fields.parent) expect((await bob.request(path, { ...init, body: { parent } })).status).toBe(404);
    }
    if (own && operation.parameters?.some(({ name }) => name === "workspace"))
      expect((await bob.request(`${path}workspace=ann`, init)).status).toBe(404);
  }
  expect(statuses).toEqual(NAMES_NO_SESSION);
  expect(await seen_by_ann()).toEqual(before);
});
