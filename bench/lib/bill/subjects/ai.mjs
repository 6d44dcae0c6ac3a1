import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAnthropic } from "@ai-sdk/anthropic";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

/** `ai` has no tools, storage or compaction, so it gets the barest tools and counts only for CPU time. */
export async function open({ folder, url, model_id, stand_in, tool_ended }) {
  const place = (path) => join(folder, "project", path);
  const define = (fields, run) =>
    tool({
      inputSchema: z.object(Object.fromEntries(fields.map((field) => [field, z.string()]))),
      execute: (input) => run(input).finally(tool_ended),
    });
  const tools = {
    bash: define(["command"], async ({ command }) => {
      const args = ["-c", stand_in(command) ?? assert.fail(command)];
      return new Promise((resolve) => execFile("bash", args, (_, stdout) => resolve(stdout)));
    }),
    read: define(["path"], async ({ path }) => readFileSync(place(path), "utf8")),
    write: define(["path", "content"], async ({ path, content }) => {
      writeFileSync(place(path), content);
      return "Done.";
    }),
    edit: define(["path", "old_text", "new_text"], async ({ path, old_text, new_text }) => {
      const text = readFileSync(place(path), "utf8");
      writeFileSync(
        place(path),
        text.replace(old_text, () => new_text),
      );
      return "Done.";
    }),
  };
  const model = createAnthropic({ baseURL: `${url}/v1`, apiKey: "none" })(model_id);
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const messages = [];
  return {
    async turn(content) {
      messages.push({ role: "user", content });
      const result = streamText({ model, messages, tools, providerOptions, stopWhen: stepCountIs(Infinity) });
      messages.push(...(await result.responseMessages));
    },
  };
}
