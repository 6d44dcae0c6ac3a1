import type { ContentBlock, StopReason } from "@agentclientprotocol/sdk";
import type { Session, TurnResult, UserPart } from "@downcity/plugin-api";
import { title_of } from "@downcity/records";
import { Activity, ignore } from "@downcity/support";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import { to_part } from "./content.ts";
import type { SessionContext } from "./context.ts";
import { Permissions } from "./permissions.ts";
import { UpdateTranslator } from "./translator.ts";
import { UpdateQueue } from "./update-queue.ts";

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
  readonly #permissions: Permissions;
  /** A prompt sent during a turn joins that turn, so several can be open. */
  readonly #prompts = new Activity();
  #cancellation = new AbortController();
  #unsubscribe = ignore;
  #needs_title: boolean;

  constructor(context: SessionContext, is_new: boolean) {
    this.session = context.session;
    this.workspace = context.entered.workspace;
    this.#context = context;
    this.#needs_title = is_new;
    this.#updates = new UpdateQueue(context);
    this.#translator = new UpdateTranslator(context, this.#updates);
    this.#permissions = new Permissions(context, this.#updates, this.#translator.calls, () => this.cancel());
  }

  async replay(): Promise<void> {
    // A turn under way has open tool calls, which the history's must not be mixed with.
    const translator = this.#prompts.busy ? new UpdateTranslator(this.#context, this.#updates) : this.#translator;
    for (const message of await this.session.messages()) {
      translator.send_message(message);
      await this.#updates.flushed();
    }
  }

  async prompt(blocks: readonly ContentBlock[], request: AbortSignal): Promise<StopReason> {
    const query = blocks.map((block) => to_part(block, this.#context.root));
    if (query.every((part) => part.type === "text" && part.text.trim() === "")) {
      throw new DowncityError("INVALID_OPTION", "The prompt is empty. Write a message, or attach a file or an image.");
    }
    const { signal } = this.#cancellation;
    // The end of the connection aborts the request too, but must leave a turn that waits for permission waiting.
    request.addEventListener("abort", () => this.#context.connection.signal.aborted || this.cancel());
    if (!this.#prompts.busy) this.#listen();
    this.#prompts.begin();
    try {
      const { stop_reason, error } = await this.#run(query, signal);
      if (signal.aborted) return "cancelled";
      if (stop_reason !== "error") return STOP_REASONS[stop_reason];
      throw new DowncityError(error?.code ?? "UNEXPECTED_ERROR", error?.message ?? "The turn failed.");
    } finally {
      this.#prompts.end();
      if (!this.#prompts.busy) this.#unsubscribe();
      await this.#updates.flushed();
    }
  }

  cancel(): void {
    this.#cancellation.abort();
    this.#cancellation = new AbortController();
  }

  async finish(): Promise<void> {
    this.cancel();
    await this.#prompts.idle();
    await this.session.close();
  }

  #listen(): void {
    this.#unsubscribe = this.session.subscribe((event) => {
      this.#translator.send_event(event);
      this.#permissions.observe(event);
    });
  }

  async #run(query: UserPart[], signal: AbortSignal): Promise<TurnResult> {
    for (const warning of this.warnings.splice(0)) this.#translator.warn(warning);
    const turn = await this.session.prompt({ query, signal });
    if (this.#needs_title) {
      this.#needs_title = false;
      const text = this.#context.entered.redactor.text(query.find((part) => part.type === "text")?.text ?? "");
      this.#updates.send({ sessionUpdate: "session_info_update", title: title_of(text) || null });
    }
    // The prompt may have joined a turn that an earlier connection left waiting.
    if (!signal.aborted) for (const approval of await this.session.approvals()) this.#permissions.ask(approval);
    return turn.finished;
  }
}
