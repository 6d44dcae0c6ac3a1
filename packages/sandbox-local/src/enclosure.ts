import { randomUUID } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Env } from "@downcity/workspace/protocol";
import { type Channel, type Enclosure, find_program, quote } from "@downcity/workspace/supervisor";
import { execa } from "execa";
import { unavailable } from "./options.ts";
import { repeat_eof } from "./stdin-eof.ts";

export interface LocalLaunch {
  /** The program and arguments that end by running `sh`. */
  argv: string[];
  /** An open file that the launcher gets as descriptor 3. */
  descriptor?: number;
  /** A folder for named pipes, on the host and as the shell sees it. */
  pipes: { host: string; in_sandbox: string };
  /** Where the host must take no program from. */
  writable: readonly string[];
  env: Env;
  shares_processes: boolean;
  explain(output: string): Error;
}

/** Starts the control shell as a child. Neither the host's variables nor the Workspace's reach the launcher. */
export function start_enclosure(launch: LocalLaunch): Enclosure {
  const [program = "", ...args] = launch.argv;
  const child = execa(program, args, {
    cwd: "/",
    env: {},
    extendEnv: false,
    // Ctrl-C is for the host, which stops its commands itself.
    detached: true,
    stdio: ["pipe", "pipe", "pipe", (launch.descriptor ?? "ignore") as "ignore"],
    buffer: false,
    reject: false,
  });
  let failure = "";
  const ended = child.then((result) => {
    if (result.exitCode === undefined && !result.signal) failure = result.originalMessage ?? "";
  });
  return {
    control: {
      input: child.stdin,
      read(on_data, on_end) {
        child.stdout.on("data", (bytes) => on_data("stdout", bytes));
        child.stderr.on("data", (bytes) => on_data("stderr", bytes));
        ended.then(on_end);
      },
      destroy: () => child.stdin.destroy(),
    },
    env: launch.env,
    shares_processes: launch.shares_processes,
    open_channel: (run) => open_channel(launch, run),
    explain: (output) => launch.explain(output || failure),
    async destroy() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

/** Output is handled before the next read, so one buffer serves every pipe, however much passes through. */
const READ_BUFFER = Buffer.allocUnsafe(1 << 16);

/** Has the control shell start another shell, on three named pipes that are unlinked as soon as both ends are open. */
async function open_channel({ pipes, writable }: LocalLaunch, run: (script: string) => Promise<string>) {
  const mkfifo = find_program("mkfifo", writable);
  if (!mkfifo) throw unavailable("needs mkfifo on PATH. Install coreutils");
  const id = randomUUID();
  const names = ["in", "out", "err"].map((stream) => `${id}.${stream}`);
  const paths = names.map((name) => join(pipes.host, name)) as [string, string, string];
  const opened: number[] = [];
  const open = (path: string, flags: number) => {
    const fd = openSync(path, flags | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    opened.push(fd);
    if (!fstatSync(fd).isFIFO()) throw unavailable(`found its pipe ${path} replaced. Try again`);
    return fd;
  };
  try {
    await execa(mkfifo, paths, { env: {}, extendEnv: false, stdin: "ignore" });
    // A pipe only opens for writing once it has a reader, so the host reads its own input pipe for a moment.
    const placeholder = open(paths[0], constants.O_RDONLY);
    const stdin = open(paths[0], constants.O_WRONLY);
    const [stdout, stderr] = [open(paths[1], constants.O_RDONLY), open(paths[2], constants.O_RDONLY)];
    const [from, to, errors] = names.map((name) => quote(join(pipes.in_sandbox, name)));
    // `&` would leave commands deaf to SIGINT, except under job control. A second setsid has to fork, and returns.
    const start = "if command -v setsid >/dev/null; then setsid setsid /bin/sh; else (set -m; /bin/sh <&0 &); fi";
    const problem = await run(`{ ${start}; } <${from} >${to} 2>${errors}`);
    if (problem) throw unavailable(`could not start a shell (${problem.trim()}). Try again`);
    closeSync(placeholder);
    return pipe_channel(stdin, { stdout, stderr });
  } catch (error) {
    for (const fd of opened) closeSync(fd);
    throw error;
  } finally {
    for (const path of paths) rmSync(path, { force: true });
  }
}

function pipe_channel(stdin: number, output: { stdout: number; stderr: number }): Channel {
  const sockets = [new Socket({ fd: stdin, readable: false, writable: true })] as [Socket, ...Socket[]];
  const stop_repeating_eof = repeat_eof(sockets[0], stdin);
  return {
    input: sockets[0],
    read(on_data, on_end) {
      let open = 2;
      for (const stream of ["stdout", "stderr"] as const) {
        const callback = (length: number) => {
          on_data(stream, READ_BUFFER.subarray(0, length));
          return true;
        };
        const onread = { buffer: READ_BUFFER, callback };
        const options = { fd: output[stream], readable: true, writable: false, onread };
        const socket = new Socket(options);
        sockets.push(socket.on("error", on_end).on("close", () => --open === 0 && on_end()));
      }
    },
    destroy() {
      stop_repeating_eof();
      for (const socket of sockets) socket.destroy();
    },
  };
}
