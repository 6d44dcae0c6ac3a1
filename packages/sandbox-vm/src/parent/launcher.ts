import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { DowncityError } from "@downcity/workspace/protocol";
import type { FromChild, IsolateLimits, Program, ToChild } from "../wire/child.ts";
import type { Handlers } from "../wire/peer.ts";
import { Guest } from "./guest.ts";
import { FROM_SOURCE, own_file, program_code } from "./programs.ts";

const STDERR_KEPT = 2000;

/** One child process and the isolates in it. */
class Child {
  readonly gone: Promise<void>;
  alive = true;
  readonly #process: ChildProcess;
  readonly #guests = new Map<number, Guest>();
  readonly #sent_programs = new Set<Program>();
  #last_id = 0;
  #stderr = "";
  #flushed: Promise<void> = Promise.resolve();

  constructor(temp_folder = "") {
    const main = own_file(FROM_SOURCE ? "src/child/main.ts" : "dist/child/main.js");
    this.#process = spawn(process.execPath, ["--no-node-snapshot", "--no-warnings", main, temp_folder], {
      env: { TZ: process.env.TZ },
      // The child must not keep the host's working folder busy, and Ctrl-C in a terminal is for the host to act on.
      cwd: dirname(main),
      detached: true,
      windowsHide: true,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      serialization: "advanced",
    });
    this.#process.stderr?.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(0, STDERR_KEPT);
    });
    this.#process.on("message", (message: FromChild) => this.#receive(message));
    this.gone = new Promise<string>((resolve) => {
      this.#process.on("error", (error) => resolve(error.message));
      this.#process.on("close", (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).then((how) => this.#died(how));
    this.#update_ref();
  }

  start(program: Program, code: string, limits: IsolateLimits, handlers: Handlers): Guest {
    const id = ++this.#last_id;
    const guest = new Guest(limits, handlers, {
      send: (packet) => this.#send({ type: "packet", id, packet }),
      flushed: () => this.#flushed,
      dispose: () => {
        this.#guests.delete(id);
        this.#send({ type: "dispose", id });
      },
      busy_changed: () => this.#update_ref(),
    });
    this.#guests.set(id, guest);
    this.#send({ type: "create", id, program, limits, ...(!this.#sent_programs.has(program) && { code }) });
    this.#sent_programs.add(program);
    return guest;
  }

  kill(reason: Error): Promise<void> {
    this.alive = false;
    for (const guest of this.#guests.values()) guest.end(reason);
    this.#update_ref();
    this.#process.kill("SIGKILL");
    return this.gone;
  }

  /** Has the child keep the host's process alive only while a call is under way, or the child is being killed. */
  #update_ref(): void {
    const needed = !this.alive || this.#guests.values().some((guest) => guest.busy);
    const handles = [this.#process, this.#process.channel, this.#process.stderr as Socket | null];
    for (const handle of handles) handle?.[needed ? "ref" : "unref"]();
  }

  #send(message: ToChild): void {
    // A write fails only when the child is dying, which `#died` reports.
    if (this.#process.connected) this.#flushed = new Promise((done) => this.#process.send(message, () => done()));
  }

  #receive(message: FromChild): void {
    if (message.type === "packet") this.#guests.get(message.id)?.receive(message.packet);
    else if (message.type === "ended")
      void this.#guests.get(message.id)?.ended_by_child(message.reason, message.message);
    else {
      this.alive = false;
      for (const guest of this.#guests.values()) void guest.ended_by_child("memory", "");
      this.#guests.clear();
    }
  }

  #died(how: string): void {
    this.alive = false;
    const said = this.#stderr.trim() && ` It said: ${this.#stderr.trim()}`;
    const message = `The process that runs the isolate ended (${how}). The next use starts a new one.${said}`;
    const error = new DowncityError("ISOLATE_CRASHED", message);
    for (const guest of this.#guests.values()) guest.end(error);
  }
}

/** Starts isolates in a child process, which is itself started on first use and replaced when it has died. */
export class IsolateLauncher {
  #child: Child | undefined;
  #closed: DowncityError | undefined;
  readonly #temp_folder: string | undefined;

  /** The child removes `temp_folder` if the host ends without having closed it. */
  constructor(temp_folder?: string) {
    this.#temp_folder = temp_folder;
  }

  async start(program: Program, limits: IsolateLimits, handlers: Handlers): Promise<Guest> {
    const code = await program_code(program);
    if (this.#closed) throw this.#closed;
    if (!this.#child?.alive) this.#child = new Child(this.#temp_folder);
    return this.#child.start(program, code, limits, handlers);
  }

  async close(): Promise<void> {
    this.#closed ??= new DowncityError("ISOLATE_STOPPED", "The isolate was closed with its Workspace or Agent.");
    await this.#child?.kill(this.#closed);
  }
}
