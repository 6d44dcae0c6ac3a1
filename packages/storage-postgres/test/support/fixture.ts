import { once } from "node:events";
import { connect, createServer } from "node:net";
import { PostgresStorage } from "@downcity/storage-postgres";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { run_node } from "../../../workspace/test/storage/support.ts";
import { missing_postgres, start_postgres } from "./postgres.ts";

/** One server for a test file, and a fresh schema for each test. */
export function use_postgres() {
  let tests = 0;
  const settings = (options) => ({ url: fixture.server.url, schema: fixture.schema, ...options });
  const fixture = {
    server: undefined,
    schema: "",
    open(options = {}) {
      const storage = new PostgresStorage(settings(options));
      onTestFinished(() => storage.close());
      return storage;
    },
    /** Runs a host in a process of its own, where `storage` and `scope` are defined. */
    run: (source, options = {}) =>
      run_node(`
        import { PostgresStorage } from "@downcity/storage-postgres";
        const storage = new PostgresStorage(${JSON.stringify(settings(options))});
        const scope = storage.scope([]);
        ${source}`),
  };
  beforeAll(async () => {
    if (!missing_postgres) fixture.server = await start_postgres();
  });
  beforeEach((context) => {
    if (missing_postgres) context.skip(missing_postgres);
    fixture.schema = `test_${++tests}`;
  });
  afterAll(() => fixture.server?.stop());
  return fixture;
}

export function soon(read) {
  return expect.poll(read, { timeout: 30_000, interval: 10 });
}

/** Asks for the lease until it is granted. */
export async function take_over(scope, key) {
  let writer;
  await soon(async () => (writer = await scope.lease(key))).toBeDefined();
  return writer;
}

/**
 * A relay to the server. After `lose_answer(text)`, the next request that holds the text reaches the server, and its
 * connection is cut in place of the answer; `meanwhile` runs before the client learns of that. `cut()` closes every
 * connection and refuses new ones, until the function that it returns is called. After `silence()`, the connections that
 * are open stay so, and carry nothing.
 */
export async function start_relay(server) {
  let trap;
  let is_cut = false;
  const open = new Map();
  const relay = createServer((client) => {
    if (is_cut) return void client.destroy();
    const upstream = connect(server.port, "127.0.0.1");
    open.set(client, upstream);
    client.on("close", () => open.delete(client));
    let sprung;
    client.on("data", (bytes) => {
      if (trap && bytes.includes(trap.text)) [sprung, trap] = [trap, undefined];
      upstream.write(bytes);
    });
    upstream.on("data", async (bytes) => {
      if (!sprung) return client.write(bytes);
      // ReadyForQuery, which follows the commit.
      if (!bytes.includes("Z\0\0\0\x05I")) return;
      await sprung.meanwhile?.();
      relayed.lost++;
      client.destroy();
    });
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.destroy());
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => void relay.close());
  const relayed = {
    url: server.url.replace(`:${server.port}/`, `:${relay.address().port}/`),
    lost: 0,
    lose_answer(text, meanwhile?) {
      trap = { text, meanwhile };
    },
    cut() {
      is_cut = true;
      for (const client of open.keys()) client.destroy();
      return () => (is_cut = false);
    },
    silence() {
      for (const socket of [...open].flat()) socket.removeAllListeners("data");
    },
  };
  return relayed;
}
