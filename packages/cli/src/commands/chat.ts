import { setImmediate as next_turn } from "node:timers/promises";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Flags } from "../host/open.ts";
import { has_terminal, read_piped } from "../terminal/input.ts";
import { on_interrupt } from "../terminal/signals.ts";

/** Node loads modules without reading input, so the large ones are loaded apart, and keys are drawn in between. */
const LOADS = [
  () => import("@downcity/plugin-api"),
  () => import("@downcity/agent"),
  () => import("zod"),
  () => import("@downcity/agent/config"),
  () => import("../chat/open.ts"),
];

export default async function chat_command(words: string[], flags: Flags & { watch?: boolean }): Promise<number> {
  const opening = words.join(" ");
  if (!has_terminal() || !process.stdout.isTTY || process.env.TERM === "dumb") return without_terminal(opening, flags);

  // The screen comes first, so that the user can type while the rest loads.
  const { Screen } = await import("../chat/screen/screen.ts");
  const screen = new Screen(opening);
  on_interrupt((exit_code) => {
    process.exitCode = exit_code;
    screen.close();
  });
  try {
    for (const load of LOADS) await next_turn().then<unknown>(load);
    await (await import("../chat/open.ts")).chat_on(screen, flags);
    return 0;
  } finally {
    screen.close();
  }
}

/** Sends each line of piped input as a message. */
async function without_terminal(opening: string, flags: Flags): Promise<number> {
  const lines = [opening, ...(await read_piped({ required: opening === "" })).split(/[\r\n]/)];
  const prompts = lines.filter((line) => line.trim() !== "");
  if (prompts.length > 0) return (await import("../talk/batch.ts")).run_batch(prompts, flags);
  throw new DowncityError(
    "INVALID_ARGUMENT",
    "chat needs a terminal that can move its cursor, or messages piped in, one to a line.",
  );
}
