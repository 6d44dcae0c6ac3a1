import { AsyncLocalStorage } from "node:async_hooks";
import { Queue, within } from "../async.ts";
import { message_of } from "../protocol/errors.ts";
import type { SandboxCommand } from "../protocol/sandbox.ts";
import type { CommandUser } from "../protocol/shell.ts";
import type { ProjectDomains } from "./domains.ts";

const CHOICES = ["once", "session", "project", "deny"];
/** A program that reads a turn's events may never answer, and most commands have given up by then. */
const ANSWER_MS = 120_000;
const MAX_QUESTIONS = 20;
const MAX_NAMED = 30;
const SHOWN_COMMAND_LENGTH = 200;
const OWN_MACHINE = /^((.+\.)?localhost|127\.[\d.]+|0\.0\.0\.0|::1?|::ffff:.+)$/;
const NOBODY = "nobody has allowed it";

interface Call {
  readonly user: CommandUser;
  readonly signal: AbortSignal;
  /** The sandbox calls from its own sockets, and the Agent's callbacks expect the call's AsyncLocalStorage. */
  readonly run: ReturnType<typeof AsyncLocalStorage.snapshot>;
}

/** Decides which domains one command may reach, and names the others in its stderr. */
export class Connections {
  readonly #project: ProjectDomains | undefined;
  readonly #command: Pick<SandboxCommand, "cmd" | "on_data">;
  readonly #questions = new Queue();
  /** For each domain that is settled, why it is refused, if it is. */
  readonly #decided = new Map<string, string | undefined>();
  readonly #named = new Set<string>();
  #session: CommandUser["session_storage"];
  #call: Call | undefined;
  #asked = 0;
  #asked_ms = 0;

  /** With no `project`, all are refused. */
  constructor(project: ProjectDomains | undefined, command: Pick<SandboxCommand, "cmd" | "on_data">) {
    this.#project = project;
    this.#command = command;
  }

  /** Lets the command ask this user about domains. Disposing the result ends that, and withdraws an open question. */
  allow_questions(user: CommandUser | undefined): Disposable {
    const end = new AbortController();
    this.#call = user && { user, signal: end.signal, run: AsyncLocalStorage.snapshot() };
    this.#session ??= user?.session_storage;
    return {
      [Symbol.dispose]: () => {
        this.#call = undefined;
        if (this.#questions.pending) end.abort();
      },
    };
  }

  /** Resolves when no question is open. */
  get answered(): Promise<void> | undefined {
    return this.#questions.pending?.then(() => this.answered);
  }

  /** As `within`, but the time that the user takes to answer does not count. */
  async within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
    const deadline = performance.now() + ms - this.#asked_ms;
    const done = work.then((value) => ({ value }));
    for (let left = ms; ; ) {
      const result = (await within(left, done)) ?? (await Promise.race([done, this.answered]));
      left = deadline + this.#asked_ms - performance.now();
      if (result || left <= 0) return result?.value;
    }
  }

  readonly may_connect = async (host: string, port: number): Promise<boolean> => {
    // The web's two ports count as one.
    const name = host.includes(":") ? `[${host}]` : host;
    const domain = port === 80 || port === 443 ? name : `${name}:${port}`;
    const refusal = await this.#refusal(domain, OWN_MACHINE.test(host)).catch(message_of);
    if (refusal && !this.#named.has(domain) && this.#named.size < MAX_NAMED) {
      this.#named.add(domain);
      this.#command.on_data("stderr", Buffer.from(`downcity: the sandbox refused ${domain}, as ${refusal}.\n`));
    }
    return !refusal;
  };

  /** Why the connection is refused, if it is. */
  async #refusal(domain: string, is_own_machine: boolean): Promise<string | undefined> {
    const project = this.#project;
    if (!project) return "it has no network";
    const call = this.#call;
    if (!this.#decided.has(domain)) {
      const allowed = (await project.list()).includes(domain) || (await this.#session?.get(domain)) === true;
      if (allowed) this.#decided.set(domain, undefined);
      else if (call) await this.#questions.run(() => call.run(() => this.#ask(call, project, domain, is_own_machine)));
    }
    return this.#decided.has(domain) ? this.#decided.get(domain) : NOBODY;
  }

  async #ask({ user, signal }: Call, project: ProjectDomains, domain: string, is_own_machine: boolean): Promise<void> {
    if (this.#decided.has(domain) || this.#asked >= MAX_QUESTIONS || this.#call?.user !== user) return;
    const { session_storage } = user;
    const cmd = this.#command.cmd.slice(0, SHOWN_COMMAND_LENGTH).toWellFormed().replace(/\s+/g, " ");
    const where = is_own_machine ? `${domain}, on this machine` : domain;
    const message = `A command wants to connect to ${where}. Allow it? The command: ${cmd}`;
    const choices = CHOICES.filter((choice) => choice !== "session" || session_storage);
    const started = performance.now();
    const late = AbortSignal.timeout(ANSWER_MS);
    this.#asked++;
    try {
      const answer = await user.ask({ message, choices }, AbortSignal.any([signal, late]));
      if (answer === "session") await session_storage?.set(domain, true);
      if (answer === "project") await project.allow(domain);
      this.#decided.set(domain, answer === "deny" ? "the user denied it" : undefined);
    } catch {
      if (!signal.aborted) this.#decided.set(domain, NOBODY);
      // Nobody would answer the next question either.
      if (late.aborted) this.#call = undefined;
    } finally {
      this.#asked_ms += performance.now() - started;
    }
  }
}
