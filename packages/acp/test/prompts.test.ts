import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Workspace } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { action, never, provider_error } from "../../host/test/support/index.ts";
import { shown } from "./editor.ts";
import { attach, call, PATIENT, setup } from "./support.ts";

test("thoughts and text arrive whole and in order, before the response", async () => {
  const text = Array.from({ length: 20_000 }, (_, index) => `${index} `);
  const usage = { input_tokens: 90, output_tokens: 10 };
  const { editor, id } = await setup({ replies: [{ reasoning: "Counting.", text, usage }] });
  expect(await editor.prompt(id, "Count.")).toBe("end_turn");
  expect(editor.text("agent_thought_chunk")).toBe("Counting.");
  expect(editor.text()).toBe(text.join(""));
  expect(editor.updates.at(-1)).toEqual({ sessionUpdate: "usage_update", used: 100, size: 128_000 });
});

test("images, resources and links reach the model, with no secret and no link opened", async () => {
  const secret = "sk-0123456789abcdefghij";
  const { host } = await setup({ files: { "my file.ts": "unread" }, replies: ["Seen."] });
  const { path, storage } = host.workspace;
  const workspace = new Workspace({ id: "secret", path, storage, secrets: { KEY: secret } });
  const { editor } = await attach({ ...host, workspace });
  await editor.prompt(await editor.open(path), [
    { type: "image", data: "AAAA", mimeType: "image/png" },
    { type: "resource", resource: { uri: "file:///a.txt", text: `one ${secret}` } },
    { type: "resource", resource: { uri: "file:///b.txt", mimeType: "text/plain", blob: btoa(`two ${secret}`) } },
    { type: "resource", resource: { uri: "file:///c.pdf", mimeType: "application/pdf", blob: "BBBB" } },
    { type: "resource_link", name: "mine", uri: `${pathToFileURL(join(path, "my file.ts"))}#L1:2` },
    { type: "resource_link", name: "issue", uri: "tracker://7" },
  ]);
  const { content } = host.model.requests[0].prompt.at(-1);
  expect(content).toMatchObject([
    { type: "file", mediaType: "image/png" },
    { text: expect.stringContaining('<resource uri="file:///a.txt">\none ') },
    { text: expect.stringContaining("\ntwo ") },
    { type: "file", mediaType: "application/pdf" },
    { text: "[mine](my file.ts#L1:2)" },
    { text: "[issue](tracker://7)" },
  ]);
  expect(JSON.stringify([content, editor.updates])).not.toContain(secret);
});

test("a prompt that cannot be taken is refused, and the session goes on", async () => {
  const { editor, id } = await setup({ replies: ["Fine."] });
  const image = { type: "image", data: "not base64!", mimeType: "image/png" };
  for (const bad of [[], " ", [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }], [image]]) {
    await expect(editor.prompt(id, bad)).rejects.toMatchObject({ code: -32602, data: { code: "INVALID_OPTION" } });
  }
  for (const blank of [[], " \n"]) await expect(editor.prompt(id, blank)).rejects.toThrow("The prompt is empty.");
  expect(await editor.prompt(id, "Hi.")).toBe("end_turn");
});

