// @module-tag slow
// The recipes that act on tools.
import { LocalSandbox } from "@downcity/sandbox-local";
import { Shell } from "@downcity/workspace";
import { expect, test } from "vitest";
import {
  action,
  calls,
  for_each_place,
  host,
  outcomes,
  plugin,
  project,
  results_in,
  run,
  user_texts,
  web_server,
} from "./support.ts";

const with_shell = (files) => project(files, { shell: new Shell({ sandbox: new LocalSandbox() }) });
const write = (file_path, content) => calls({ name: "write", input: { file_path, content } });

for_each_place((load, isolated) => {
  test("diagnostics: errors reach the model with the edit's result", async () => {
    const replies = [write("it's $(x).sh", "if then"), write("good.sh", "echo hi"), "Done."];
    const { create, model } = with_shell().open({ plugins: [await load("diagnostics")], replies });
    await run(await create(), "Write");
    const [bad, good] = results_in(model.requests[2]).map((part) => JSON.stringify(part.output));
    expect(bad).toMatch(/diagnostics.*it's \$\(x\)\.sh.*syntax error/);
    expect(good).not.toContain("diagnostics");
  });

  test("until-tests-pass: the turn ends only when they do, or at the limit", async () => {
    const plugins = [await load("until-tests-pass", { cmd: "cat fixed" })];
    const replies = ["Done.", "Done, really.", "Done.", write("fixed", "yes"), "Fixed."];
    const { create, model } = with_shell().open({ plugins, replies });
    const session = await create();
    expect(await run(session, "Fix it", { limits: { steps: 2 } })).toMatchObject({ stop_reason: "limit" });
    expect(await run(session, "Go on")).toMatchObject({ success: true, text: "Fixed." });
    expect(user_texts(model.requests[1]).at(-1)).toMatch(/`cat fixed` fails.*No such file/s);
    expect(await session.shown()).toMatchObject([{ place: "status", markdown: "Tests pass" }]);
  });

  test("web-fetch: it reads a page, and in an isolate a redirect cannot leave the grant", async () => {
    const other = await web_server();
    const site = await web_server(({ url }, response) =>
      url === "/page"
        ? response.end("Héllo")
        : response.writeHead(302, { location: url === "/in" ? "/page" : `http://127.0.0.1:${other.port}` }).end(),
    );
    const { call } = host({ plugins: [await load("web-fetch")], on_approval: () => true });
    expect(await call("web_fetch", { url: `${site.url}/in` })).toBe("Héllo");
    await expect(call("web_fetch", { url: "file:///x" })).rejects.toMatchObject({ code: "INVALID_TOOL_INPUT" });
    if (!isolated) return;
    await expect(call("web_fetch", { url: `${site.url}/out` })).rejects.toThrow("fetch:127.0.0.1");
    expect(other.bodies).toEqual([]);
  });

  test("auto-approve: it waives a tool's own approval, but not another plugin's ask or deny", async () => {
    const save = action(() => "saved", { approval: true, paths: ({ path }) => [path] });
    const strict = plugin("strict", { before_tool: ({ input }) => input.verdict });
    const plugins = [await load("auto-approve", { tools: ["save"], folder: "docs" }), strict];
    const { call } = host({ plugins, tools: { save, pay: save } });
    const outcome = (name, input) => call(name, input).catch(({ code }) => code);
    expect(await outcome("save", { path: "./docs/a.md" })).toBe("saved");
    expect(await outcome("save", { path: "docs/../a.md" })).toBe("APPROVAL_REQUIRED");
    expect(await outcome("pay", { path: "docs/a.md" })).toBe("APPROVAL_REQUIRED");
    expect(await outcome("save", { path: "docs/a.md", verdict: "ask" })).toBe("APPROVAL_REQUIRED");
    expect(await outcome("save", { path: "docs/a.md", verdict: "deny" })).toBe("TOOL_DENIED");
  });

  test("cache-and-retry: it sees failures, and a cached result cannot pass a denial", async () => {
    let runs = 0;
    let verdict = "allow";
    const lookup = action(({ broken }) => (++runs < 3 || broken ? Promise.reject(new Error("Flaky")) : { runs }), {
      read_only: true,
    });
    const plugins = [
      await load("cache-and-retry", { tools: ["lookup"] }),
      plugin("gate", { before_tool: () => verdict }),
    ];
    const { call, create } = host({ plugins, tools: { lookup }, replies: [calls("lookup"), "Done."] });
    expect([await call("lookup"), await call("lookup")]).toEqual([{ runs: 3 }, { runs: 3 }]);
    await expect(call("lookup", { broken: true })).rejects.toMatchObject({
      code: "TOOL_FAILED",
      message: "lookup failed: Flaky",
    });
    expect(runs).toBe(6);
    verdict = "deny";
    expect(outcomes(await run(await create(), "Look"))).toEqual(["TOOL_DENIED"]);
  });
});
