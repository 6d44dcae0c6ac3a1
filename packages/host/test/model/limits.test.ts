import { scripted_model } from "@downcity/agent/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, calls, host, outcomes, provider_error, run } from "../support/index.ts";

const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`);

test("what a wrapper adds to a request is in that request alone, at any length and on a retry", async () => {
  const note = () => ({ type: "text", text: "A note." });
  const inner = scripted_model((_, index) =>
    index === 2 ? { error: provider_error(500, "Down.") } : index < 300 ? calls("t") : "Done.",
  );
  const counts = new Set();
  const doStream = (request) => {
    request.prompt.findLast(({ role }) => role === "user").content.push(note());
    request.prompt[0].content += " A note.";
    request.prompt.push({ role: "user", content: [note()] });
    counts.add(JSON.stringify(request.prompt).split("A note.").length - 1);
    return inner.doStream(request);
  };
  const { create } = host({
    model: { ...inner, doStream },
    instruction: "Hi.",
    tools: { t: action(() => 1) },
    max_steps: 400,
  });
  expect((await run(await create(), "Go")).text).toBe("Done.");
  expect([...counts]).toEqual([3]);
});

test.each([
  ["text", () => ({ type: "text-delta", id: "t", delta: "中".repeat(1000) })],
  ["arguments", () => ({ type: "tool-input-delta", id: "t", delta: "x".repeat(3000) })],
  ["calls", () => ({ type: "tool-call", toolCallId: "c", toolName: "t", input: `"${"x".repeat(3000)}"` })],
])("a model that streams %s for ever is stopped, by bytes", async (_, part) => {
  let sent = 0;
  const pull = (stream) => stream.enqueue(part(sent++));
  const model = { ...scripted_model([]), doStream: async () => ({ stream: new ReadableStream({ pull }) }) };
  expect((await run(await host({ model }).create(), "Go")).error.code).toBe("REPLY_TOO_LARGE");
  expect(sent).toBeLessThan(16_000_000 / 3000 + 10);
});

test("a prompt's size is counted in bytes", async () => {
  const session = await host({ max_prompt_bytes: 100, replies: ["Ok."] }).create();
  await expect(session.prompt({ query: "中".repeat(100) })).rejects.toThrow("The prompt is 300 bytes");
  expect((await run(session, "x".repeat(100))).success).toBe(true);
});

test("arguments, results and answers that are 3,000 deep go back to the model as errors", async () => {
  const replies = [calls({ name: "t", input: nested(3000) }, "t"), JSON.stringify(nested(3000)), "{}"];
  const session = await host({ tools: { t: action(() => nested(3000)) }, replies }).create();
  const result = await run(session, "Go", { output: z.looseObject({}) });
  expect([outcomes(result), result.output]).toEqual([["INVALID_TOOL_INPUT", "INVALID_TOOL_OUTPUT"], {}]);
});

test("an output schema that cannot be used is refused before the model is paid", async () => {
  const { create, model } = host();
  const prompting = (await create()).prompt({ query: "Go", output: { $ref: "#/gone" } });
  await expect(prompting).rejects.toMatchObject({ code: "INVALID_SCHEMA" });
  expect(model.requests).toEqual([]);
});
