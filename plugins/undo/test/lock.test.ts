// @module-tag slow
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { run_node } from "../../../packages/workspace/test/storage/support.ts";
import { undo_host } from "./support/index.ts";
import { write } from "./support/script.ts";

/** A host whose store another process has locked, until that is told to go on. */
async function locked_out() {
  const host = await undo_host();
  await host.turn(write("first", "1"));
  const store = host.user('dirname "$(find .. -name snapshots-1.sqlite)" | xargs realpath').trim();
  const holder = run_node(`
    import { Database } from ${JSON.stringify(import.meta.resolve("../src/store/database.ts"))};
    const database = await Database.open(${JSON.stringify(store)});
    await database.transaction(() => (say(), told()));
    say();`);
  await holder.next();
  return { host, holder };
}

test("a process that is suspended with the store locked does not hang the others' calls", async () => {
  const { host, holder } = await locked_out();
  holder.child.kill("SIGSTOP");
  await host.turn(write("second", "2"), write("third", "3"));
  expect([host.read("second"), host.read("third")]).toEqual(["2", "3"]);
  expect(await host.shown("message")).toEqual([
    expect.stringMatching(/may not be undone.*Resume or end that process\.$/),
  ]);
  await expect(host.run("undo")).rejects.toMatchObject({ code: "STORAGE_BUSY" });

  holder.child.kill("SIGCONT");
  holder.tell();
  await holder.next();
  await host.turn(write("fourth", "4"));
  await host.run("undo");
  expect(host.user("ls")).toBe("first\nsecond\nthird\n");
});

test("a process that is at work with the store locked is waited for, however long that takes", async () => {
  const { host, holder } = await locked_out();
  const turn = host.turn(write("second", "2"));
  await sleep(11_000);
  expect(host.has("second")).toBe(false);
  holder.tell();
  await turn;
  expect(await host.shown("message")).toEqual([]);
  await host.run("undo");
  expect(host.user("ls")).toBe("first\n");
});
