// The requests that wait on one connection: how long each may wait, and whose user is asked when the server has a question.
import { AsyncLocalStorage } from "node:async_hooks";
import type { CallContext, UserContext } from "@downcity/plugin-api";
import type { RequestOptions } from "@modelcontextprotocol/client";

/** An action's context, or a command's. */
export type RequestContext = UserContext & Partial<Pick<CallContext, "report">>;

/** The longest that a timer can wait. */
const NEVER_MS = 2 ** 31 - 1;

/** A request with a timeout of its own, because the SDK's would run on while the user thinks about a question. */
class OpenRequest implements Disposable {
  readonly context: RequestContext;
  readonly options: RequestOptions;
  readonly ended: Promise<void>;
  readonly #end = Promise.withResolvers<void>();
  readonly #silence = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #open: Set<OpenRequest>;
  #questions = 0;

  constructor(context: RequestContext, timeout_ms: number, open: Set<OpenRequest>) {
    this.context = context;
    this.ended = this.#end.promise;
    this.#open = open.add(this);
    this.#timer = setTimeout(() => this.#questions === 0 && this.#silence.abort(), Math.min(timeout_ms, NEVER_MS));
    this.options = {
      signal: AbortSignal.any([context.signal, this.#silence.signal]),
      timeout: NEVER_MS,
      onprogress: ({ progress, total, message }) => {
        this.#timer.refresh();
        const count = total === undefined ? `${progress}` : `${progress}/${total}`;
        context.report?.({ stream: "stderr", text: message ? `${count} ${message}\n` : `${count}\n` });
      },
    };
  }

  get has_timed_out(): boolean {
    return this.#silence.signal.aborted;
  }

  /** Stops the clock until the result is disposed, and then starts it anew. */
  pause(): Disposable {
    this.#questions++;
    return {
      [Symbol.dispose]: () => {
        if (--this.#questions === 0 && this.#open.has(this)) this.#timer.refresh();
      },
    };
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    this.#open.delete(this);
    this.#end.resolve();
  }
}

const current = new AsyncLocalStorage<OpenRequest>();

export class OpenRequests {
  readonly #open = new Set<OpenRequest>();

  open(context: RequestContext, timeout_ms: number): OpenRequest {
    return new OpenRequest(context, timeout_ms, this.#open);
  }

  /** A question that arrives in the response to what `send` sends is known to belong to `request`. */
  run<Result>(request: OpenRequest, send: () => Result): Result {
    return current.run(request, send);
  }

  /**
   * Runs `ask` for the request that the server's question is about. Over stdio the older protocol does not say which that
   * is. Then only the open requests of one conversation will do, as another's user must not see the question.
   */
  async with_user<Answer>(ask: (context: RequestContext) => Promise<Answer>): Promise<Answer> {
    const known = current.getStore();
    const candidates = known && this.#open.has(known) ? [known] : [...this.#open];
    if (new Set(candidates.map(({ context }) => context.parent_session_id ?? context.session_id)).size > 1) {
      throw new Error("several sessions were using the server, and it did not say whom it asks.");
    }
    using pauses = new DisposableStack();
    for (const request of candidates) pauses.use(request.pause());
    // If a request ends while its user is asked, the question belongs to another request.
    for (const request of candidates) {
      if (!this.#open.has(request)) continue;
      const answered = await Promise.race([ask(request.context).then((answer) => ({ answer })), request.ended]);
      if (answered) return answered.answer;
    }
    throw new Error("no call of the server was waiting for it.");
  }
}
