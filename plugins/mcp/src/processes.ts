// Starts a stdio server's process, on the host or in the sandbox.
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { message_of, type WorkspaceShell } from "@downcity/plugin-api";
import cross_spawn from "cross-spawn";
import type { Placement } from "./placement.ts";

export type OnData = (stream: "stdout" | "stderr", bytes: Uint8Array) => void;

export interface ServerProcess {
  /** Says how it ended, after its last output. Never rejects. */
  ended: Promise<string>;
  write(text: string): unknown;
  /** Resolves when the server and all that it started have ended. */
  stop(): Promise<void>;
}

/** How long a server has to leave by itself once its input has ended. */
const GRACE_MS = 1000;

export async function start_in_sandbox(
  { command, args, env, cwd }: Placement,
  shell: WorkspaceShell | undefined,
  signal: AbortSignal,
  on_data: OnData,
): Promise<ServerProcess> {
  const words = [command, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  const child = await shell?.spawn?.({ cmd: `exec ${words.join(" ")}`, workdir: cwd, env, signal, on_data });
  if (!child) throw new Error("the sandbox cannot keep a server running");
  const ended = child.exited.then((code) => `It ended with exit code ${code}.`, message_of);
  return {
    ended,
    write: child.write,
    async stop() {
      await child.close_input().catch(() => {});
      await Promise.race([ended, delay(GRACE_MS, null, { ref: false })]);
      await child.kill();
    },
  };
}

/**
 * Waits for the end of its input, which comes when we close it and also when the host is killed. Process group $1 then
 * has a second to leave by itself, and another after SIGTERM.
 */
const REAPER = `read _
for signal in TERM KILL; do
  for tenth in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- "-$1" || exit; sleep 0.1; done
  kill -s $signal -- "-$1"
done`;

/** Windows has no process groups. There, Node ends a process's children with it. */
const HAS_GROUPS = process.platform !== "win32";

export async function start_on_host({ command, args, env, cwd }: Placement, on_data: OnData): Promise<ServerProcess> {
  const child = cross_spawn(command, args, { cwd, env, detached: HAS_GROUPS, windowsHide: true });
  let reaper: ChildProcess | undefined;
  if (HAS_GROUPS && child.pid) {
    const stdio: StdioOptions = ["pipe", "ignore", "ignore"];
    const options = { cwd: "/", env: { PATH: `/usr/bin:/bin:${env.PATH}` }, detached: true, stdio };
    reaper = spawn("/bin/sh", ["-c", REAPER, "mcp-reaper", `${child.pid}`], options);
  }
  // A broken pipe means that the process has ended, which `ended` reports.
  for (const source of [child, child.stdin, reaper, reaper?.stdin]) source?.on("error", () => {});
  child.stdout?.on("data", (bytes) => on_data("stdout", bytes));
  child.stderr?.on("data", (bytes) => on_data("stderr", bytes));

  async function stop() {
    child.stdin?.end();
    if (reaper) {
      reaper.stdin?.end();
      if (is_running(reaper)) await once(reaper, "exit");
    } else if (is_running(child)) {
      await Promise.race([once(child, "exit"), delay(GRACE_MS, null, { ref: false })]);
    }
    child.kill("SIGKILL");
    // A process that left the group may still hold the other ends, which would hold back the child's `close`.
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
  child.on("exit", () => void stop().catch(() => {}));
  const ended = new Promise<string>((resolve) =>
    child.on("close", (code, signal) => resolve(`It ended with ${signal ?? `exit code ${code}`}.`)),
  );
  await once(child, "spawn").catch((error) => {
    if (error.code === "ENOENT") on_data("stderr", Buffer.from(what_is_missing(command, cwd)));
    throw error;
  });
  return { ended, write: (text) => child.stdin?.write(text), stop };
}

/** The system says ENOENT of the program even when it is the folder that is missing. */
function what_is_missing(command: string, cwd: string): string {
  if (!existsSync(cwd)) return `Its \`cwd\`, ${cwd}, does not exist.`;
  if (/[\s~$]/.test(command))
    return "No shell reads `command`: give the program's path in full, and the rest in `args`.";
  return `Install ${command}, or give its full path.`;
}

function is_running({ pid, exitCode, signalCode }: ChildProcess): boolean {
  return pid !== undefined && exitCode === null && signalCode === null;
}
