// @module-tag slow
import { expect, test } from "vitest";
import { config_files, project, provider_server } from "../support/index.ts";

const SCHEMA = JSON.stringify({ type: "object", properties: { count: { type: "integer" } }, required: ["count"] });
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("--output-schema prints only JSON that fits", async () => {
  const server = await provider_server(['{ "count": "two" }', '{ "count": 2 }']);
  const shop = project({ ...config_files(server), "schema.json": `\uFEFF${SCHEMA}\r\n` });
  expect((await shop.run(["run", "--output-schema", "schema.json", "Count."])).stdout).toBe('{"count":2}\n');
  expect(await shop.run(["run", "--output-schema", SCHEMA, "Count."])).toMatchObject({ code: 1, stdout: "" });
});

test("--attach sends an image by its content, and a text file as text", async () => {
  const server = await provider_server(["Seen."]);
  const shop = project({ ...config_files(server), "log.txt": "línea uno\r\ndos\r" });
  shop.write("shot.jpg", Buffer.from(PNG, "base64"));
  const run = await shop.run(["run", "--attach", "shot.jpg", "--attach", "log.txt", "--json", "Look."]);
  expect(JSON.stringify(server.requests[0].messages)).toContain("línea uno\\ndos\\n");
  const shown = await shop.run(["sessions", "show", run.json().session_id, "--json"]);
  expect(shown.stdout).toContain("image/png");
});

test.each([
  [["--attach", "gone.png"], "There is no file gone.png"],
  [["--attach", "data.bin"], "Convert it first"],
  [["--output-schema", "{ type: object }"], "is not JSON"],
  [["--timeout", "soon"], "90s"],
])("run %j is refused before anything is sent", async (args, message) => {
  const { code, stderr } = await project({ "data.bin": "\0\0" }).run(["run", ...args, "Look."]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});

test("--timeout stops a turn whose model never answers", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const shop = project(config_files(await provider_server([() => promise])));
  const run = await shop.run(["run", "--timeout", "1s", "--json", "Think."]);
  resolve("Too late.");
  expect([run.code, run.json()]).toMatchObject([1, { stop_reason: "limit", error: { code: "LIMIT_REACHED" } }]);
});
