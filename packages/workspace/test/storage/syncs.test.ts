import { statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { LocalStorage } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";

/** What a power loss would leave: each file and folder as it stood when its last finished sync began. */
const disk = vi.hoisted(() => ({ sizes: new Map(), entries: new Map(), file_syncs: 0 }));

vi.mock("node:fs", async (original) => {
  const fs = await original();
  const watched = (sync, kept, look) => (fd, done) => {
    const [{ ino }, before] = [fs.fstatSync(fd), look(fd)];
    sync(fd, (error) => done(error, kept.set(ino, before)));
  };
  const size_of = (fd) => ++disk.file_syncs && fs.fstatSync(fd).size;
  return {
    ...fs,
    fdatasync: watched(fs.fdatasync, disk.sizes, size_of),
    fsync: watched(fs.fsync, disk.entries, (fd) => fs.readdirSync(`/proc/self/fd/${fd}`)),
  };
});

test("in a crowd of new logs, each sync covers its log's entry and all that was appended before it", async () => {
  const root = temp_folder();
  const scope = new LocalStorage({ root }).scope(["crowd"]);
  const write = async (name, pause_every) => {
    const writer = await scope.lease([name]);
    const syncs = [];
    for (let record = 1; record <= 12; record++) {
      writer.append([String(record)]);
      const { offset } = writer;
      const check = () => {
        expect(disk.sizes.get(statSync(`${root}/crowd/${name}`).ino)).toBeGreaterThanOrEqual(offset);
        expect(disk.entries.get(statSync(`${root}/crowd`).ino)).toContain(name);
        expect(disk.entries.get(statSync(root).ino)).toContain("crowd");
      };
      syncs.push(writer.sync().then(check));
      if (record % pause_every === 0) await (pause_every % 2 ? setImmediate() : syncs.at(-2));
    }
    await Promise.all(syncs);
    await writer.release();
  };
  await Promise.all(Array.from({ length: 160 }, (_, index) => write(`log-${index}`, 1 + (index % 13))));

  disk.file_syncs = 0;
  await write("alone", 13);
  expect(disk.file_syncs, "syncs that are asked for together share the work").toBe(2);
});
