import "../platform/globals.ts";
import "./process.ts";
import type { ScriptRequest } from "../../wire/shell.ts";
import { connect, hooks, native } from "../platform/native.ts";
import { has_timers } from "../platform/timers.ts";
import { run_command } from "./command.ts";
import { console, process } from "./process.ts";
import { describe_error, finish_tests, print_totals } from "./test.ts";

/** As Node reports a top-level await that never settles. */
const UNSETTLED = 13;
const POLL_MS = 2;
// A script may replace the global.
const set_timeout = setTimeout;

function crash(error: unknown): void {
  if (process.emit("uncaughtException", error) || process.emit("unhandledRejection", error)) return;
  console.error("%s", describe_error(error));
  process.exit(1);
}

/** Resolves when nothing is left that could run more code, which is when Node would exit. */
async function idle(): Promise<void> {
  for (let seen = -1, now = 0; seen !== now || has_timers(); now = native("import_progress")) {
    seen = has_timers() ? -1 : native("import_progress");
    await new Promise((resolve) => set_timeout(resolve, POLL_MS).unref());
  }
}

/** Whether `work` settled before nothing was left to run. */
async function settles(work: Promise<void>): Promise<boolean> {
  let settled = false;
  void work.catch(crash).then(() => {
    settled = true;
  });
  await idle();
  return settled;
}

hooks.unhandled = crash;

connect({
  async run({ args, cwd, env }: ScriptRequest) {
    Object.assign(process, { env, cwd: () => cwd });
    const finished = await settles(run_command(args).then(finish_tests));
    // Tests may be declared late, as after a timer.
    if (!(finished && (await settles(finish_tests())))) {
      console.error("js: the script waits for a promise that nothing can settle.");
      process.exitCode ||= UNSETTLED;
    }
    print_totals();
    process.exit();
  },
});
