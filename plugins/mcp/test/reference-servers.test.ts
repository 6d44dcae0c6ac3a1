import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { host_with, tool_names } from "./support.ts";

const reference = (name, args = [], config = {}) => ({
  command: process.execPath,
  args: [fileURLToPath(import.meta.resolve(`@modelcontextprotocol/server-${name}/dist/index.js`)), ...args],
  ...config,
});

test("server-everything: text, images, structured content, resources, progress, roots and variables", async () => {
  vi.stubEnv("HOST_SECRET", "not for servers");
  onTestFinished(() => vi.unstubAllEnvs());
  const host = await host_with(
    { all: reference("everything", [], { env: { OWN: 1 } }) },
    {
      files: { ".env": "PROJECT_SECRET=nor this" },
      replies: [{ calls: [{ name: "mcp_all_get-sum", input: { a: 2, b: 3 } }] }, "Five."],
    },
  );

  const { events } = await host.prompt("Add 2 and 3.");
  expect(events.find((event) => event.type === "tool_result").output).toBe("The sum of 2 and 3 is 5.");
  expect(JSON.stringify(host.model.requests[0])).toContain('The MCP server \\"all\\" says');

  await expect(host.call("mcp_all_get-sum", { a: "two" })).rejects.toMatchObject({ code: "INVALID_TOOL_INPUT" });
  expect(await host.call("mcp_all_echo", { message: "你好" })).toBe("Echo: 你好");
  expect((await host.call("mcp_all_get-tiny-image")).parts).toContainEqual(
    expect.objectContaining({ type: "image", media_type: "image/png" }),
  );
  expect(await host.call("mcp_all_get-structured-content", { location: "Chicago" })).toEqual({
    temperature: expect.any(Number),
    conditions: expect.any(String),
    humidity: expect.any(Number),
  });
  expect(await host.call("mcp_all_get-resource-links", { count: 1 })).toContain("](demo://");

  const progress = [];
  await host.agent.call_tool({
    workspace: host.workspace,
    name: "mcp_all_trigger-long-running-operation",
    input: { duration: 0.3, steps: 3 },
    on_output: ({ text }) => progress.push(text),
  });
  expect(progress.join("")).toMatch(/^1\/3\n/);

  await expect.poll(() => tool_names(host), { timeout: 20_000 }).toContain("mcp_all_get-roots-list");
  expect(await host.call("mcp_all_get-roots-list")).toContain(`file://${host.path}`);

  const env = JSON.parse(await host.call("mcp_all_get-env"));
  expect(env.OWN).toBe("1");
  expect(["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "OWN"]).toEqual(expect.arrayContaining(Object.keys(env)));
});

test("server-everything: resources, prompts as commands, and elicitation as a question", async () => {
  const elicit = { calls: [{ name: "mcp_all_trigger-elicitation-request" }] };
  const replies = ["Sunny.", "Rain.", "Snow.", "Read.", elicit, "Thanks.", elicit, "Never mind."];
  const host = await host_with({ all: reference("everything") }, { replies });
  const last_sent = () => JSON.stringify(host.model.requests.at(-1).prompt.at(-1));

  const listed = await host.call("mcp_list_resources", { server: "all" });
  expect(listed).toContain("demo://resource/dynamic/text/{resourceId}");
  const read = (uri) => host.call("mcp_read_resource", { server: "all", uri });
  expect(await read(/\S+architecture\.md/.exec(listed)[0])).toContain("# Everything Server");
  expect(await read("demo://resource/dynamic/blob/2")).toContain("Resource 2");
  await expect(read("demo://nothing")).rejects.toMatchObject({ code: "MCP_TOOL_FAILED" });

  expect((await host.command("mcp")).text).toMatch(/"all" is connected: \d+ tools, 4 prompts, resources/);
  expect(await host.agent.list_commands({ workspace: host.workspace })).toContainEqual(
    expect.objectContaining({ name: "mcp_all_args-prompt", argument_hint: "<city> [state]" }),
  );
  expect((await host.command("mcp_all_args-prompt", '"San José" Baja  California')).text).toBe("Sunny.");
  expect(last_sent()).toContain("weather in San José, Baja  California?");
  await host.command("mcp_all_args-prompt", "state='New York' Coeur d'Alene");
  expect(last_sent()).toContain("weather in Coeur d'Alene, New York?");
  expect((await host.command("mcp_all_args-prompt")).question.schema.required).toEqual(["city"]);
  await host.answer({ city: "Oslo" });
  expect(last_sent()).toContain("weather in Oslo?");
  await host.command("mcp_all_resource-prompt", "Text 3");
  expect(last_sent()).toContain("Resource 3");

  await expect.poll(() => tool_names(host), { timeout: 20_000 }).toContain("mcp_all_trigger-elicitation-request");
  const { question } = await host.prompt("Ask me.");
  expect(question.message).toMatch(/^MCP server "all" asks: Please provide/);
  expect(question.schema.properties.titledSingleSelectEnum).toMatchObject({
    enum: ["Superman", "Green Lantern", "Wonder Woman"],
    default: "Superman",
  });
  await expect(host.answer({ name: "Ada", integer: 500 })).rejects.toMatchObject({ code: "INVALID_ANSWER" });
  const chosen = {
    titledSingleSelectEnum: "Wonder Woman",
    titledMultipleSelectEnum: ["Trout"],
    legacyTitledEnum: "Dogs",
  };
  const output_of = ({ events }) => events.find((event) => event.type === "tool_result").output;
  const [, raw] = output_of(await host.answer({ name: "Ada", ...chosen })).split("Raw result:");
  expect(JSON.parse(raw).content).toMatchObject({
    name: "Ada",
    integer: 42,
    titledSingleSelectEnum: "hero-3",
    titledMultipleSelectEnum: ["fish-3"],
    legacyTitledEnum: "pet-2",
  });
  await host.prompt("Again.");
  expect(output_of(await host.decline())).toContain("User declined");
  expect(await host.call("mcp_all_trigger-elicitation-request")).toContain("User cancelled");
});

test("server-filesystem works in the project, which it is given as its root", async () => {
  const host = await host_with({ fs: reference("filesystem") }, { files: { "a.txt": "alpha" } });
  await expect
    .poll(() => host.call("mcp_fs_list_allowed_directories"), { timeout: 20_000 })
    .toEqual({
      content: expect.stringContaining(host.path),
    });
  expect(await host.call("mcp_fs_read_text_file", { path: join(host.path, "a.txt") })).toEqual({ content: "alpha" });
  await host.call("mcp_fs_write_file", { path: join(host.path, "b.txt"), content: "beta" });
  expect(readFileSync(join(host.path, "b.txt"), "utf8")).toBe("beta");
});

test("server-filesystem keeps to the folder on its command line", async () => {
  const files = { "docs/a.txt": "alpha", "private.txt": "no" };
  const host = await host_with({ fs: reference("filesystem", ["docs"], { data_paths: ["docs"] }) }, { files });
  const read = (path) => host.call("mcp_fs_read_text_file", { path: join(host.path, path) });
  expect(await read("docs/a.txt")).toEqual({ content: "alpha" });
  await expect(read("private.txt")).rejects.toMatchObject({
    code: "MCP_TOOL_FAILED",
    message: expect.stringContaining("Access denied"),
  });
});
