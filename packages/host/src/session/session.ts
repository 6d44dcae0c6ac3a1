import { ContextUsage, check_model } from "@downcity/model";
import type {
  Approval,
  ApprovalAnswer,
  CommandResult,
  ContextUse,
  Message,
  ModelChoice,
  PromptOptions,
  Query,
  Question,
  QuestionAnswer,
  SessionContext,
  SessionEvent,
  SessionInfo,
  Shown,
  Turn,
} from "@downcity/plugin-api";
import { load_messages, title_of } from "@downcity/records";
import { ignore, Queue } from "@downcity/support";
import { compile_schema } from "@downcity/support/schema";
import { check_function, check_optional_text, refuse_unknown, text_option } from "@downcity/workspace/checks";
import type { Awaitable, OutputOf, Schema } from "@downcity/workspace/protocol";
import { is_suspended } from "../history/endings.ts";
import type { AnswerRecord, SessionRecord } from "../history/records.ts";
import type { SessionState } from "../history/state.ts";
import { Contexts } from "../tools/context.ts";
import type { SessionHost } from "../turn/context.ts";
import {
  check_response,
  checksum_of,
  type Input,
  read_prompt,
  read_question_answer,
  review_prompt,
} from "../turn/input.ts";
import { answer_record, request_not_found } from "../turn/requests.ts";
import type { SessionController, StoreContext } from "./controller.ts";
import type { OwnSession } from "./family.ts";

/** What a session needs of its store. */
interface Store extends StoreContext {
  fork(id: string, message_id?: string): Promise<AgentSession>;
}

/** A session of an Agent in this process. */
export class AgentSession implements OwnSession {
  readonly id: string;
  readonly #store: Store;
  readonly #controller: SessionController;
  /** The prompts that wait for `before_prompt` hooks, which must not change their order. */
  readonly #reviews = new Queue();

  constructor(controller: SessionController, store: Store) {
    this.id = controller.journal.id;
    this.#store = store;
    this.#controller = controller;
  }

  prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>> {
    return this.#prompt(options) as Promise<Turn<OutputOf<Output>>>;
  }

  /** @internal A prompt that stops the unfinished turns, once the hooks have let it pass, and starts its own. */
  interrupt_with(options: PromptOptions): Promise<Turn> {
    return this.#prompt(options, { interrupts: true });
  }

  /** @internal A prompt that this plugin's command made. */
  prompt_for(plugin: string, options: PromptOptions): Promise<Turn | undefined> {
    const is_child = this.#controller.link.parent !== undefined;
    return this.#store.chat && !is_child ? this.#store.chat.prompt(options) : this.#prompt(options, { plugin });
  }

  async #prompt(options: PromptOptions, how: Pick<Input, "plugin" | "interrupts"> = {}): Promise<Turn> {
    const { host } = this.#store;
    const { outside, journal, link } = this.#controller;
    const input = { ...read_prompt(options, host), ...how };
    // A command or a Group that takes up its work again after a restart may word the same prompt anew.
    if (options.id !== undefined && !how.plugin && !this.#store.chat) input.checksum = checksum_of(input.content);
    const [, parent] = link.family.lineage;
    input.metadata ??= parent?.turn && parent.metadata.get(parent.turn.id);
    const { signal } = options;
    const needs_review = this.#reviews.pending || host.has_hook("before_prompt");
    const reviewed = async () => this.#send_prompt(await this.#review(input, outside), options);
    const { sending } = needs_review ? await this.#reviews.run(reviewed) : this.#send_prompt(input, options);
    const turn = (await sending) ?? this.#controller.follow_turn(journal.state.inputs.get(input.id));
    if (signal) this.#stop_on(signal, turn);
    return turn;
  }

