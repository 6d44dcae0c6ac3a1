// @module-tag slow
import { describe, expect, test } from "vitest";
import { soon, start_relay, take_over, use_postgres } from "./support/fixture.ts";

const postgres = use_postgres();

const HOUR = 3_600_000;
const records_of = async (scope, key = ["log"]) => (await scope.read(key))?.records;

describe("a host", () => {
  test("that is killed loses its leases when they run out, and counts as dead", async () => {
    const host = postgres.run(
      `const writer = await scope.lease(["log"]); await writer.append(["a"]); say(writer.holder); await told();`,
      {
        lease_ms: 2000,
      },
    );
    const holder = await host.next();
    const scope = postgres.open().scope([]);
    expect(await scope.lease(["log"])).toBeUndefined();
    await host.kill();
    const writer = await take_over(scope, ["log"]);
    await writer.append(["b"]);
    expect([await records_of(scope), await writer.failure_of(holder)]).toEqual([["a", "b"], "died"]);
  });

  test("whose connections drop keeps its leases, and what it appends meanwhile is stored", async () => {
    const relay = await start_relay(postgres.server);
    const writer = await postgres.open({ url: relay.url, lease_ms: HOUR }).scope([]).lease(["log"]);
    const peer = postgres.open().scope([]);
    const mend = relay.cut();
    const appended = writer.append(["a"]);
    await soon(() => postgres.server.query("select from pg_locks where locktype = 'advisory'")).toEqual([]);
    expect(await peer.lease(["log"])).toBeUndefined();
    mend();
    await appended;
    await writer.sync();
    expect(await records_of(peer)).toEqual(["a"]);
  });

  test("whose connection goes silent renews its leases on a new one, however long `timeout_ms` is", async () => {
    const relay = await start_relay(postgres.server);
    await postgres.open({ url: relay.url, lease_ms: 5000, timeout_ms: HOUR }).scope([]).lease(["log"]);
    relay.silence();
    const [{ at }] = await postgres.server.query("select (now() + interval '1 second')::text as at");
    const renewed = () => postgres.server.query(`select from ${postgres.schema}.hosts where renewed_at > $1`, [at]);
    await soon(renewed).toHaveLength(1);
  });

  test("that is cut off past its leases is fenced", async () => {
    const relay = await start_relay(postgres.server);
    const stale = await postgres.open({ url: relay.url, lease_ms: 500 }).scope([]).lease(["log"]);
    const mend = relay.cut();
    const refused = expect(stale.append(["stale"])).rejects.toMatchObject({ code: "LEASE_LOST" });
    const peer = postgres.open().scope([]);
    const writer = await take_over(peer, ["log"]);
    mend();
    await refused;
    await writer.append(["new"]);
    expect(await records_of(peer)).toEqual(["new"]);
  });

  test("that is paused past its leases is fenced, and told even if it writes nothing", async () => {
    const host = postgres.run(
      `const [busy, quiet, untaken] = await Promise.all(["log", "quiet", "untaken"].map((name) => scope.lease([name])));
      const lost = [busy, quiet].map((writer) => new Promise((resolve) => writer.on_lost(resolve)));
      await busy.append(["a"]);
      process.stdin.resume();
      say();
      process.kill(process.pid, "SIGSTOP");
      say(await code_of(() => busy.append(["stale"])));
      await Promise.all(lost);
      await untaken.append(["still mine"]);
      await busy.release();
      say("told");`,
      { lease_ms: 500 },
    );
    await host.next();
    const scope = postgres.open().scope([]);
    const writer = await take_over(scope, ["log"]);
    await take_over(scope, ["quiet"]);
    // It may not have stopped itself yet.
    const waking = setInterval(() => host.child.kill("SIGCONT"), 50);
    const said = [await host.next().finally(() => clearInterval(waking)), await host.next()];
    expect(said).toEqual(["LEASE_LOST", "told"]);
    await writer.append(["b"]);
    expect([await records_of(scope), await records_of(scope, ["untaken"])]).toEqual([["a", "b"], ["still mine"]]);
  });

  test("that runs keeps renewing its leases", async () => {
    await postgres.open({ lease_ms: 400 }).scope([]).lease(["log"]);
    const renewals = new Set();
    const hosts = () => postgres.server.query(`select renewed_at::text from ${postgres.schema}.hosts`);
    await soon(async () => renewals.add((await hosts())[0].renewed_at).size).toBeGreaterThan(4);
  });
});

describe("an answer that never arrives", () => {
  test("neither loses nor doubles a writer's append, even if the lease changes hands meanwhile", async () => {
    const relay = await start_relay(postgres.server);
    const scope = postgres.open({ url: relay.url }).scope([]);
    const writer = await scope.lease(["log"]);
    relay.lose_answer("first");
    await writer.append(["first", "second"]);
    relay.lose_answer("third", () => postgres.server.query(`update ${postgres.schema}.logs set lease = null`));
    await writer.append(["third"]);
    await expect(writer.append(["fourth"])).rejects.toMatchObject({ code: "LEASE_LOST" });
    expect([relay.lost, await records_of(scope)]).toEqual([2, ["first", "second", "third"]]);
  });

  test("does not repeat an append, replace, move or remove, nor strand a lease", async () => {
    const relay = await start_relay(postgres.server);
    const scope = postgres.open({ url: relay.url }).scope([]);
    const peer = postgres.open().scope([]);
    await peer.list([]);
    relay.lose_answer("replaced", () => peer.append(["log"], ["peer"]));
    await scope.replace(["log"], ["replaced"]);
    relay.lose_answer("appended");
    await scope.append(["log"], ["appended"]);
    relay.lose_answer("move_log");
    await scope.move(["log"], ["moved"]);
    expect(await records_of(scope, ["moved"])).toEqual(["replaced", "peer", "appended"]);
    relay.lose_answer("remove_log", () => peer.append(["moved"], ["new"]));
    await scope.remove(["moved"]);
    relay.lose_answer("take_lease");
    await (await scope.lease(["moved"])).append(["leased"]);
    expect([relay.lost, await records_of(scope, ["moved"])]).toEqual([5, ["new", "leased"]]);
  });
});

