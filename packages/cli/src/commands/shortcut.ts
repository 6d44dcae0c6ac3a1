// `downcity diff`, `undo` and `redo` are short for `downcity run --continue /diff` and so on.
import { type BatchFlags, run_batch } from "../talk/batch.ts";

export function in_latest_session(name: string) {
  return (args: string[], flags: BatchFlags): Promise<number> =>
    run_batch([[`/${name}`, ...args].join(" ")], {
      ...flags,
      continue: flags.session === undefined,
      only_commands: true,
    });
}
