import type { LoadHostOptions } from "@downcity/agent/config";
import {
  AlwaysAnswers,
  type Approval,
  type ApprovalAnswer,
  type Question,
  type QuestionAnswer,
  type SessionEvent,
} from "@downcity/plugin-api";
import { Queue } from "@downcity/workspace/async";

export type Decision = Omit<ApprovalAnswer, "approval_id">;

/** How a front end asks the user. `signal` aborts when the request no longer waits, and the result is then ignored. */
export interface Asker {
  approve(approval: Approval, agent_id: string, signal: AbortSignal): Promise<Decision>;
  /** Undefined declines. */
  answer(question: Question, agent_id: string, signal: AbortSignal): Promise<unknown>;
}

/** An agent's session, or a group's, whose requests name the member. */
interface Source<Result> {
  approvals(): Promise<(Approval & { agent_id?: string })[]>;
  questions(): Promise<(Question & { agent_id?: string })[]>;
  respond(answer: ApprovalAnswer): Promise<Result>;
  answer(answer: QuestionAnswer): Promise<Result>;
}

const id_of = (request: Approval | Question) => ("approval_id" in request ? request.approval_id : request.question_id);
const waiting_in = async (source: Source<unknown>) => [...(await source.approvals()), ...(await source.questions())];

/** Puts approvals and questions to the user one at a time, as there is one terminal. */
export class Requests {
  /** For the host. They hear of each request once, a child's too, unless the config has a callback of its own. */
  readonly callbacks: Pick<LoadHostOptions, "on_approval" | "on_question">;
  readonly #asker: Asker;
  readonly #queue = new Queue();
  readonly #open = new Map<string, AbortController>();
  /** The ids that the conversation is known to list while they wait. Others come from jobs, or from other sessions. */
  readonly #listed = new Set<string>();
  /** By agent id. */
  readonly #always = new Map<string, AlwaysAnswers>();

  constructor(asker: Asker) {
    this.#asker = asker;
    this.callbacks = {
      on_approval: async (approval, agent_id) => (await this.#approve(approval, agent_id))?.result ?? false,
      on_question: async (question, agent_id) => (await this.#answer(question, agent_id))?.result,
    };
  }

  /** Takes back what no longer waits: somebody else answered it, or the call or the turn that asked has ended. */
  observe(event: SessionEvent, source: Source<unknown>): void {
    if (event.type === "approval_request" || event.type === "question") this.#listed.add(id_of(event));
    if (!["request_end", "tool_result", "turn_finish"].includes(event.type)) return;
    const open = [...this.#open].filter(([id]) => this.#listed.has(id));
    if (open.length === 0) return;
    waiting_in(source).then(
      (waiting) => {
        for (const [id, asking] of open) if (!waiting.some((request) => id_of(request) === id)) asking.abort();
      },
      // The session is closing, and the terminal with it.
      () => undefined,
    );
  }

  /** Takes back what was asked from outside the conversation, such as for a call of the user's that has been stopped. */
  withdraw_others(): void {
    for (const [id, asking] of this.#open) if (!this.#listed.has(id)) asking.abort();
  }

  /** Asks what no callback will hear of, such as the question of a command whose process has ended. */
  async *settle_waiting<Result>(source: Source<Result>, own_agent_id: string): AsyncGenerator<Result> {
    for (;;) {
      const request = (await waiting_in(source)).find((each) => !this.#open.has(id_of(each)));
      if (!request) return;
      const [id, agent_id = own_agent_id] = [id_of(request), request.agent_id];
      this.#listed.add(id);
      if ("approval_id" in request) {
        const given = await this.#approve(request, agent_id);
        if (given) yield await source.respond({ approval_id: id, ...given.result });
      } else {
        const given = await this.#answer(request, agent_id);
        const answer = given?.result === undefined ? { declined: true as const } : { value: given.result };
        if (given) yield await source.answer({ question_id: id, ...answer });
      }
    }
  }

  #approve(approval: Approval, agent_id: string) {
    const always = this.#always.get(agent_id) ?? new AlwaysAnswers();
    this.#always.set(agent_id, always);
    return this.#ask(approval.approval_id, async (signal): Promise<Decision> => {
      if (always.known(approval)) return { approved: true };
      const decision = await this.#asker.approve(approval, agent_id, signal);
      if (decision.always) always.remember(approval, true);
      return decision;
    });
  }

  #answer(question: Question, agent_id: string) {
    return this.#ask(question.question_id, (signal) => this.#asker.answer(question, agent_id, signal));
  }

  /** Undefined if the request was taken back. */
  async #ask<Result>(id: string, ask: (signal: AbortSignal) => Promise<Result>) {
    const asking = new AbortController();
    const { signal } = asking;
    this.#open.set(id, asking);
    try {
      return await this.#queue.run(async () => {
        const given = signal.aborted ? undefined : { result: await ask(signal) };
        return signal.aborted ? undefined : given;
      });
    } finally {
      this.#open.delete(id);
      if (this.#open.size === 0) for (const always of this.#always.values()) always.settled();
    }
  }
}
