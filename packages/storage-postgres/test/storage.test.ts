// @module-tag slow
import { inspect } from "node:util";
import postgres_storage, { PostgresStorage } from "@downcity/storage-postgres";
import { describe, expect, test } from "vitest";
import { storage_conformance } from "../../workspace/src/testing/storage.ts";
import { soon, use_postgres } from "./support/fixture.ts";

const postgres = use_postgres();

storage_conformance({ test, create: () => postgres.open({ schema: undefined }) });

const connections = async () =>
  (await postgres.server.query("select from pg_stat_activity where application_name = 'downcity'")).length;

describe("the schema", () => {
  test("hosts that start at once all find it made, whatever the server's isolation level", async () => {
    const url = `${postgres.server.url}?options=-c%20default_transaction_isolation%3Dserializable`;
    const scopes = Array.from({ length: 8 }, () => postgres.open({ url }).scope([]));
    await Promise.all(scopes.map((scope) => scope.append(["log"], ["here"])));
    expect((await scopes[0].read(["log"])).records).toHaveLength(8);
  });

  test("a newer one is refused", async () => {
    await postgres.open().scope([]).append(["log"], ["kept"]);
    await postgres.server.query(`insert into ${postgres.schema}.versions values (999)`);
    await expect(postgres.open().scope([]).lease(["log"])).rejects.toMatchObject({ code: "STORAGE_SCHEMA_TOO_NEW" });
  });

  test("a role needs no more than a schema of its own, even one named by a keyword", async () => {
    await postgres.server.query(
      `create role modest login password 'modest'; create schema "user" authorization modest`,
    );
    const url = `postgres://modest:modest@127.0.0.1:${postgres.server.port}/postgres`;
    const scope = postgres.open({ url, schema: "user" }).scope([]);
    await (await scope.lease(["log"])).append(["a"]);
    expect((await scope.read(["log"])).records).toEqual(["a"]);
  });

  test("a database that cannot hold all text is refused", async () => {
    await postgres.server.query("create database latin encoding 'LATIN1' template template0");
    const url = postgres.server.url.replace(/postgres$/, "latin");
    await expect(postgres.open({ url }).scope([]).list([])).rejects.toThrow(/encoded in LATIN1/);
  });
});

describe("options", () => {
  test("the default export is a factory", () => {
    const storage = postgres_storage({ url: postgres.server.url });
    expect(storage).toBeInstanceOf(PostgresStorage);
    expect(storage).toMatchObject({ shared: true, local_root: process.env.DOWNCITY_HOME });
  });

  test.each([
    [{ url: undefined }, /`url` must be/],
    [{ schema: "a; b" }, /`schema` must be/],
    [{ lease_ms: "5s" }, /`lease_ms` must be.*"5s"/],
    [{ lease: 5 }, /no option `lease`/],
  ])("%j is refused", (options, message) => {
    expect(() => postgres.open(options)).toThrow(message);
  });

  test("no error shows the password", async () => {
    const at = `@127.0.0.1:${postgres.server.port}`;
    for (const [url, code] of [
      [`postgres://downcity:hunter2${at}/postgres`, "STORAGE_FAILED"],
      [`postgres://downcity:1/hunter2${at}/postgres`, "INVALID_OPTION"],
      [`postgres://downcity:hunter2${at}x/postgres`, "STORAGE_FAILED"],
      [`downcity:hunter2${at}/postgres`, "INVALID_OPTION"],
    ]) {
      const error = await (async () => postgres.open({ url }).scope([]).lease(["log"]))().catch((error) => error);
      expect(error.code).toBe(code);
      expect(inspect(error, { depth: null })).not.toContain("hunter2");
    }
    expect(inspect(postgres.open(), { depth: null })).not.toContain("sesame");
  });
});

test("500 leases and watches share five connections, and close frees them all", async () => {
  await soon(connections).toBe(0);
  const storage = postgres.open();
  const scope = storage.scope([]);
  const keys = Array.from({ length: 500 }, (_, index) => [`log${index}`]);
  const writers = await Promise.all(keys.map((key) => scope.watch(key, () => {}).then(() => scope.lease(key))));
  expect(await connections()).toBeLessThanOrEqual(5);

  const last_words = [writers[0].append(["last"]), scope.append(["inbox"], ["1"]), scope.append(["inbox"], ["2"])];
  await storage.close();
  await Promise.all(last_words);
  await expect(writers[0].append(["late"])).rejects.toMatchObject({ code: "LEASE_LOST" });
  await expect(scope.read(keys[0])).rejects.toMatchObject({ code: "STORAGE_CLOSED" });
  await writers[0].release();
  await soon(connections).toBe(0);
  expect((await postgres.open().scope([]).lease(keys[0])).offset).toBe(1);
});

test("a leased log cannot be appended to or replaced from outside", async () => {
  await postgres.open().scope([]).lease(["log"]);
  const other = postgres.open().scope([]);
  await expect(other.append(["log"], ["a"])).rejects.toMatchObject({ code: "STORAGE_CONFLICT" });
  await expect(other.replace(["log"], ["a"])).rejects.toMatchObject({ code: "STORAGE_CONFLICT" });
});

test("an append that the server refuses keeps nothing, and the writer goes on", async () => {
  const scope = postgres.open().scope([]);
  const writer = await scope.lease(["log"]);
  await postgres.server.query(`alter table ${postgres.schema}.records add check (record <> 'refused')`);
  await expect(writer.append(["fine", "refused"])).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  await writer.append(["next"]);
  expect((await scope.read(["log"])).records).toEqual(["next"]);
});

test("an idle provider lets its process exit, after its work and with a lease and a watch held", async () => {
  const host = postgres.run(`
    await scope.watch(["log"], () => {});
    await (await scope.lease(["log"])).append(["a"]);
    say("done");`);
  expect([await host.next(), await host.exited]).toEqual(["done", 0]);
});
