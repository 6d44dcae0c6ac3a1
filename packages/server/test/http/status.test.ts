import { RemoteHost } from "@downcity/agent/client";
import { create_handler } from "@downcity/agent/http";
import { expect, onTestFinished, test, vi } from "vitest";
import { action, calls, host, plugin, project } from "../../../host/test/support/index.ts";
import { front, manual_model, served, serving, watching } from "./support.ts";

const asking = () => ({
  plugins: [plugin("p", { actions: { ship: action(() => "Shipped.", { approval: true }) } })],
  replies: ({ prompt }) => (prompt.at(-1).role === "tool" ? "Done." : calls("p_ship")),
});

test("a session is reported while it runs, and once its turn has ended", async () => {
  const { model, reply } = manual_model();
  const site = await served({ model });
  const { when } = watching(site.remote_host());
  const session = await site.remote().sessions.create();
  await when({ connection: "open", conversations: [] });
  await session.prompt({ query: "Go on" });
  const { say, end } = await reply();
  await when({
    conversations: [{ kind: "agent", owner_id: "a", session_id: session.id, title: "Go on", status: "running" }],
  });
  say("Done.");
  end();
  await when({ conversations: [{ status: "idle" }] });
});

test("what an earlier process left waiting is found without listing or reading the other sessions", async () => {
  const place = project();
  const earlier = place.open(asking());
  const create = (id) => earlier.agent.sessions.create({ id, workspace: earlier.workspace });
  for (const id of ["waits", "answered", "removed"]) {
    const session = await create(id);
    const turn = await session.prompt({ query: "Ship" });
    await expect.poll(() => session.approvals()).toHaveLength(1);
    if (id !== "answered") continue;
    await session.respond({ ...(await session.approvals())[0], approved: true });
    await turn.finished;
  }
  await earlier.agent.sessions.remove("removed", { workspace: earlier.workspace });
  await earlier.agent.dispose();

  const later = place.open(asking());
  const touched = new Set();
  const { storage } = later.workspace;
  const scope_of = storage.scope.bind(storage);
  vi.spyOn(storage, "scope").mockImplementation((key) => {
    const scope = scope_of(key);
    const noted = (method) => (below, range) => touched.add(below.join("/")) && scope[method](below, range);
    return { ...scope, list: noted("list"), read: noted("read") };
  });
  const site = await front();
  site.mount(serving(later));
  await watching(site.remote_host()).when({
    conversations: [{ session_id: "waits", status: "waiting", approvals: 1 }],
  });
  expect([...touched].filter((key) => key.startsWith("sessions"))).toEqual(["sessions/waits.jsonl"]);
});

test("each user is told of their own sessions only", async () => {
  const site = await front();
  const authorize = (request) => ({ user: request.headers.get("authorization").slice(7) });
  const handler = create_handler({ authorize, ...serving(host(asking())) });
  onTestFinished(handler.close);
  site.fetch = handler.fetch;
  const users = ["ann", "bob"].map((token) => ({ token, remote: new RemoteHost({ url: site.url, token }) }));
  for (const { token, remote } of users) await (await remote.agent().sessions.create()).prompt({ query: token });
  for (const { token, remote } of users)
    await watching(remote).when({ conversations: [{ title: token, status: "waiting" }] });
});
