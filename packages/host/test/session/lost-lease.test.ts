import { create_handler } from "@downcity/agent/http";
import { RecordLog } from "@downcity/records";
import { MemoryStorage } from "@downcity/workspace";
import { storage_errors } from "@downcity/workspace/protocol";
import { expect, test } from "vitest";
import { manual_model, serving, TOKEN, text_in, until } from "../../../server/test/http/support.ts";
import { action, calls, event_of, project } from "../support/index.ts";

/** Shared storage on which a host can be frozen: its leases lapse, and it finds out only when it next appends. */
function lapsing_storage(on_lease = () => {}) {
  const memory = new MemoryStorage();
  const leases = new Set();
  const scope = (key) => {
    const inner = memory.scope(key);
    const lease = async (log) => {
      const writer = await inner.lease(log);
      if (!writer) return undefined;
      const held = {
        torn_bytes: 0,
        offset: writer.offset,
        on_lost: (listener) => on_lease(listener),
        async append(records) {
          if (!leases.has(writer)) throw storage_errors.lease_lost(log);
          await writer.append(records);
          held.offset = writer.offset;
        },
        sync: async () => {},
        release: async () => void (leases.delete(writer) && (await writer.release())),
      };
      leases.add(writer);
      return held;
    };
    return new Proxy(inner, { get: (_, name) => (name === "lease" ? lease : inner[name]?.bind(inner)) });
  };
  const lapse = () => Promise.all([...leases].map((writer) => leases.delete(writer) && writer.release()));
  return { storage: { shared: true, scope }, lapse };
}

test("a host that lost its lease tells its turn what the next writer did", async () => {
  const { storage, lapse } = lapsing_storage();
  const { open } = project({}, { storage });
  const { model, reply } = manual_model();
  const tools = { pay: action(() => "paid", { approval: true }) };
  const frozen = await open({ model, tools }).create("s");
  const turn = await frozen.prompt({ query: "Go." });
  const stale = await reply();
  stale.say("Never stored.");
  await lapse();

  const other = await open({ tools, replies: [{ text: "Paying. ", ...calls("pay") }, "Paid."] }).get("s");
  await event_of(await other.resume(), "approval_request");
  stale.end();
  const { approval_id } = await event_of(turn, "approval_request");
  await frozen.respond({ approval_id, approved: true });
  expect(text_in(await Array.fromAsync(turn))).toBe("Paying. Paid.");
  await until(async () => expect(await frozen.messages()).toEqual(await other.messages()));
});

test("a lease that is lost while the log is being read does not leave its host as the writer", async () => {
  let lose_next = false;
  const { storage, lapse } = lapsing_storage((tell) => {
    if (lose_next) void lapse().then(tell);
    lose_next = false;
  });
  const slow_reads = (scope) => (key, range) => new Promise(setImmediate).then(() => scope.read(key, range));
  const scope = (key) => Object.create(storage.scope(key), { read: { value: slow_reads(storage.scope(key)) } });
  const { open } = project({}, { storage: { ...storage, scope } });
  const tools = { pay: action(() => "paid", { approval: true }) };
  const first = open({ tools, replies: [calls("pay")] });
  const { approval_id } = await event_of(await (await first.create("s")).prompt({ query: "Go." }), "approval_request");
  await first.agent.dispose();

  const [frozen, other] = await Promise.all(
    [1, 2].map(() => open({ tools, replies: ["Paid."], run_jobs: false }).get("s")),
  );
  lose_next = true;
  await frozen.resume();
  await (await other.respond({ approval_id, approved: true })).finished;
  await until(async () => expect(await frozen.messages()).toHaveLength(4));
});

test("a hand-over in mid-reply stores nothing of it, so the next host finishes the turn", async () => {
  const { open } = project({}, { storage: lapsing_storage().storage });
  const { model, reply } = manual_model();
  const leaving = open({ model });
  const turn = await (await leaving.create("s")).prompt({ query: "Go." });
  (await reply()).say("Half a ");
  await event_of(turn, "text_delta");
  await create_handler({ token: TOKEN, ...serving(leaving) }).close({ hand_over: true });
  await leaving.agent.dispose();
  const resumed = await (await open({ replies: ["Whole."] }).get("s")).resume();
  expect(await resumed.finished).toMatchObject({ turn_id: turn.id, success: true, text: "Whole." });
});

test("a lease that lapsed before it wrote makes nobody read a record twice", async () => {
  const { storage, lapse } = lapsing_storage();
  const scope = storage.scope(["test"]);
  const log = new RecordLog(scope, ["log"], "a log");
  await scope.append(["log"], ['{"format":1}']);
  await log.acquire();
  await lapse();
  await scope.append(["log"], ['{"by":"another host"}']);
  expect((await log.read()).records).toHaveLength(2);
  await log.release();
  expect((await log.read()).records).toEqual([]);
});
