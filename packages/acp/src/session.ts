import type { ContentBlock, StopReason } from "@agentclientprotocol/sdk";
import {
  type CommandInfo,
  parse_command,
  type Session,
  type SessionEvent,
  type Turn,
  type TurnResult,
  text_of,
  type UserPart,
} from "@downcity/plugin-api";
import { Activity, error_info, ignore } from "@downcity/support";
import { DowncityError, is_downcity_error, type WorkspaceLike } from "@downcity/workspace/protocol";
import { to_part } from "./content.ts";
import type { SessionContext } from "./context.ts";
import { Permissions } from "./permissions.ts";
import { Questions } from "./questions.ts";
import { Requests } from "./requests.ts";
import { UpdateTranslator } from "./translator.ts";
import { UpdateQueue } from "./update-queue.ts";

type Ending = Pick<TurnResult, "stop_reason" | "error">;

const DONE: Ending = { stop_reason: "done" };

const STOP_REASONS = {
  done: "end_turn",
  stopped: "cancelled",
  limit: "max_turn_requests",
  length: "max_tokens",
  refusal: "refusal",
} as const;

/** Runs one client's prompts in one session. */
export class ClientSession {
  readonly session: Session;
  readonly workspace: WorkspaceLike;
  /** Shown at the next prompt: a client drops updates for a session whose id it has not been told yet. */
  readonly warnings: string[] = [];
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  readonly #translator: UpdateTranslator;
  readonly #questions: Questions;
  readonly #requests: Requests;
  /** A prompt sent during a turn joins that turn, so several can be open. */
  readonly #prompts = new Activity();
  /** Turns, commands and requests under way. They outlast a prompt that ends for the user to type an answer. */
  readonly #work = new Activity();
  /** How the latest of that work ended. */
  #ending = DONE;
  #cancellation = new AbortController();
  #unsubscribe = ignore;
  /** The title, and the commands as JSON, that the client knows of. */
  #title: string;
  #commands = "[]";
  #is_finished = false;

