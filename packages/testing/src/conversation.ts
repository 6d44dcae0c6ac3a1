// A test's side of one session. Each call returns when its work has ended, or waits for the user.

import { NO_USAGE } from "@downcity/model";
import type { Approval, CommandResult, Query, Question, Session, SessionEvent, TurnResult } from "@downcity/plugin-api";
import { ignore } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";

/** How far a prompt, a command or an answer got. `turn_id` is empty and `usage` zero unless a turn ended. */
export interface Outcome extends Omit<TurnResult, "stop_reason"> {
  /** `waiting` means that `question` or `approval` is set. */
  stop_reason: TurnResult["stop_reason"] | "waiting";
  /** The command's text, if it gave one, and on the next line the model's last reply, if a turn ended. */
  text: string;
  /** The session's events during this call. */
  events: SessionEvent[];
  question?: Question;
  approval?: Approval;
}

type Ending = { text?: string; turn?: TurnResult };
type Request = { id: string; question?: Question; approval?: Approval };

interface Work {
  readonly ended: Promise<Ending>;
  /** The ids of requests that other work made. */
  readonly foreign: readonly string[];
  /** It was begun elsewhere, as before a restart, so `ended` holds only until its next request. */
  readonly is_resumed?: true;
}

const NO_TURN = { turn_id: "", usage: NO_USAGE };

export class Conversation {
  readonly session: Session;
  readonly #callbacks: { on_question?: unknown; on_approval?: unknown };
  /** The work that outcomes reported as waiting, by the id of its request. */
  readonly #waiting = new Map<string, Work>();

  /** What one of the Agent's `callbacks` will answer is not reported as waiting. */
  constructor(session: Session, callbacks: { on_question?: unknown; on_approval?: unknown }) {
    this.session = session;
    this.#callbacks = callbacks;
  }

  prompt(query: Query): Promise<Outcome> {
    return this.#follow(async () => {
      const earlier = await this.#request_ids();
      // A prompt joins an unfinished turn, and so waits for whatever that waits for.
      const foreign = earlier.length > 0 && (await this.session.resume()) ? [] : earlier;
      return { foreign, ended: this.session.prompt({ query }).then((turn) => ending_of({ turn })) };
    });
  }

  command(name: string, args?: string): Promise<Outcome> {
    return this.#follow(async () => {
      const foreign = await this.#request_ids();
      return { foreign, ended: this.session.command({ name, args }).then(ending_of) };
    });
  }

  answer(answer: { value: unknown } | { declined: true }): Promise<Outcome> {
    return this.#reply("question", (question_id) => this.session.answer({ question_id, ...answer }));
  }

  respond(answer: { approved: boolean; reason?: string; always?: boolean }): Promise<Outcome> {
    return this.#reply("approval", (approval_id) => this.session.respond({ approval_id, ...answer }));
  }

  #reply(kind: "question" | "approval", send: (id: string) => ReturnType<Session["answer"]>): Promise<Outcome> {
    return this.#follow(async () => {
      const open = (await this.#requests()).filter((request) => request[kind]);
      const id = (open.findLast((request) => this.#waiting.has(request.id)) ?? open[0])?.id;
      if (id === undefined) {
        const message = `No ${kind} waits. Look at what the last prompt(), command() or answer() returned.`;
        throw new DowncityError(kind === "question" ? "QUESTION_NOT_FOUND" : "APPROVAL_NOT_FOUND", message);
      }
      const turn = await send(id);
      return this.#waiting.get(id) ?? { foreign: [], ended: ending_of({ turn }), is_resumed: true };
    });
  }

  async #follow(start: () => Promise<Work>): Promise<Outcome> {
    const events: SessionEvent[] = [];
    let wake = ignore;
    const unsubscribe = this.session.subscribe((event) => {
      events.push(event);
      if (event.type === "question" || event.type === "approval_request") wake();
    });
    try {
      const work = await start();
      // A restart fails the work that waits, when nobody awaits it any more.
      work.ended.catch(ignore);
      for (let ending: Ending | undefined; ; ) {
        const asked = new Promise<undefined>((resolve) => (wake = () => resolve(undefined)));
        const request = (await this.#requests()).find(({ id }) => !work.foreign.includes(id));
        if (request) {
          const { id, ...what } = request;
          if (!ending && !work.is_resumed) this.#waiting.set(id, work);
          return { ...NO_TURN, success: false, stop_reason: "waiting", text: "", events, ...what };
        }
        if (ending) return outcome_of(ending, events);
        ending = await Promise.race([work.ended, asked]);
      }
    } finally {
      unsubscribe();
    }
  }

  async #requests(): Promise<Request[]> {
    const questions = this.#callbacks.on_question ? [] : await this.session.questions();
    const approvals = this.#callbacks.on_approval ? [] : await this.session.approvals();
    return [
      ...questions.map((question) => ({ id: question.question_id, question })),
      ...approvals.map((approval) => ({ id: approval.approval_id, approval })),
    ];
  }

  async #request_ids(): Promise<string[]> {
    return (await this.#requests()).map(({ id }) => id);
  }
}

async function ending_of({ text, turn }: CommandResult): Promise<Ending> {
  return { text, turn: turn?.id ? await turn.finished : undefined };
}

function outcome_of({ text, turn }: Ending, events: SessionEvent[]): Outcome {
  // The host shows the text of a command that it ran again after a restart, under an id that no plugin can have.
  const shown = events.filter((event) => event.type === "show").find(({ id }) => id.startsWith("/"));
  const texts = [text ?? shown?.markdown, turn?.text].filter(Boolean);
  return { ...NO_TURN, success: true, stop_reason: "done", ...turn, text: texts.join("\n"), events };
}