test("file tools have kinds, locations and the diffs of what changed", async () => {
  const lines = Array.from({ length: 40 }, (_, index) => `line ${index + 1};\n`).join("");
  const edits = [2, 30].map((line) => ({ old_text: `line ${line};`, new_text: `changed ${line}` }));
  const calls = [
    { name: "read", input: { file_path: "a.txt", offset: 7, limit: 1 } },
    { name: "grep", input: { query: "line 9" } },
    { name: "edit", input: { file_path: "a.txt", edits } },
    { name: "write", input: { file_path: "new/b.txt", content: "@@ one\n--- two" } },
    { name: "write", input: { file_path: "big.txt", content: "a long line\n".repeat(5000) } },
    { name: "read", input: { file_path: "../outside.txt" } },
    { name: "read", input: { file_path: 7, offset: "x" } },
  ];
  const { host, editor, id } = await setup({ files: { "a.txt": lines }, replies: [{ calls }, "Done."] });
  await editor.prompt(id, "Work.");
  const [read, grep, edit, write, big, outside, malformed] = editor.calls();
  const path = join(host.path, "a.txt");
  expect(read).toMatchObject({
    kind: "read",
    title: "read a.txt",
    status: "completed",
    locations: [{ path, line: 7 }],
  });
  expect(grep.kind).toBe("search");
  expect(shown(grep)).toContain("a.txt:9:line 9;");
  expect(edit).toMatchObject({ kind: "edit", locations: [2, 30].map((line) => ({ path, line })) });
  expect(edit.content[0]).toEqual({
    type: "diff",
    path,
    oldText: "line 1;\nline 2;\nline 3;\nline 4;\nline 5;\n",
    newText: "line 1;\nchanged 2\nline 3;\nline 4;\nline 5;\n",
  });
  expect(write.content).toEqual([
    { type: "diff", path: join(host.path, "new/b.txt"), oldText: null, newText: "@@ one\n--- two" },
  ]);
  expect(shown(big)).toMatch(/^```diff\n.*made in full/s);
  for (const failed of [outside, malformed]) expect(failed).toMatchObject({ status: "failed", locations: [] });
});

test("live output shows while a call runs, and output is bounded and stays in its fence", async () => {
  const seen = Promise.withResolvers();
  const build = action(async (_, { report }) => {
    report({ stream: "stdout", text: `${"中".repeat(5000)}\n\`\`\`\nlatest` });
    await seen.promise;
    return `start${"😀".repeat(5000)}end`;
  });
  const options = { tools: { build }, replies: [call("build"), "Built."] };
  const { editor, id } = await setup(options, { server: { max_output_bytes: 1000 } });
  const prompting = editor.prompt(id, "Build.");
  await vi.waitFor(() => expect(shown(editor.calls()[0])).toMatch(/^````\n中+\n```\nlatest\n````$/), PATIENT);
  expect(editor.calls()[0].status).toBe("in_progress");
  seen.resolve();
  await prompting;
  expect(shown(editor.calls()[0])).toMatch(/^```\nstart(😀)+\n\[\d+ characters are not shown.\]\n(😀)+end\n```$/u);
  for (const update of editor.updates) expect(Buffer.byteLength(JSON.stringify(update))).toBeLessThan(1400);
});

test.for([
  ["max_tokens", { replies: [{ text: "Cut", finish_reason: "length" }] }],
  ["refusal", { replies: [{ finish_reason: "content-filter" }] }],
  ["max_turn_requests", { max_steps: 2, replies: () => call("find", { pattern: "*" }) }],
])("a turn stops with %s", async ([reason, options]) => {
  const { editor, id } = await setup(options);
  expect(await editor.prompt(id, "Go.")).toBe(reason);
});

test("a failed turn is an error that says why, and a retry is a notice", async () => {
  const replies = [{ error: provider_error(503, "Busy.") }, { error: provider_error(401, "Wrong key.") }, "Back."];
  const { editor, id } = await setup({ replies, retry_delay_ms: 0 }, { capabilities: { session: { notices: {} } } });
  await expect(editor.prompt(id, "Go.")).rejects.toMatchObject({
    code: -32603,
    message: expect.stringContaining("Wrong key."),
  });
  expect(editor.of("notice")).toMatchObject([{ title: expect.stringContaining("Busy.") }]);
  expect(await editor.prompt(id, "Again.")).toBe("end_turn");
});

test("a cancel stops the turn however early it comes, and never the next one", async () => {
  let hang = true;
  const { host, editor, id } = await setup({ replies: () => (hang ? never() : "Here.") });
  const early = editor.prompt(id, "One.");
  await editor.cancel(id);
  expect(await early).toBe("cancelled");

  const asked = host.model.requests.length;
  const controller = new AbortController();
  const by_request = editor.prompt(id, "Two.", { cancellationSignal: controller.signal });
  await vi.waitFor(() => expect(host.model.requests.length).toBeGreaterThan(asked), PATIENT);
  controller.abort();
  expect(await by_request).toBe("cancelled");

  hang = false;
  await editor.cancel(id);
  expect(await editor.prompt(id, "Three.")).toBe("end_turn");
});

test("a prompt sent during a turn joins it, and nothing is told twice", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const replies = [call("wait"), "Both."];
  const { host, editor, id } = await setup({ tools: { wait: action(() => promise) }, replies });
  const first = editor.prompt(id, "One.");
  await vi.waitFor(() => expect(editor.calls()).toHaveLength(1), PATIENT);
  const second = editor.prompt(id, "Two.");
  const log = () => host.agent.sessions.export(id, { workspace: host.workspace });
  await vi.waitFor(async () => expect((await log()).join()).toContain("Two."), PATIENT);
  resolve("ok");
  expect(await Promise.all([first, second])).toEqual(["end_turn", "end_turn"]);
  expect(editor.text()).toBe("Both.");
  expect(editor.calls()).toHaveLength(1);
});
