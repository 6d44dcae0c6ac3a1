// @module-tag slow
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { LocalStorage } from "../../src/storage/local.ts";
import { run_node } from "./support.ts";

function open() {
  const root = temp_folder();
  const prelude = `
    import { LocalStorage } from "../../src/storage/local.ts";
    const scope = new LocalStorage({ root: ${JSON.stringify(root)} }).scope([]);`;
  const run = (source, launcher?) => run_node(prelude + source, launcher);
  return { root, run, scope: new LocalStorage({ root }).scope([]) };
}

test("a killed holder's lease is free at once, though its child lives, and its records are kept", async () => {
  const { run, scope } = open();
  const holder = run(`
    import { spawn } from "node:child_process";
    (await scope.lease(["log"])).append(["unsynced"]);
    say(spawn("sleep", ["60"], { stdio: "ignore" }).pid);`);
  const child_pid = await holder.next();
  onTestFinished(() => void process.kill(child_pid));
  expect(await scope.lease(["log"])).toBeUndefined();
  expect((await scope.read(["log"])).records).toEqual(["unsynced"]);
  await holder.kill();
  const writer = await scope.lease(["log"]);
  expect(writer.offset).toBe("unsynced\n".length);
  await writer.release();
});

test("a lease is a mutex even when its holders move or remove the log", async () => {
  const { root, run } = open();
  const counter = join(root, "counter");
  writeFileSync(counter, "0");
  const count = (name) => `
    import { readFileSync, writeFileSync } from "node:fs";
    const counter = ${JSON.stringify(counter)};
    say(); await told();
    for (let done = 0; done < 200; ) {
      const writer = await scope.lease(["mutex"]);
      if (!writer) continue;
      writeFileSync(counter, String(Number(readFileSync(counter, "utf8")) + 1), { flag: "r+" });
      const gone = done++ % 2 ? scope.remove(["mutex"]) : scope.move(["mutex"], ["${name}" + done]);
      await Promise.all([writer.release(), gone]);
    }
    process.exit();`;
  const workers = ["a", "b", "c"].map((name) => run(count(name)));
  await Promise.all(workers.map((worker) => worker.next()));
  for (const worker of workers) worker.tell();
  expect(await Promise.all(workers.map((worker) => worker.exited))).toEqual([0, 0, 0]);
  expect(readFileSync(counter, "utf8")).toBe("600");
});

test("processes that append after a torn record lose nothing, and a watcher hears them", async () => {
  const { root, run, scope } = open();
  writeFileSync(join(root, "log"), Buffer.from("whole\ntorn 中").subarray(0, -1));
  let heard = 0;
  onTestFinished(await scope.watch(["log"], () => heard++));
  const workers = ["a", "b", "c"].map((name) =>
    run(`
      say(); await told();
      for (let index = 0; index < 60; index++) await scope.append(["log"], ["${name}" + index + " ".repeat(9000)]);
      process.exit();`),
  );
  await Promise.all(workers.map((worker) => worker.next()));
  for (const worker of workers) worker.tell();
  await Promise.all(workers.map((worker) => worker.exited));
  const records = (await scope.read(["log"])).records.map((record) => record.trimEnd());
  expect([records[0], records.length]).toEqual(["whole", 181]);
  for (const name of ["a", "b", "c"]) {
    expect(records.filter((record) => record[0] === name)).toEqual(Array.from({ length: 60 }, (_, i) => name + i));
  }
  await expect.poll(() => heard).toBeGreaterThan(0);
});

test("a write that does not fit keeps nothing, and later ones are whole", async () => {
  const { root, run, scope } = open();
  const limited = run(
    `const large = ["fits", "中".repeat(100_000)];
    const writer = await scope.lease(["leased"]);
    writer.append(["before"]);
    await scope.append(["shared"], ["before"]);
    say([
      await code_of(() => writer.append(large)),
      await code_of(() => scope.append(["shared"], large)),
      await code_of(() => scope.replace(["shared"], large)),
    ]);
    writer.append(["after"]);
    await writer.sync();
    await scope.append(["shared"], ["after"]);`,
    ["sh", "-c", 'ulimit -f 64 && exec "$@"', "sh"],
  );
  expect(await limited.next()).toEqual(["STORAGE_FULL", "STORAGE_FULL", "STORAGE_FULL"]);
  expect(await limited.exited).toBe(0);
  for (const name of ["leased", "shared"]) expect(readFileSync(join(root, name), "utf8")).toBe("before\nafter\n");
  expect(await scope.list([])).toHaveLength(2);
});

test("leases and watches keep no process alive", async () => {
  const idle = open().run(`await scope.lease(["log"]); await scope.watch(["missing", "log"], () => {});`);
  expect(await idle.exited).toBe(0);
});

test("running out of descriptors names the limit", async () => {
  const limited = open().run(
    `try { for (let n = 0; ; n++) await scope.lease([String(n)]); } catch (error) { say(error.message); }`,
    ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh"],
  );
  expect(await limited.next()).toContain("ulimit -n");
});
