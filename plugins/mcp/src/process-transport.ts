import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import cross_spawn from "cross-spawn";

interface Settings {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  max_bytes: number;
  log(text: string): void;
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

/**
 * MCP over a child's stdin and stdout. The SDK's own transport ends only the process that it started, which under `npx`
 * is a wrapper, and ends nothing when the host is killed.
 */
export class ProcessTransport implements Transport {
  onmessage: Transport["onmessage"];
  onerror: Transport["onerror"];
  onclose: Transport["onclose"];
  /** The end of what the server wrote to stderr, and how it ended. */
  last_words = "";
  readonly #settings: Settings;
  readonly #buffer: ReadBuffer;
  #child: ChildProcess | undefined;
  #reaper: ChildProcess | undefined;
  #closed: Promise<void> | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#buffer = new ReadBuffer({ maxBufferSize: settings.max_bytes });
  }

  /** The SDK knows a stdio transport by this and `stderr`. */
  get pid() {
    return this.#child?.pid;
  }

  get stderr() {
    return this.#child?.stderr;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env, log } = this.#settings;
    const base = getDefaultEnvironment();
    const child = cross_spawn(command, args, {
      cwd,
      env: { ...base, ...env },
      detached: HAS_GROUPS,
      windowsHide: true,
    });
    this.#child = child;
    if (HAS_GROUPS && child.pid) {
      const stdio: StdioOptions = ["pipe", "ignore", "ignore"];
      const reaper_args = ["-c", REAPER, "mcp-reaper", `${child.pid}`];
      this.#reaper = spawn("/bin/sh", reaper_args, { env: { PATH: base.PATH }, detached: true, stdio });
    }
    for (const source of [child, child.stdin, this.#reaper, this.#reaper?.stdin]) {
      source?.on("error", (error: Error) => this.onerror?.(error));
    }
    child.stdout?.on("data", (chunk) => this.#receive(chunk));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#remember(text);
      log(text);
    });
    child.on("exit", (code, signal) => {
      this.#remember(`\nIt ended with ${signal ?? `exit code ${code}`}.`);
      void this.close();
    });
    child.on("close", () => this.onclose?.());
    await once(child, "spawn").catch((error) => {
      if (error.code === "ENOENT") this.#remember(what_is_missing(command, cwd));
      throw error;
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(serializeMessage(message));
  }

  /** Resolves when the server and all that it started have ended. */
  close(): Promise<void> {
    this.#closed ??= this.#end();
    return this.#closed;
  }

  async #end(): Promise<void> {
    this.#child?.stdin?.end();
    if (this.#reaper) {
      this.#reaper.stdin?.end();
      if (is_running(this.#reaper)) await once(this.#reaper, "exit");
    } else if (this.#child && is_running(this.#child)) {
      await Promise.race([once(this.#child, "exit"), delay(1000, null, { ref: false })]);
    }
    this.#child?.kill("SIGKILL");
    // A process that left the group may still hold the other ends, which would hold back the child's `close`.
    this.#child?.stdout?.destroy();
    this.#child?.stderr?.destroy();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.#remember(`\nIt sent a message over max_message_bytes (${this.#settings.max_bytes}).`);
      this.#child?.stdout?.destroy();
      return void this.close();
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }

  #remember(text: string): void {
    this.last_words = (this.last_words + text).slice(-2000).trimStart();
  }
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
