// @module-tag slow
import { expect, test } from "vitest";
import { config_files, project, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

test("diff, undo and redo work on the latest session, and the model is told", async () => {
  const server = await provider_server([["shell_exec", { cmd: "rm notes; echo new > made" }], "Done.", "I see."]);
  const { run, read } = project({ ...config_files(server, { sandbox: "local" }), notes: "mine\n" });
  expect(await run(["undo"])).toMatchObject({ code: 1, stderr: expect.stringContaining("no session") });
  await run(["run", "Tidy up"]);
  expect((await run(["diff"])).stdout).toMatch(/"Tidy up".*\+new.*-mine/s);
  expect(await run(["undo"])).toMatchObject({ code: 0, stdout: expect.stringContaining("removed   made") });
  expect(read("notes")).toBe("mine\n");
  await run(["run", "-c", "Go on"]);
  expect(JSON.stringify(server.requests.at(-1))).toContain("The user undid");
  expect((await run(["redo", "--json"])).json().text).toContain("restored  made");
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
