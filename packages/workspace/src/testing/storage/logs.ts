import assert from "node:assert/strict";
import { stat } from "node:fs/promises";
import { sep } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fails_with, LOG, names_in, numbered, OTHER, records_of, type StorageCases } from "./support.ts";

const ODD_SEGMENTS = [
  ...["a", "A", "a.", "a ", ".a", ".", "..", "../a", "a/b", "a\\b", "a:b", "%41", "%u0041", "-a", "~", "'", '"'],
  ...["con", "CON", "nul.jsonl", "com1", "__proto__", "line\nfeed", "\0", "会话", "😀", "\u00e9", "e\u0301"],
  ...["\ud800", "\udc00", "\ufffd", "x".repeat(1000), `${"x".repeat(999)}y`, "长".repeat(1000)],
];

const ODD_RECORDS = [
  "",
  " ",
  "\ufeffmark",
  "a\u2028b\u2029c",
  "return\r",
  "中文😀",
  "\\n\\",
  '{"a":"\\u0000"}',
  "NULL",
  "",
];

export const LOG_CASES: StorageCases = {
  "a missing log reads as undefined, and looking creates nothing": async ({ scope }) => {
    assert.equal(await scope.read(LOG), undefined);
    await scope.remove(LOG);
    (await scope.watch(LOG, () => {}))();
    assert.deepEqual(await scope.list(["folder"]), []);
    assert.equal(await scope.read(LOG), undefined);
  },

  "any line of text comes back as it went in": async ({ scope, peer }) => {
    const records = [...ODD_RECORDS, "长".repeat(400_000), "last"];
    await scope.append(LOG, records);
    assert.deepEqual(await records_of(peer), records);
    await scope.replace(LOG, [""]);
    assert.deepEqual(await records_of(peer), [""]);
  },

  "an empty log exists": async ({ scope }) => {
    await scope.append(LOG, []);
    await scope.replace(OTHER, []);
    assert.deepEqual([await records_of(scope), await records_of(scope, OTHER)], [[], []]);
  },

  "reading pages by offset and limit, and goes on after later appends": async ({ scope, peer }) => {
    await scope.append(LOG, ["一", "二", "三", "四", "五"]);
    const none = await peer.read(LOG, { limit: 0 });
    const head = await peer.read(LOG, { offset: none?.offset, limit: 2 });
    const rest = await peer.read(LOG, { offset: head?.offset, limit: 10 });
    assert.deepEqual([none?.records, head?.records, rest?.records], [[], ["一", "二"], ["三", "四", "五"]]);
    assert.deepEqual(await peer.read(LOG, { offset: rest?.offset }), { records: [], offset: rest?.offset });
    await scope.append(LOG, ["六"]);
    assert.deepEqual((await peer.read(LOG, { offset: rest?.offset }))?.records, ["六"]);
  },

  "the log shares no array with its callers": async ({ scope }) => {
    const given = ["kept"];
    const replaced = scope.replace(LOG, given);
    given.push("not kept");
    await replaced;
    (await records_of(scope))?.push("nor this");
    assert.deepEqual(await records_of(scope), ["kept"]);
  },

  "bad records, keys and ranges are refused, and nothing is lost": async ({ scope }) => {
    await scope.append(LOG, ["kept"]);
    for (const bad of ["two\nlines", "nul\0", "\ud800", 5 as unknown as string]) {
      await fails_with("INVALID_RECORD", () => scope.append(LOG, ["good", bad]));
      await fails_with("INVALID_RECORD", () => scope.replace(LOG, [bad]));
    }
    for (const bad of [[], [""], "log" as unknown as string[]]) {
      await fails_with("INVALID_KEY", () => scope.append(bad, ["a"]));
    }
    await fails_with("INVALID_OPTION", () => scope.read(LOG, { offset: -1 }));
    assert.deepEqual(await records_of(scope), ["kept"]);
  },

  "concurrent appends all land, each whole and in its host's order": async ({ scope, peer }) => {
    const append_all = (host: typeof scope, prefix: string) =>
      numbered(prefix, 40).map((record) => host.append(LOG, [record, `${record}+`]));
    await Promise.all([...append_all(scope, "a"), ...append_all(peer, "b")]);
    const records = (await records_of(scope)) ?? [];
    for (const prefix of ["a", "b"]) {
      const firsts = records.filter((record) => record.startsWith(prefix) && !record.endsWith("+"));
      assert.deepEqual(firsts, numbered(prefix, 40));
      for (const first of firsts) assert.equal(records[records.indexOf(first) + 1], `${first}+`);
    }
    assert.equal(records.length, 160);
  },

  "one host's appends and replaces land in the order of the calls": async ({ scope, peer }) => {
    const writes = numbered("", 20).flatMap((word) => [scope.replace(LOG, [word]), scope.append(LOG, [`${word}+`])]);
    await Promise.all(writes);
    assert.deepEqual(await records_of(peer), ["19", "19+"]);
  },

  "a reader sees a log from before or after a replace, never between": async ({ scope, peer }) => {
    await scope.replace(LOG, Array(50).fill("first"));
    for (const word of numbered("word", 10)) {
      const [, seen] = await Promise.all([scope.replace(LOG, Array(50).fill(word)), records_of(peer)]);
      assert.deepEqual(seen, Array(50).fill(seen?.[0]));
      assert.deepEqual(await records_of(peer), Array(50).fill(word));
    }
    assert.deepEqual(await names_in(scope, ["folder"]), ["log.jsonl"]);
  },

  "any text is a segment of its own, and is listed as it was given": async ({ scope, peer }) => {
    for (const [index, segment] of ODD_SEGMENTS.entries()) {
      await scope.append(["logs", segment], [`log ${index}`]);
      await scope.append(["folders", segment, "log"], [`folder ${index}`]);
    }
    for (const [index, segment] of ODD_SEGMENTS.entries()) {
      assert.deepEqual(await records_of(peer, ["logs", segment]), [`log ${index}`]);
      assert.deepEqual(await records_of(peer, ["folders", segment, "log"]), [`folder ${index}`]);
      await scope.move(["logs", segment], ["moved", segment]);
    }
    assert.deepEqual(await names_in(peer, ["moved"]), ODD_SEGMENTS.toSorted());
    assert.deepEqual(await names_in(peer, ["logs"]), []);
  },

  "a scope is a prefix of its keys": async ({ provider, key, scope }) => {
    await provider.scope([...key, "folder"]).append(["log.jsonl"], ["a"]);
    assert.deepEqual(await records_of(scope), ["a"]);
    assert.equal(await provider.scope([...key, "fold"]).read(["er", "log.jsonl"]), undefined);
  },

  "list gives a folder's own logs and when each was written": async ({ scope }) => {
    await scope.append(["a"], ["1"]);
    await scope.append(["b"], ["1"]);
    await scope.append(["deeper", "c"], ["1"]);
    // Longer than the tick of a file system's clock.
    await sleep(30);
    await scope.append(["a"], ["2"]);
    const entries = (await scope.list([])).sort((one, other) => other.modified_at - one.modified_at);
    assert.deepEqual(
      entries.map(({ name }) => name),
      ["a", "b"],
    );
    for (const { modified_at } of entries) assert.ok(Math.abs(modified_at - Date.now()) < 600_000);
    assert.equal(await scope.read(["deeper"]), undefined);
  },

  "move renames a log, keeps its offsets and never overwrites": async ({ scope, peer }) => {
    await fails_with("STORAGE_NOT_FOUND", () => scope.move(LOG, OTHER));
    await scope.append(LOG, ["a", "b"]);
    const head = await scope.read(LOG, { limit: 1 });
    await scope.move(LOG, OTHER);
    assert.equal(await peer.read(LOG), undefined);
    assert.deepEqual((await peer.read(OTHER, { offset: head?.offset }))?.records, ["b"]);
    await scope.append(LOG, ["new"]);
    await fails_with("STORAGE_CONFLICT", () => scope.move(LOG, OTHER));
    await fails_with("STORAGE_CONFLICT", () => scope.move(LOG, LOG));
    assert.deepEqual([await records_of(peer), await records_of(peer, OTHER)], [["new"], ["a", "b"]]);
  },

  "a removed log is gone, and its key starts afresh": async ({ scope, peer }) => {
    await scope.append(LOG, ["old"]);
    await scope.remove(LOG);
    assert.deepEqual([await peer.read(LOG), await peer.list(["folder"])], [undefined, []]);
    await peer.append(LOG, ["new"]);
    assert.deepEqual(await records_of(scope), ["new"]);
  },

  "local folders, if offered, are private, stable and under local_root": async ({ provider, scope }) => {
    if (!scope.local_folder) return;
    const path = await scope.local_folder(["plugins", ".."]);
    assert.ok(path.startsWith(`${provider.local_root}${sep}`));
    assert.equal(await scope.local_folder(["plugins", ".."]), path);
    assert.notEqual(await scope.local_folder([]), path);
    const stats = await stat(path);
    assert.ok(stats.isDirectory());
    if (process.platform !== "win32") assert.equal(stats.mode & 0o777, 0o700);
  },
};