  constructor(context: SessionContext, title: string) {
    this.session = context.session;
    this.workspace = context.entered.workspace;
    this.#context = context;
    this.#title = title;
    this.#updates = new UpdateQueue(context);
    this.#translator = new UpdateTranslator(context, this.#updates);
    const permissions = new Permissions(context, this.#updates, this.#translator);
    this.#questions = new Questions(context, this.#updates, this.#translator, permissions);
    this.#requests = new Requests(context, permissions, this.#questions, {
      is_prompting: () => this.#prompts.busy,
      cancel: () => this.cancel(),
      follow: (work) => void this.#track(work.then((turn) => (turn?.id ? turn.finished : undefined))),
    });
  }

  /** Tells of the commands and asks what waits, once the response that opens the session has gone out. */
  greet(): void {
    setTimeout(() => {
      if (this.#is_finished || this.#context.connection.signal.aborted) return;
      this.#listen();
      this.#commands = "[]";
      // The first prompt does both again, and reports a failure.
      Promise.all([this.#send_commands(), this.#requests.ask_waiting()]).catch(ignore);
    });
  }

  async replay(): Promise<void> {
    // A turn under way has open tool calls, which the history's must not be mixed with.
    const translator = this.#work.busy ? new UpdateTranslator(this.#context, this.#updates) : this.#translator;
    const messages = await this.session.messages();
    const shown = Map.groupBy(await this.session.shown(), ({ place, position }) =>
      place === "message" ? Math.min(position, messages.length) : messages.length,
    );
    for (const [position, message] of [...messages, undefined].entries()) {
      for (const each of shown.get(position) ?? []) translator.show(each);
      if (message) translator.send_message(message);
      else translator.send_statuses();
      await this.#updates.flushed();
    }
  }

  async prompt(blocks: readonly ContentBlock[], request: AbortSignal): Promise<StopReason> {
    const query = blocks.map((block) => to_part(block, this.#context.root));
    if (query.every((part) => part.type === "text" && part.text.trim() === "")) {
      throw new DowncityError("INVALID_OPTION", "The prompt is empty. Write a message, or attach a file or an image.");
    }
    const { signal } = this.#cancellation;
    // The end of the connection aborts the request too, but must leave a turn that waits for the user waiting.
    const cancel = () => this.#context.connection.signal.aborted || this.cancel();
    request.addEventListener("abort", cancel);
    this.#listen();
    this.#prompts.begin();
    try {
      const needs_reply = this.#questions.needs_reply().then(() => DONE);
      const work = this.#questions.awaits_reply ? this.#reply(query) : this.#track(this.#run(query, signal));
      const { stop_reason, error } = await Promise.race([work, needs_reply]);
      if (signal.aborted) return "cancelled";
      if (stop_reason !== "error") return STOP_REASONS[stop_reason];
      throw new DowncityError(error?.code ?? "UNEXPECTED_ERROR", error?.message ?? "The turn failed.");
    } finally {
      request.removeEventListener("abort", cancel);
      await this.#send_commands().catch(ignore);
      this.#prompts.end();
      this.#translator.send_statuses();
      await this.#updates.flushed();
    }
  }

  cancel(): void {
    this.#cancellation.abort();
    this.#cancellation = new AbortController();
    this.#requests.withdraw_all();
    // It fails only for a session that this process cannot write, and so has no work in.
    this.session.stop().catch(ignore);
  }

  /** With no prompt open, what waits for the user stays waiting. */
  async finish(): Promise<void> {
    this.#is_finished = true;
    if (this.#prompts.busy) this.cancel();
    await this.#prompts.idle();
    this.#unsubscribe();
    this.#requests.withdraw_all();
    await this.session.close();
  }

  /** Each prompt subscribes afresh, as a session loses its listeners whenever anybody closes it. */
  #listen(): void {
    this.#unsubscribe();
    this.#unsubscribe = this.session.subscribe((event) => this.#observe(event));
  }

  #observe(event: SessionEvent): void {
    this.#translator.send_event(event);
    this.#requests.observe(event);
    if (event.type === "session_update") this.#send_title().catch(ignore);
    if (this.#prompts.busy) return;
    if (event.type === "turn_finish" && event.stop_reason === "error")
      this.#translator.warn(event.error?.message ?? "");
    if (event.type === "turn_finish" || event.turn_id === "") this.#translator.send_statuses();
  }

  /** Never rejects. */
  async #track(work: Promise<Ending | undefined>): Promise<Ending> {
    this.#work.begin();
    const ending = await work.catch((error): Ending => ({ stop_reason: "error", error: error_info(error) }));
    if (ending) this.#ending = ending;
    this.#work.end();
    return ending ?? DONE;
  }

  /** Answers the question that waits, and lasts as long as the work that it held up. */
  async #reply(query: UserPart[]): Promise<Ending> {
    if (query.some(({ type }) => type !== "text")) {
      throw new DowncityError("INVALID_ANSWER", "A question waits. Answer it with text alone, or send /decline.");
    }
    this.#ending = DONE;
    this.#questions.reply(text_of(query).trim());
    await this.#work.idle();
    return this.#ending;
  }

  async #run(query: UserPart[], signal: AbortSignal): Promise<Ending> {
    for (const warning of this.warnings.splice(0)) this.#translator.warn(warning);
    const typed = text_of(query);
    const command = typed.trimStart().startsWith("/") ? parse_command(typed, await this.#send_commands()) : undefined;
    if (command && query.some(({ type }) => type !== "text")) {
      throw new DowncityError("INVALID_OPTION", `/${command.name} takes text alone. Send the attachment by itself.`);
    }
    const turn = await (command ? this.#run_command(command, signal) : this.session.prompt({ query, signal }));
    if (!turn) return DONE;
    await this.#send_title();
    // The prompt may have joined a turn that an earlier connection left waiting.
    if (!signal.aborted) await this.#requests.ask_waiting();
    return turn.finished;
  }

  async #run_command(command: { name: string; args: string }, signal: AbortSignal): Promise<Turn | undefined> {
    signal.throwIfAborted();
    try {
      const { text, turn } = await this.session.command(command);
      if (text) this.#translator.say(text);
      return turn;
    } catch (error) {
      if (is_downcity_error(error, "QUESTION_DECLINED")) return undefined;
      throw error;
    }
  }

  async #send_title(): Promise<void> {
    const { title } = await this.session.info();
    if (title !== this.#title) this.#updates.send({ sessionUpdate: "session_info_update", title: title || null });
    this.#title = title;
  }

  /** Returns the commands, and tells the client if they have changed. */
  async #send_commands(): Promise<CommandInfo[]> {
    const commands = await this.#context.agent.list_commands({ workspace: this.workspace });
    const availableCommands = commands.map(({ name, description, argument_hint: hint }) => ({
      name,
      description,
      ...(hint && { input: { hint } }),
    }));
    const json = JSON.stringify(availableCommands);
    if (json !== this.#commands) this.#updates.send({ sessionUpdate: "available_commands_update", availableCommands });
    this.#commands = json;
    return commands;
  }
}
