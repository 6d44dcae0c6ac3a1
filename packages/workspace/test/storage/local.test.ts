import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { file_name, segment_of } from "../../src/storage/disk/names.ts";
import { LocalStorage } from "../../src/storage/local.ts";
import { storage_conformance } from "../../src/testing/storage.ts";

storage_conformance({ test, create: () => new LocalStorage() });

function open(options = {}) {
  const root = temp_folder();
  return { root, file: join(root, "log"), scope: new LocalStorage({ root, ...options }).scope([]) };
}

describe("the tree", () => {
  test("plain ids appear as they are, and only the owner has access", async () => {
    const root = join(temp_folder(), "home");
    const scope = new LocalStorage({ root }).scope(["agents", "fixer", "workspaces", "shop-2"]);
    await (await scope.lease(["sessions", "s_1.jsonl"])).release();
    await scope.append(["logs", "2027-01-02.jsonl"], ["a"]);
    await scope.replace(["schedule.jsonl"], ["a"]);
    const paths = readdirSync(root, { recursive: true });
    expect(paths.filter((path) => path.endsWith(".jsonl")).sort()).toEqual([
      "agents/fixer/workspaces/shop-2/logs/2027-01-02.jsonl",
      "agents/fixer/workspaces/shop-2/schedule.jsonl",
      "agents/fixer/workspaces/shop-2/sessions/s_1.jsonl",
    ]);
    for (const path of ["", ...paths]) expect(statSync(join(root, path)).mode & 0o077, path).toBe(0);
  });

  test("the root is DOWNCITY_HOME or ~/.downcity, with symlinks resolved before it exists", () => {
    const folder = temp_folder({ "real/file": "" });
    symlinkSync(join(folder, "real"), join(folder, "link"));
    onTestFinished(() => vi.unstubAllEnvs());
    vi.stubEnv("DOWNCITY_HOME", join(folder, "link/new/home"));
    expect(new LocalStorage().local_root).toBe(join(folder, "real/new/home"));
    vi.stubEnv("DOWNCITY_HOME", "");
    vi.stubEnv("HOME", folder);
    expect(new LocalStorage().local_root).toBe(join(folder, ".downcity"));
    expect(new LocalStorage({ root: "~/data" }).local_root).toBe(join(folder, "data"));
    expect(() => new LocalStorage({ root: "" })).toThrow(/`root` must be/);
  });

  test("looking at what is missing creates nothing, not even the root", async () => {
    const root = join(temp_folder(), "home");
    const scope = new LocalStorage({ root }).scope(["agents", "a"]);
    await Promise.all([scope.read(["log"]), scope.list([]), scope.remove(["log"])]);
    (await scope.watch(["inbox", "log"], () => {}))();
    await expect(scope.move(["log"], ["archive", "log"])).rejects.toMatchObject({ code: "STORAGE_NOT_FOUND" });
    expect(existsSync(root)).toBe(false);
  });

  test("every segment gets a name that is safe on any file system and decodes to it", () => {
    const unit = fc.oneof(
      fc.constantFrom(".", "%", "u", "4", "1", "A", "con", "lpt1", " ", "/", "~"),
      fc.nat(0xffff).map((code) => String.fromCharCode(code)),
    );
    const check = (segment) => {
      const name = file_name(segment);
      expect(name).toMatch(/^[a-z0-9_%.-]+$/);
      expect(name).not.toMatch(/^\.|\.$|^(con|lpt1)(\.|$)/);
      expect(segment_of("", name)).toBe(segment);
    };
    fc.assert(fc.property(fc.string({ unit, minLength: 1, maxLength: 6 }), check), { seed: 6, numRuns: 3000 });
  });

  test("files that are not logs are not listed", async () => {
    const root = temp_folder({ log: "", ".DS_Store": "", "Thumbs.db": "", "log copy": "", "%zz": "", "folder/a": "" });
    expect((await new LocalStorage({ root }).scope([]).list([])).map(({ name }) => name)).toEqual(["log"]);
  });

  test("a root that cannot be used is named in the error", async () => {
    const root = join(temp_folder({ file: "" }), "file");
    await expect(new LocalStorage({ root }).scope([]).lease(["a", "log"])).rejects.toMatchObject({
      code: "STORAGE_FAILED",
      message: expect.stringContaining(root),
    });
  });
});