describe("the database", () => {
  test.each(["fast", "immediate"])("restarts (%s): work waits, leases hold and watchers fire", async (mode) => {
    const scope = postgres.open({ lease_ms: HOUR }).scope([]);
    const peer = postgres.open().scope([]);
    const writer = await scope.lease(["log"]);
    await writer.append(["before"]);
    let calls = 0;
    await peer.watch(["untouched"], () => calls++);
    await postgres.server.halt(mode);
    calls = 0;
    const waiting = Promise.all([writer.append(["during"]), peer.append(["inbox"], ["during"])]);
    await postgres.server.start();
    expect(await peer.lease(["log"])).toBeUndefined();
    await waiting;
    expect([await records_of(peer), await records_of(scope, ["inbox"])]).toEqual([["before", "during"], ["during"]]);
    await soon(() => calls).toBeGreaterThan(0);
    calls = 0;
    await scope.append(["untouched"], ["after"]);
    await soon(() => calls).toBeGreaterThan(0);
  });

  test("stays away: work fails and writers are told, and all is free once it is back", async () => {
    const scope = postgres.open({ outage_ms: 200 }).scope([]);
    const [busy, quiet] = [await scope.lease(["log"]), await scope.lease(["quiet"])];
    const lost = [busy, quiet].map((writer) => new Promise((resolve) => writer.on_lost(resolve)));
    await postgres.server.halt();
    try {
      await expect(busy.append(["a"])).rejects.toMatchObject({ code: "STORAGE_UNAVAILABLE" });
      await expect(scope.read(["log"])).rejects.toThrow(/did not answer.*ECONNREFUSED/);
      await Promise.all(lost);
    } finally {
      await postgres.server.start();
    }
    await take_over(postgres.open().scope([]), ["quiet"]);
    await (await take_over(scope, ["log"])).append(["b"]);
    expect(await records_of(scope)).toEqual(["b"]);
  });
});

test("300 logs on three hosts come through a kill, a pause and a database crash", async () => {
  const keys = Array.from({ length: 300 }, (_, index) => [`log${index}`]);
  // Each record names its host and the position that its writer believed it would get.
  const work = (name, first) => `
    let going = true;
    const write = async (index) => {
      while (going) {
        const writer = await scope.lease(["log" + index]);
        try {
          while (writer && going) {
            const record = [index, writer.offset, "${name}"].join();
            await writer.append([record]);
            say(record);
            await new Promise((resolve) => setTimeout(resolve, 200));
          }
        } catch (error) {
          if (error.code !== "LEASE_LOST") throw error;
        }
        await new Promise((resolve) => setTimeout(resolve, 500));
      }
    };
    const all = Promise.all(Array.from({ length: 300 }, (_, index) => write((index + ${first}) % 300)));
    await told();
    going = false;
    await all;
    await storage.close();
    process.stdin.destroy();`;
  const scope = postgres.open().scope([]);
  await scope.list([]);
  const last_writers = async () => {
    const rows = await postgres.server.query(`
      select split_part(record, ',', 3) as name, count(*)::int from ${postgres.schema}.logs
      join ${postgres.schema}.records on log = id and position = length - 1 group by 1`);
    return Object.fromEntries(rows.map(({ name, count }) => [name, count]));
  };
  const start = (name, first) => {
    const host = postgres.run(work(name, first), { lease_ms: 2000 });
    return { ...host, said: host.rest() };
  };

  const a = start("a", 0);
  await soon(last_writers).toEqual({ a: 300 });
  const b = start("b", 100);
  await a.kill();
  await soon(last_writers).toEqual({ b: 300 });
  const c = start("c", 200);
  b.child.kill("SIGSTOP");
  await soon(last_writers).toEqual({ c: 300 });
  b.child.kill("SIGCONT");
  await postgres.server.restart("immediate");
  const restarted_at = Date.now();
  await soon(async () => (await scope.list([])).every((log) => log.modified_at > restarted_at)).toBe(true);
  b.tell();
  c.tell();
  expect(await Promise.all([b.exited, c.exited])).toEqual([0, 0]);

  const logs = await Promise.all(keys.map((key) => records_of(scope, key)));
  const misplaced = logs.flatMap((records, index) =>
    records.filter((record, at) => !record.startsWith(`${index},${at},`)),
  );
  const stored = new Set(logs.flat());
  const said = await Promise.all([a.said, b.said, c.said]);
  expect(misplaced).toEqual([]);
  expect(said.flat().filter((record) => !stored.has(record))).toEqual([]);
  // Only the killed host can have stored a record without hearing of it.
  expect([...stored].filter((record) => !record.endsWith("a")).sort()).toEqual([...said[1], ...said[2]].sort());
}, 120_000);
