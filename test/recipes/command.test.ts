// @module-tag slow
import { expect, test, vi } from "vitest";
import { config_files, project, provider_server } from "../../packages/cli/test/support/index.ts";
import { free_port } from "../support/free-port.ts";
import { recipe_path } from "./support.ts";

test("until-tests-pass: `downcity run` ends only when they do", async () => {
  const server = await provider_server(["Done.", ["write", { file_path: "fixed", content: "yes" }], "Fixed."]);
  const plugins = [{ use: recipe_path("until-tests-pass"), options: { cmd: "cat fixed" } }];
  const { run, read } = project(config_files(server, { plugins, sandbox: "local" }));
  expect(await run(["run", "Fix it"])).toMatchObject({ code: 0, stdout: expect.stringContaining("Fixed.") });
  expect(read("fixed")).toBe("yes");
});

test("webhook: `downcity run` works while `serve` holds the bridge's port", async () => {
  const server = await provider_server(["First.", "From run.", "Second."]);
  const options = { port: await free_port(), token: "a-long-enough-token" };
  const { start, run } = project(config_files(server, { plugins: [{ use: recipe_path("webhook"), options }] }));
  const post = (body, token = options.token) =>
    fetch(`http://127.0.0.1:${options.port}/thread-1`, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${token}` },
    });
  const serve = start(["serve", "--port", "0"]);
  expect((await vi.waitFor(() => post("Hi", "wrong"), 30_000)).status).toBe(401);
  expect(await (await post("One")).text()).toBe("First.");
  expect(await run(["run", "Hello"])).toMatchObject({ code: 0, stdout: "From run.\n", stderr: "Done.\n" });
  expect(await (await post("Two")).text()).toBe("Second.");
  expect(JSON.stringify(server.requests[2].messages)).toMatch(/One.*First.*Two/);
  serve.child.kill("SIGTERM");
  await serve.done;
  await expect(post("Three")).rejects.toThrow();
});
