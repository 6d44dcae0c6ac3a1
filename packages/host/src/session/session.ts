import type { Approval, Message, PromptOptions, Session, SessionEvent, Turn } from "@downcity/plugin-api";
import { ignore } from "@downcity/support";
import { compile_schema } from "@downcity/support/schema";
import { check_function, refuse_unknown } from "@downcity/workspace/checks";
import type { OutputOf, Schema } from "@downcity/workspace/protocol";
import { check_model, type LanguageModel } from "../model/model.ts";
import type { SessionController, StoreContext } from "./controller.ts";
import { check_response, read_prompt } from "./input.ts";

/** What a session needs of its store. */
interface Store extends StoreContext {
  fork(id: string, message_id?: string): Promise<AgentSession>;
}

/** A session of an Agent in this process. */
export class AgentSession implements Session {
  readonly id: string;
  readonly #store: Store;
  readonly #controller: SessionController;

  constructor(controller: SessionController, store: Store) {
    this.id = controller.journal.id;
    this.#store = store;
    this.#controller = controller;
  }

  async prompt<Output extends Schema>(options: PromptOptions<Output>): Promise<Turn<OutputOf<Output>>> {
    const { journal } = this.#controller;
    const input = read_prompt(options, this.#store.host);
    const { output, signal } = options;
    const sending = this.#controller.command(async () => {
      const validator = output && (await compile_schema(output, "the prompt's output"));
      await validator?.load?.();
      return { type: "prompt", input: { ...input, output: validator?.json }, validate: validator?.validate };
    });
    // Queued right behind the prompt, so that the model is never asked.
    if (signal?.aborted)
      this.#controller.decide(({ inputs }) => ({ type: "stop", turn_ids: [inputs.get(input.id) ?? ""] })).catch(ignore);
    const turn = (await sending) ?? this.#controller.follow_turn(journal.state.inputs.get(input.id));
    if (signal) this.#stop_on(signal, turn);
    return turn as Turn<OutputOf<Output>>;
  }

  subscribe(listener: (event: SessionEvent) => void): () => void {
    check_function("listener", listener);
    return this.#controller.listen((event) => listener(event));
  }

  /** Each message is a copy, but what it holds is the session's own: read it, and do not change it. */
  async messages(): Promise<Message[]> {
    await this.#controller.refresh();
    return this.#controller.journal.state.messages.map((message) => ({ ...message }));
  }

  active_turn(): Promise<Turn | undefined> {
    return this.#controller.active_turn();
  }

  async resume(): Promise<Turn | undefined> {
    let turn_id: string | undefined;
    const turn = await this.#controller.decide((state) => {
      [turn_id] = state.unfinished_turns();
      return turn_id === undefined ? undefined : { type: "resume" };
    });
    return turn ?? (turn_id === undefined ? undefined : this.#controller.follow_turn(turn_id));
  }

  async stop(): Promise<void> {
    await this.#controller.stop();
  }

  /** Takes effect at the next checkpoint, and lasts until the session is closed. */
  set(settings: { model: LanguageModel }): void {
    refuse_unknown("set()", settings, ["model"]);
    check_model(settings.model);
    this.#store.models.set(this.id, settings.model);
  }

  async compact(): Promise<void> {
    await this.#controller.command(() => ({ type: "compact" }));
  }

  async fork(options: { message_id?: string } = {}): Promise<AgentSession> {
    refuse_unknown("fork()", options, ["message_id"]);
    return this.#store.fork(this.id, options.message_id);
  }

  async approvals(): Promise<Approval[]> {
    await this.#controller.refresh();
    return structuredClone(this.#controller.journal.state.pending_approvals());
  }

  async respond(answer: { approval_id: string; approved: boolean }): Promise<Turn> {
    check_response(answer);
    const { approval_id, approved } = answer;
    const turn = await this.#controller.command(() => ({ type: "respond", approval_id, approved }));
    return turn ?? this.#controller.follow_turn(this.#controller.journal.state.approvals.get(approval_id)?.turn_id);
  }

  /** The object can be used again afterwards, and then takes the lock again. */
  async close(): Promise<void> {
    await this.#controller.close();
    this.#store.models.delete(this.id);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #stop_on(signal: AbortSignal, turn: Turn): void {
    const stop = () => void this.#controller.stop([turn.id]).catch(ignore);
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop, { once: true });
    void turn.finished.then(() => signal.removeEventListener("abort", stop));
  }
}
