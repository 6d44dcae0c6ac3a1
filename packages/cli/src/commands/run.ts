import { DowncityError } from "@downcity/workspace/protocol";
import { type BatchFlags, run_batch } from "../talk/batch.ts";
import { read_attachment, read_output_schema } from "../talk/prompt-files.ts";
import { read_piped } from "../terminal/input.ts";

type RunFlags = Omit<BatchFlags, "attach" | "outputSchema"> & { attach?: string[]; outputSchema?: string };

export default async function run(words: string[], flags: RunFlags): Promise<number> {
  const attach = flags.attach?.map((path) => read_attachment(path));
  const outputSchema = flags.outputSchema === undefined ? undefined : read_output_schema(flags.outputSchema);
  const carries_on = flags.continue || flags.session !== undefined;
  const piped = await read_piped({ required: words.length === 0 && !carries_on });
  const prompt = [words.join(" "), piped].filter((text) => text.trim() !== "").join("\n\n");
  if (prompt === "" && !carries_on) {
    throw new DowncityError("INVALID_ARGUMENT", 'Give a prompt, as in: downcity run "Why does the test fail?"');
  }
  return run_batch(prompt === "" ? [] : [prompt], { ...flags, attach, outputSchema });
}
