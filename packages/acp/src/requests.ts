import type { Approval, Question, SessionEvent, Turn } from "@downcity/plugin-api";
import { ignore, Queue } from "@downcity/support";
import { is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { SessionContext } from "./context.ts";
import { Dismissed, type Permissions } from "./permissions.ts";
import type { Questions } from "./questions.ts";

type Request = Approval | Question;

/** What the requests need of the client's session. */
interface Owner {
  is_prompting(): boolean;
  cancel(): void;
  /** Follows the asking of a request, and the turn that its answer carries on. */
  follow(work: Promise<Turn | undefined>): void;
}

const id_of = (request: Request) => ("approval_id" in request ? request.approval_id : request.question_id);

/** Takes a session's approvals and questions to the client, each once, and their answers back. */
export class Requests {
  readonly #context: SessionContext;
  readonly #permissions: Permissions;
  readonly #questions: Questions;
  readonly #owner: Owner;
  /** Requests go out one at a time, so that an "always" answer also covers the calls that wait behind it. */
  readonly #queue = new Queue();
  /** Those that are being asked, by id. Aborting one withdraws it from the client. */
  readonly #open = new Map<string, AbortController>();

  constructor(context: SessionContext, permissions: Permissions, questions: Questions, owner: Owner) {
    this.#context = context;
    this.#permissions = permissions;
    this.#questions = questions;
    this.#owner = owner;
  }

  observe(event: SessionEvent): void {
    if (event.type === "approval_request" || event.type === "question") this.#ask(event);
    if (event.type === "request_end") this.#open.get(event.id)?.abort();
    // A request also ends with the call or the turn that made it.
    if (event.type === "tool_result" || event.type === "turn_finish") this.#withdraw_ended().catch(ignore);
  }

  /** Asks what waits from before, such as what an earlier connection left. */
  async ask_waiting(): Promise<void> {
    for (const request of await this.#waiting()) this.#ask(request);
  }

  withdraw_all(): void {
    for (const asking of this.#open.values()) asking.abort();
  }

  async #waiting(): Promise<Request[]> {
    const { session } = this.#context;
    return [...(await session.approvals()), ...(await session.questions())];
  }

  async #withdraw_ended(): Promise<void> {
    const open = [...this.#open];
    const waiting = open.length > 0 ? (await this.#waiting()).map(id_of) : [];
    for (const [id, asking] of open) if (!waiting.includes(id)) asking.abort();
  }

  #ask(request: Request): void {
    const { entered, connection } = this.#context;
    const id = id_of(request);
    if (entered.settings["approval_id" in request ? "on_approval" : "on_question"] || this.#open.has(id)) return;
    const asking = new AbortController();
    const signal = AbortSignal.any([asking.signal, connection.signal]);
    this.#open.set(id, asking);
    const settled = this.#queue
      .run(() => this.#settle(request, signal))
      .catch((error) => {
        // Somebody else answered first, or the asker has ended.
        if (signal.aborted || (is_downcity_error(error) && /^(APPROVAL|QUESTION)_/.test(error.code))) return undefined;
        entered.logger.error(`An answer could not be recorded: ${message_of(error)}`);
        return void this.#owner.cancel();
      });
    this.#owner.follow(
      settled.finally(() => {
        this.#open.delete(id);
        if (this.#open.size === 0) this.#permissions.settled();
      }),
    );
  }

  async #settle(request: Request, signal: AbortSignal): Promise<Turn | undefined> {
    const { session, entered } = this.#context;
    signal.throwIfAborted();
    let value: unknown;
    try {
      value = await ("approval_id" in request
        ? this.#permissions.approve(request, signal)
        : this.#questions.answer(request, signal));
    } catch (error) {
      // A client may turn down any request that comes outside a prompt. The next prompt asks it again.
      if (signal.aborted || !this.#owner.is_prompting()) return undefined;
      if (error instanceof Dismissed) return void this.#owner.cancel();
      entered.logger.warn(`The client gave no answer to a request, so it was refused: ${message_of(error)}`);
    }
    signal.throwIfAborted();
    if ("approval_id" in request)
      return session.respond({ approval_id: request.approval_id, approved: false, ...(value as object | undefined) });
    const { question_id } = request;
    return session.answer(value === undefined ? { question_id, declined: true } : { question_id, value });
  }
}
