import { DowncityError } from "@downcity/workspace/protocol";
import { type BatchFlags, run_batch } from "../talk/batch.ts";
import { read_piped } from "../terminal/input.ts";

export default async function run(words: string[], flags: BatchFlags): Promise<number> {
  const carries_on = flags.continue || flags.session !== undefined;
  const piped = await read_piped({ required: words.length === 0 && !carries_on });
  const prompt = [words.join(" "), piped].filter((text) => text.trim() !== "").join("\n\n");
  if (prompt === "" && !carries_on) {
    throw new DowncityError("INVALID_ARGUMENT", 'Give a prompt, as in: downcity run "Why does the test fail?"');
  }
  return run_batch(prompt === "" ? [] : [prompt], flags);
}
