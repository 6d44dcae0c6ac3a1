import { spawn } from "node:child_process";
import { once } from "node:events";
import { linkSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { LocalStorage } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { fault, project, project_at } from "../project.ts";

const OUTSIDE = fault("PATH_OUTSIDE_WORKSPACE");

function project_with_neighbour() {
  const outer = temp_folder({ "app/src/a": "inside", "app-old/a": "outside" });
  return { ...project_at(join(outer, "app")), neighbour: join(outer, "app-old") };
}

test("nothing reaches outside the root", async () => {
  const { call, files, at, neighbour } = project_with_neighbour();
  symlinkSync("../app-old", at("link"));
  symlinkSync("../app-old/new", at("dangling"));
  symlinkSync("dangling", at("chain"));
  for (const path of ["../app-old/a", join(neighbour, "a"), "link/a", "link/x/y", "dangling", "chain", "chain/x"]) {
    const attempts = [
      () => call("read", { file_path: path }),
      () => call("write", { file_path: path, content: "x" }),
      () => call("edit", { file_path: path, edits: [{ old_text: "outside", new_text: "x" }] }),
      () => call("grep", { query: ".", path }),
      () => call("find", { pattern: "*", path }),
      ...["read_text", "stat", "list", "make_directory", "real_path"].map((name) => () => files[name](path)),
      () => files.append(path, Buffer.from("x")),
      () => files.set_mode(path, 0o777),
      () => files.set_modified(path, 0),
    ];
    for (const attempt of attempts) await expect(attempt(), `${path}: ${attempt}`).rejects.toEqual(OUTSIDE);
  }
  await expect(files.remove("link/a")).rejects.toEqual(OUTSIDE);
  await expect(files.move("src/a", "link/b")).rejects.toEqual(OUTSIDE);
  await expect(files.move("link/a", "b")).rejects.toEqual(OUTSIDE);
  expect(await call("grep", { query: "side" })).toBe("src/a:1:inside");
  expect(await files.find("*")).toEqual(["src/a"]);
  await files.move("link", "src/link");
  await files.remove("src", { recursive: true });
  expect(readdirSync(neighbour)).toEqual(["a"]);
});

test("links that stay inside work, and a loop is an error", async () => {
  const { call, files, at, on_disk } = project_with_neighbour();
  await files.symlink("src", "link");
  await files.symlink(at("src/new"), "dangling");
  await files.symlink("loop", "loop");
  await files.write("dangling", "made");
  expect(on_disk("src/new")).toBe("made");
  expect(await files.read_text(at("link/a"))).toBe("inside");
  expect(await call("grep", { query: "inside", path: "link" })).toBe("src/a:1:inside");
  expect(await files.real_path("link/a")).toBe(at("src/a"));
  expect(await files.read_link("link")).toBe("src");
  expect(await files.stat("link", { follow: false })).toMatchObject({ type: "symlink" });
  await expect(files.read_text("loop")).rejects.toEqual(fault("FILE_ERROR", "ELOOP"));
  await expect(files.write("loop/a", "")).rejects.toEqual(fault("FILE_ERROR", "ELOOP"));
  await expect(files.read_text("a\0b")).rejects.toEqual(fault("INVALID_PATH"));
});

test("a folder that keeps turning into a symlink leads nothing outside", async () => {
  const { call, files, at, neighbour } = project_with_neighbour();
  symlinkSync(neighbour, at("link"));
  const script = `const { swapSync } = require("fs-native-extensions"); console.log();
    while (process.ppid === ${process.pid}) swapSync(process.argv[1], process.argv[2]);`;
  const swapper = spawn(process.execPath, ["-e", script, at("src"), at("link")]);
  const seen = new Set();
  const note = (work) =>
    work.then(
      (result) => seen.add(result),
      (error) => seen.add(error.code),
    );
  try {
    await once(swapper.stdout, "data");
    for (let round = 0; round < 1500 || !seen.has("inside") || !seen.has("PATH_OUTSIDE_WORKSPACE"); round++) {
      await note(files.read_text("src/a"));
      await note(files.write("src/made/b", "x"));
      if (round % 50 === 0) await note(call("grep", { query: "side" }));
    }
  } finally {
    swapper.kill();
    await once(swapper, "exit");
  }
  expect([...seen].join()).not.toContain("outside");
  expect(readdirSync(neighbour)).toEqual(["a"]);
});

test("private storage under the root is out of reach", async () => {
  const path = temp_folder({ "data/[store]/log": "private", "home/log": "private", a: "public" });
  vi.stubEnv("DOWNCITY_HOME", join(path, "home"));
  onTestFinished(() => vi.unstubAllEnvs());
  const { call, files, at } = project_at(path, { storage: new LocalStorage({ root: join(path, "data/[store]") }) });
  await files.symlink("home", "link");
  for (const name of ["data/[store]/log", "home/log", "link/log", "home/new"]) {
    await expect(files.read_text(name)).rejects.toEqual(OUTSIDE);
    await expect(files.write(name, "x")).rejects.toEqual(OUTSIDE);
  }
  await expect(files.move("data", "moved")).rejects.toEqual(OUTSIDE);
  await expect(files.remove("data", { recursive: true })).rejects.toEqual(OUTSIDE);
  expect(await call("grep", { query: "p" })).toBe("a:1:public");
  expect(await files.find("*")).toEqual(["a"]);
  expect(await files.list(at("data"))).toEqual([]);
});

test("a Workspace inside private storage works in its own root", async () => {
  const home = temp_folder({ "groups/g/main/a": "own", "agents/log": "private" });
  const storage = new LocalStorage({ root: home });
  const { call, files } = project_at(join(home, "groups/g/main"), { storage });
  await files.write("b", "own");
  expect(await call("grep", { query: "own", files_only: true })).toBe("a\nb");
  await expect(files.read_text(join(home, "agents/log"))).rejects.toEqual(OUTSIDE);
  expect(() => project_at(home, { storage })).toThrow(fault("INVALID_OPTION", "private storage"));
});

test("the plain file operations", async () => {
  const { files, at } = project({ shared: "1" });
  await files.make_directory("a/b");
  await files.make_directory("a/b");
  await files.append("a/b/f", Buffer.from("1"));
  await files.append("a/b/f", Buffer.of(255));
  await files.move("a/b/f", "c/f");
  await files.set_mode("c/f", 0o700);
  await files.set_modified("c/f", 5000);
  expect([...(await files.read_bytes("c/f"))]).toEqual([49, 255]);
  expect(await files.stat("c/f")).toEqual({ type: "file", size: 2, mode: 0o700, modified_at: 5000 });
  expect(await files.stat(".")).toMatchObject({ type: "directory" });
  expect(await files.stat("c/f/x")).toBeUndefined();
  expect(await files.list("a")).toEqual([{ name: "b", type: "directory" }]);
  await expect(files.make_directory("c/f")).rejects.toEqual(fault("NOT_A_FOLDER"));
  await expect(files.write("c", "")).rejects.toEqual(fault("NOT_A_FILE"));
  await expect(files.remove("a")).rejects.toEqual(fault("FILE_ERROR", "not empty"));
  await expect(files.remove("none")).rejects.toEqual(fault("FILE_NOT_FOUND"));
  await expect(files.remove(".", { recursive: true })).rejects.toEqual(fault("PATH_READ_ONLY"));

  const other_name = join(temp_folder(), "f");
  linkSync(at("shared"), other_name);
  await expect(files.append("shared", Buffer.from("2"))).rejects.toEqual(fault("FILE_HARD_LINKED"));
  expect([await files.read_text("shared"), readFileSync(other_name, "utf8")]).toEqual(["1", "1"]);
});

test("~/ is the home folder, unless the project has a folder of that name", async () => {
  const write = project().call("write", { file_path: "~/.bashrc", content: "" });
  await expect(write).rejects.toEqual(fault("PATH_OUTSIDE_WORKSPACE"));
  expect(await project({ "~/a": "odd" }).files.read_text("~/a")).toBe("odd");
});
