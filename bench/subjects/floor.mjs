// A bare loop over `doStream` that appends JSON lines: no validation, hooks, events, locks or recovery.
import { closeSync, fdatasyncSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { instant_model, RESULT } from "../lib/script.mjs";

export async function open(folder, work, count) {
  return {
    async turn() {
      const model = instant_model(work);
      const file = join(folder, `${crypto.randomUUID()}.jsonl`);
      const fd = openSync(file, "a");
      const prompt = [];
      const add = (role, content) => writeSync(fd, `${JSON.stringify(prompt[prompt.push({ role, content }) - 1])}\n`);
      add("user", "Go");
      for (let call; ; call = undefined) {
        let text = "";
        const reader = (await model.doStream({ prompt })).stream.getReader();
        for (let part = (await reader.read()).value; part; part = (await reader.read()).value) {
          if (part.type === "tool-call") call = { ...part, input: JSON.parse(part.input) };
          if (part.type !== "text-delta") continue;
          text += part.delta;
          count.delta();
        }
        add("assistant", call ?? text);
        if (!call) break;
        if (work.writes) fdatasyncSync(fd);
        add("tool", count.call(RESULT));
      }
      closeSync(fd);
      return file;
    },
    reopen: async (file) =>
      readFileSync(file, "utf8")
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)).length,
  };
}