  /**
   * `id` is for the server, whose clients name a run so that they can find it again. `on_prompt` takes the command's
   * prompt in place of the session, for a front end whose own model gets it.
   */
  async command(
    command: { name: string; args?: string },
    id: string = crypto.randomUUID(),
    on_prompt?: (content: Input["content"]) => void,
  ): Promise<CommandResult> {
    refuse_unknown("command()", command, ["name", "args"]);
    check_optional_text("args", command.args);
    const { name, args = "" } = command;
    const call = { id, name: text_option("name", name), args: this.#store.host.redactor.text(args) };
    const take_prompt = on_prompt && ((query: Query) => on_prompt(read_prompt({ query }, this.#store.host).content));
    return this.#controller.link.commands.run(call, args, take_prompt);
  }

  async info(): Promise<SessionInfo> {
    const { title, model: stored, header, usage } = await this.#state();
    const chosen = this.#store.models.get(this.id) ?? stored;
    const model = chosen && this.#store.host.models.name_of(chosen);
    return {
      id: this.id,
      title,
      ...(model && { model }),
      ...(header?.parent && { parent: header.parent }),
      ...(header?.user && { user: header.user }),
      usage: { ...usage },
    };
  }

  async context(): Promise<ContextUse> {
    const used = Math.round(new ContextUsage().used(await this.#state()));
    await this.#controller.link.family.load();
    return { used, window: (await this.#controller.link.facts()).context_window };
  }

  async shown(): Promise<Shown[]> {
    return structuredClone([...(await this.#state()).displays.values()]);
  }

  subscribe(listener: (event: SessionEvent) => void): () => void {
    check_function("listener", listener);
    return this.#controller.listen((event) => listener(event));
  }

  /** Each message is a copy, but what it holds is the session's own: read it, and do not change it. */
  async messages(options: { max_bytes?: number } = {}): Promise<Message[]> {
    const messages = await load_messages(this.#controller.journal.blobs, (await this.#state()).messages, options);
    return messages.map((message) => ({ ...message }));
  }

  active_turn(): Promise<Turn | undefined> {
    return this.#controller.active_turn();
  }

  async resume(): Promise<Turn | undefined> {
    let turn_id: string | undefined;
    const turn = await this.#controller.decide((state) => {
      [turn_id] = state.unfinished_turns();
      return turn_id === undefined && state.requests.answered_commands().length === 0 ? undefined : { type: "resume" };
    });
    return turn ?? (turn_id === undefined ? undefined : this.#controller.follow_turn(turn_id));
  }

  async stop(): Promise<void> {
    await this.#controller.stop();
  }

  set(settings: { model?: ModelChoice; title?: string }): Promise<void> {
    refuse_unknown("set()", settings, ["model", "title"]);
    const { host, models } = this.#store;
    const { model } = settings;
    const record = settings_record(settings, host);
    // A prompt that follows at once must already get the model.
    if (model !== undefined) models.set(this.id, model);
    const store = async () => {
      if (typeof model === "string") await host.models.find(model);
      if (record) await this.#controller.send({ type: "store", record });
    };
    const stored = store().finally(() => record?.model && models.get(this.id) === model && models.delete(this.id));
    // A caller need not await this, so a failure must not end the process.
    stored.catch((error) => host.logger.warn(`set() failed: ${error.message}`, { session_id: this.id }));
    return stored;
  }

  async compact(options: { instruction?: string | undefined } = {}): Promise<void> {
    refuse_unknown("compact()", options, ["instruction"]);
    check_optional_text("instruction", options.instruction);
    const instruction = options.instruction && this.#store.host.redactor.text(options.instruction);
    await this.#controller.command(() => ({ type: "compact", instruction }));
  }

  async fork(options: { message_id?: string } = {}): Promise<AgentSession> {
    refuse_unknown("fork()", options, ["message_id"]);
    return this.#store.fork(this.id, options.message_id);
  }

  async approvals(): Promise<Approval[]> {
    return structuredClone((await this.#state()).requests.approvals());
  }

  async questions(): Promise<Question[]> {
    return structuredClone((await this.#state()).requests.questions());
  }

  async respond(answer: ApprovalAnswer): Promise<Turn> {
    check_response(answer);
    const { approval_id, approved } = answer;
    return this.#settle(approval_id, ({ requests }) => {
      const asked = requests.all.get(approval_id)?.request;
      // An answer that is spread from the approval holds the reason for which it was asked.
      const is_own = !approved && asked?.type === "approval" && answer.reason !== asked.approval.reason;
      const reason = is_own && answer.reason ? this.#store.host.redactor.text(answer.reason) : undefined;
      return { type: "decision", approval_id, approved, reason, always: answer.always };
    });
  }

  async answer(answer: QuestionAnswer): Promise<Turn> {
    const value = read_question_answer(answer);
    const { redactor } = this.#store.host;
    const reason = "reason" in answer && answer.reason ? redactor.text(answer.reason) : undefined;
    return this.#settle(answer.question_id, async ({ requests }) => {
      const asked = requests.all.get(answer.question_id)?.request;
      if (asked?.type !== "question") throw request_not_found("question", answer.question_id);
      return { ...(await answer_record(asked, value, redactor)), reason };
    });
  }

  /** The object can be used again afterwards, and then takes the lock again. */
  async close(): Promise<void> {
    await this.#controller.close();
    this.#store.models.delete(this.id);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #state(): Promise<SessionState> {
    await this.#controller.refresh();
    return this.#controller.journal.state;
  }

  async #review(input: Input, signal: AbortSignal): Promise<Input> {
    const { host } = this.#store;
    const { link } = this.#controller;
    if ((await this.#state()).inputs.has(input.id)) return input;
    await link.family.load();
    using snapshot = await host.checkpoint(signal);
    const origin = { ...link.origin(signal), metadata: link.metadata_for(input.metadata) };
    const contexts = new Contexts<SessionContext>(snapshot, origin);
    const content = await review_prompt(host, contexts, input).catch((error) =>
      Promise.reject(host.redactor.error(error)),
    );
    // Of words that a hook took out, too little is kept to guess them by.
    const checksum = input.checksum?.slice(0, content === input.content ? undefined : 2);
    return { ...input, content, checksum };
  }

  #send_prompt(input: Input, { output, signal }: PromptOptions) {
    // Attachments are stored only for a session that is known to exist.
    const send = input.content.every(({ type }) => type === "text") ? "command" : "decide";
    const sending = this.#controller[send](async () => {
      const validator = output && (await compile_schema(output, "the prompt's output"));
      await validator?.load?.();
      const stored = await this.#controller.journal.blobs.store(input);
      return { type: "prompt", input: { ...stored, output: validator?.json }, validate: validator?.validate };
    });
    // Queued right behind the prompt, so that the model is never asked.
    if (signal?.aborted)
      this.#controller.decide(({ inputs }) => ({ type: "stop", turn_ids: [inputs.get(input.id) ?? ""] })).catch(ignore);
    return { sending };
  }

  async #settle(id: string, make: (state: SessionState) => Awaitable<AnswerRecord>): Promise<Turn> {
    const controller = this.#controller;
    const turn = await controller.decide(async (state) => ({ type: "respond", answer: await make(state) }));
    const { requests, inputs } = controller.journal.state;
    const entry = requests.all.get(id);
    return turn ?? controller.follow_turn(entry?.turn_id || inputs.get(entry?.request.command?.id ?? ""));
  }

  #stop_on(signal: AbortSignal, turn: Turn): void {
    const stop = () => void (is_suspended(signal) || this.#controller.stop([turn.id]).catch(ignore));
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop, { once: true });
    void turn.finished.then(() => signal.removeEventListener("abort", stop));
  }
}

/** Undefined if there is nothing to store. A model is stored only if it has a name. */
export function settings_record({ model, title }: { model?: ModelChoice; title?: string }, host: SessionHost) {
  check_optional_text("title", title);
  const name =
    model === undefined
      ? undefined
      : host.models.name_of(typeof model === "string" ? text_option("model", model) : check_model(model));
  if (name === undefined && title === undefined) return undefined;
  return { type: "set", model: name, title: title && title_of(host.redactor.text(title)) } satisfies SessionRecord;
}
