import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { until } from "../until.ts";
import { fails_with, LOG, leased, numbered, OTHER, records_of, type StorageCases } from "./support.ts";

export const LEASE_CASES: StorageCases = {
  "a lease creates the log and has one holder, while anyone can read": async ({ scope, peer }) => {
    const writer = await leased(scope);
    assert.deepEqual([writer.torn_bytes, await records_of(peer)], [0, []]);
    assert.deepEqual([await scope.lease(LOG), await peer.lease(LOG)], [undefined, undefined]);
    await writer.append(["a", "b"]);
    assert.deepEqual(await peer.read(LOG), { records: ["a", "b"], offset: writer.offset });
    await writer.release();

    const next = await leased(peer);
    assert.equal(next.offset, writer.offset);
    await next.append(["c"]);
    await next.sync();
    assert.deepEqual((await scope.read(LOG, { offset: writer.offset }))?.records, ["c"]);
    await next.release();
  },

  "of many who ask at once, one gets the lease": async ({ scope, peer }) => {
    const answers = await Promise.all(numbered("", 20).map((_name, index) => (index % 2 ? scope : peer).lease(LOG)));
    const writers = answers.filter((writer) => writer !== undefined);
    assert.equal(writers.length, 1);
    await writers[0]?.release();
  },

  "a released writer cannot write, nor release its successor": async ({ scope, peer }) => {
    const writer = await leased(scope);
    let lost = false;
    writer.on_lost(() => {
      lost = true;
    });
    await writer.release();
    const next = await leased(peer);
    await writer.release();
    await fails_with("LEASE_LOST", () => writer.append(["late"]));
    assert.deepEqual([await scope.lease(LOG), await records_of(scope), lost], [undefined, [], false]);
    await next.release();
  },

  "appends keep their order without being awaited, and release waits for them": async ({ scope, peer }) => {
    const writer = await leased(scope);
    const calls = numbered("r", 200).flatMap((record) => [writer.append([record]), writer.append([]), writer.sync()]);
    await writer.release();
    assert.deepEqual(await records_of(peer), numbered("r", 200));
    await Promise.all(calls);
  },

  "a refused append keeps none of its records, and the writer goes on": async ({ scope }) => {
    const writer = await leased(scope);
    await fails_with("INVALID_RECORD", () => writer.append(["good", "two\nlines"]));
    await writer.append(["", "中\u2028", ""]);
    assert.deepEqual(await records_of(scope), ["", "中\u2028", ""]);
    await writer.release();
  },

  "hundreds of leases are held at once and keep apart": async ({ scope, peer }) => {
    const names = numbered("log", 300);
    const writers = await Promise.all(names.map((name) => leased(scope, [name])));
    await Promise.all(writers.map((writer, index) => writer.append(numbered(`log${index} `, index % 4))));
    await Promise.all(writers.map((writer) => writer.sync().then(() => writer.release())));
    const stored = await Promise.all(names.map((name) => records_of(peer, [name])));
    assert.deepEqual(
      stored,
      names.map((name, index) => numbered(`${name} `, index % 4)),
    );
  },

  "a lease follows its log through a move": async ({ scope, peer }) => {
    const writer = await leased(scope);
    await writer.append(["before"]);
    await scope.move(LOG, OTHER);
    await writer.append(["after"]);
    await writer.sync();
    assert.equal(await peer.lease(OTHER), undefined);
    await (await leased(peer)).release();
    await writer.release();
    await (await leased(peer, OTHER)).release();
    assert.deepEqual([await records_of(peer), await records_of(peer, OTHER)], [[], ["before", "after"]]);
  },

  "the writer of a removed log learns of it, and cannot reach the next log of that name": async ({ scope, peer }) => {
    const writer = await leased(scope);
    let lost = 0;
    writer.on_lost(() => lost++);
    await scope.remove(LOG);
    const next = await leased(peer);
    await fails_with("LEASE_LOST", async () => {
      await writer.append(["late"]);
      await writer.sync();
    });
    await until("on_lost is called", () => lost === 1);
    await fails_with("LEASE_LOST", () => writer.append(["later"]));
    await writer.release();
    assert.deepEqual([await scope.lease(LOG), await records_of(scope), lost], [undefined, [], 1]);
    await next.release();
  },

  "a watcher hears of each kind of change, from before the log exists": async ({ scope, peer }) => {
    let seen: unknown = "nothing";
    let reading = Promise.resolve();
    const stop = await peer.watch(LOG, () => {
      reading = reading.then(async () => {
        seen = await records_of(peer);
      });
    });
    const hears = (change: string, records?: string[]) =>
      until(`${change} is seen`, () => isDeepStrictEqual(seen, records));
    await scope.append(LOG, ["a"]);
    await hears("an append", ["a"]);
    await scope.replace(LOG, ["b"]);
    await hears("a replace", ["b"]);
    await scope.move(LOG, OTHER);
    await hears("a move away", undefined);
    await scope.move(OTHER, LOG);
    await hears("a move back", ["b"]);
    const writer = await leased(scope);
    await writer.append(["c"]);
    await hears("a writer's append", ["b", "c"]);
    await writer.release();
    await scope.remove(LOG);
    await hears("a removal", undefined);
    stop();
    await reading;
  },

  "a stopped watcher is not called, and the others go on": async ({ scope, peer }) => {
    let [stopped_calls, calls] = [0, 0];
    const stop_first = await peer.watch(LOG, () => stopped_calls++);
    const stop_second = await peer.watch(LOG, () => calls++);
    stop_first();
    stop_first();
    [stopped_calls, calls] = [0, 0];
    await scope.append(LOG, ["a"]);
    await until("the second watcher is called", () => calls > 0);
    assert.equal(stopped_calls, 0);
    stop_second();
  },
};