describe("damage", () => {
  const RECORDS = ['{"a":1}', '{"b":"中😀\u2028"}', '{"c":"é"}'];
  const BYTES = Buffer.from(`${RECORDS.join("\n")}\n`);

  test.each([0, 20_000])("a log cut at any byte, then %i zeros, loses only the torn record", async (zeros) => {
    const { file, scope } = open();
    for (let cut = 0; cut <= BYTES.length; cut++) {
      const torn = Buffer.concat([BYTES.subarray(0, cut), Buffer.alloc(zeros)]);
      const whole = RECORDS.slice(0, torn.filter((byte) => byte === 10).length);
      writeFileSync(file, torn);
      const page = await scope.read(["log"]);
      expect(page.records).toEqual(whole);

      const writer = await scope.lease(["log"]);
      expect([writer.offset, writer.torn_bytes]).toEqual([page.offset, torn.length - page.offset]);
      writer.append(["next"]);
      await writer.release();
      expect(readFileSync(file, "utf8")).toBe(`${[...whole, "next"].join("\n")}\n`);

      writeFileSync(file, torn);
      await scope.append(["log"], ["next"]);
      expect(readFileSync(file, "utf8")).toBe(`${[...whole, "next"].join("\n")}\n`);
    }
  });

  test("a writer starts from before a hole, and the records behind it are kept in a copy", async () => {
    const { root, file, scope } = open();
    const damaged = `first\nsec${"\0".repeat(4096)}ird\nfourth\n`;
    writeFileSync(file, damaged);
    expect((await scope.read(["log"])).records).toEqual(["first", "fourth"]);
    const writer = await scope.lease(["log"]);
    await writer.release();
    expect(writer.torn_bytes).toBe(damaged.length - "first\n".length);
    expect((await scope.read(["log"])).records).toEqual(["first"]);
    const copy = readdirSync(root).find((name) => name.endsWith(".damaged"));
    expect(readFileSync(join(root, copy), "utf8")).toBe(damaged);
  });

  test("a record that is being written is read once it is whole", async () => {
    const { file, scope } = open();
    writeFileSync(file, BYTES.subarray(0, 15));
    const { offset } = await scope.read(["log"]);
    appendFileSync(file, BYTES.subarray(15));
    expect((await scope.read(["log"], { offset })).records).toEqual(RECORDS.slice(1));
  });
});

test("a limit reads only the head", async () => {
  const { file, scope } = open();
  writeFileSync(file, "a\nb\nc\n");
  // A sparse terabyte, which no reader could get through.
  truncateSync(file, 2 ** 40);
  expect(await scope.read(["log"], { limit: 3 })).toEqual({ records: ["a", "b", "c"], offset: 6 });
});

test("a leased log cannot be appended to or replaced from outside", async () => {
  const { root, scope } = open({ lock_timeout_ms: 10 });
  const writer = await scope.lease(["log"]);
  writer.append(["mine"]);
  await expect(scope.append(["log"], ["theirs"])).rejects.toMatchObject({ code: "STORAGE_CONFLICT" });
  await expect(scope.replace(["log"], ["theirs"])).rejects.toMatchObject({ code: "STORAGE_CONFLICT" });
  await writer.release();
  expect([readdirSync(root), (await scope.read(["log"])).records]).toEqual([["log"], ["mine"]]);
});

test("a watch outlives the removal of its folders", async () => {
  const { root, scope } = open();
  const file = join(root, "a/b/log");
  let seen;
  onTestFinished(
    await scope.watch(["a", "b", "log"], () => {
      seen = existsSync(file) && readFileSync(file, "utf8");
    }),
  );
  for (const round of ["1", "2", "3"]) {
    mkdirSync(join(root, "a/b"), { recursive: true });
    writeFileSync(file, round);
    await expect.poll(() => seen, { timeout: 20_000 }).toBe(round);
    rmSync(join(root, "a"), { recursive: true });
    if (round === "1") await expect.poll(() => seen, { timeout: 20_000 }).toBe(false);
  }
});
