// @module-tag slow
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { config_files, project, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

test("diff, undo and redo work on the latest session, and the model is told", async () => {
  const server = await provider_server([["shell_exec", { cmd: "rm notes; echo new > made" }], "Done.", "I see."]);
  const { run, read } = project({ ...config_files(server, { sandbox: "local" }), notes: "mine\n" });
  expect(await run(["undo"])).toMatchObject({ code: 1, stderr: expect.stringContaining("no session") });
  await run(["run", "Tidy up"]);
  // This makes a session of its own, which holds nothing and so is not the latest.
  await run(["run", "/diff"]);
  expect((await run(["diff"])).stdout).toMatch(/"Tidy up".*\+new.*-mine/s);
  expect(await run(["undo"])).toMatchObject({ code: 0, stdout: expect.stringContaining("removed   made") });
  expect(read("notes")).toBe("mine\n");
  await run(["run", "-c", "Go on"]);
  expect(JSON.stringify(server.requests.at(-1))).toContain("The user undid");
  expect((await run(["redo", "--json"])).json().text).toContain("restored  made");
});

test("git applies a piped diff exactly, and refuses one that leaves content out", async () => {
  const turns = ["printf 'a\\r\\nb\\r\\n' > dos.txt", "seq 3000 > long.txt"];
  const server = await provider_server(turns.flatMap((cmd) => [["shell_exec", { cmd }], "Done."]));
  const { run, read, path } = project(config_files(server, { sandbox: "local" }));
  const apply_turn = async () => {
    await run(["run", "Write"]);
    const { stdout: input } = await run(["diff"]);
    await run(["undo"]);
    return spawnSync("git", ["apply"], { cwd: path, input }).status;
  };
  expect([await apply_turn(), read("dos.txt")]).toEqual([0, "a\r\nb\r\n"]);
  expect([await apply_turn(), existsSync(join(path, "long.txt"))]).toEqual([1, false]);
});

test("in a terminal, the diff is drawn without Markdown's fences", async (context) => {
  const server = await provider_server([["write", { file_path: "made", content: "new\n" }], "Done."]);
  const shop = project(config_files(server));
  await shop.run(["run", "Make it"]);
  const screen = terminal(context, shop, "diff");
  await screen.shows(/\+new.*exited with 0/s);
  expect(screen.screen()).not.toContain("```");
});

test("with `undo: false` the command fails, and nothing goes to the model", async () => {
  const server = await provider_server([]);
  const { run } = project(config_files(server, { undo: false }));
  expect((await run(["undo", "--json"])).json().error.code).toBe("COMMAND_NOT_FOUND");
  expect(server.requests).toEqual([]);
});
